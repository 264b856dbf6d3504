"""`hotspec synth`."""

from pathlib import Path
from typing import Annotated

import typer

from hotspec.cli.common import EmulatorFile, Fwhm, Overwrite, Resolution, Seed, app, assignments
from hotspec.files import require_free


@app.command()
def synth(
    parameters: Annotated[
        list[str],
        typer.Argument(metavar="NAME=VALUE...", help="Labels, and vsini, vmacro and rv if not 0."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help=".txt, .csv, .ecsv or .fits")],
    resolution: Resolution = None,
    fwhm: Fwhm = None,
    snr: Annotated[float | None, typer.Option(help="S/N per pixel; no noise by default.")] = None,
    seed: Seed = None,
    emulator: EmulatorFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a simulated spectrum."""
    try:
        values = {name: float(value) for name, value in assignments(parameters).items()}
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    require_free(out, overwrite=overwrite)

    from hotspec.workflows.synth import write_simulated

    instrument = {"resolution": resolution, "fwhm": fwhm, "snr": snr, "seed": seed}
    write_simulated(out, values, instrument, emulator=emulator, overwrite=overwrite)
