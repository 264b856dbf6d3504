"""`hotspec calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common
from hotspec.cli.fit_options import with_model_options
from hotspec.files import require_file

Velocity = Annotated[
    float | None, typer.Option(help="True value, km/s; drawn from the fit's prior by default.")
]


@common.app.command()
@with_model_options
def calibrate(
    grid: Annotated[Path, typer.Argument(help="Grid of models that the emulator has not seen.")],
    snr: Annotated[float, typer.Option(help="S/N of a pixel, three to the FWHM.")] = 200,
    models: Annotated[int | None, typer.Option(min=1, help="Fit only this many models.")] = None,
    rows: Annotated[
        list[str] | None, typer.Option(metavar="N,...", help="Fit only these rows, from 0.")
    ] = None,
    vsini: Velocity = None,
    vmacro: Velocity = None,
    rv: Velocity = None,
    line_error: Annotated[
        float, typer.Option(help="Make each line's depth wrong by this random fraction.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for tables and plots; it resumes.")
    ] = None,
    scheduler: common.Scheduler = None,
    workers: common.Workers = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Test the error bars on models with known parameters, at R 25,000 by default."""
    named = common.split_commas(rows)
    if named and (models or not all(map(str.isdecimal, named))):
        raise typer.BadParameter("give --models N, or --rows with whole numbers")
    require_file(grid, "a grid")

    from hotspec.workflows.calibrate import calibrate

    found = calibrate(
        grid,
        snr=snr,
        models=[*map(int, named)] or models,
        vsini=vsini,
        vmacro=vmacro,
        rv=rv,
        line_error=line_error,
        out=out,
        overwrite=overwrite,
        scheduler=scheduler,
        workers=workers,
        **options,
    )
    for warning in found.warnings:
        common.warn(warning)
    if as_json:
        common.print_json(found.to_dict())
        return
    common.console.print(found)
    hint = "--out DIR saves the plots, and lets a stopped run resume."
    common.console.print(f"Report: {out / 'report.html'}" if out else hint)
