"""`hotspec check`."""

from pathlib import Path
from typing import Annotated

import typer

from hotspec.cli import common
from hotspec.files import require_free


@common.app.command()
def check(
    grid: Annotated[Path, typer.Argument(help="Grid of models that the emulator has not seen.")],
    emulator: common.EmulatorFile = None,
    lines: common.Lines = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the plots and a report.")] = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
) -> None:
    """Measure an emulator's flux errors on unseen models."""
    from hotspec.workflows.check import check

    if out is not None:
        require_free(out, overwrite=overwrite)
    found = check(grid, emulator=emulator, lines=common.split_commas(lines))
    if out is not None:
        found.save(out, overwrite=overwrite)
    for warning in found.warnings:
        common.warn(warning)
    if as_json:
        common.print_json(found.to_dict())
        return
    common.console.print(found)
    common.console.print(f"Plots: {out / 'report.html'}" if out else "--out DIR saves the plots.")
