"""`hotspec show`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common
from hotspec.cli.option_groups import READING, with_options


@common.app.command()
@with_options(READING)
def show(
    spectrum: Annotated[Path, typer.Argument(help="A FITS or text file, gzipped or not.")],
    resolution: common.Resolution = None,
    fwhm: common.Fwhm = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv|.png", help="Save the good pixels, or a plot.")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Say what is read from a spectrum, and what is assumed."""
    from hotspec.workflows.show import show

    reading = show(
        spectrum, out=out, overwrite=overwrite, resolution=resolution, fwhm=fwhm, **options
    )
    if as_json:
        common.print_json(reading.to_dict())
    else:
        common.console.print(reading)
