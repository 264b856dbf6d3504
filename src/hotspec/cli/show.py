"""`hotspec show`, and the reading options that every command with a spectrum shares."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common


def _reading(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the file")


Hdu = Annotated[str | None, _reading("FITS extension, by name or number from 0.", "NAME|N")]
Row = Annotated[int | None, _reading("Which of several spectra in the file, from 0.", "N")]
WavelengthColumn = Annotated[str | None, _reading("By name, or number from 1.", "NAME|N")]
FluxColumn = Annotated[str | None, _reading("By name, or number from 1.", "NAME|N")]
ErrorColumn = Annotated[str | None, _reading("Likewise; none estimates the errors.", "NAME|N")]
Unit = Annotated[str | None, _reading("Unit of the wavelengths, such as nm.", "UNIT")]
Medium = Annotated[str | None, _reading("What the wavelengths were measured in.", "air|vacuum")]
Frame = Annotated[str | None, _reading("If already barycentric or heliocentric.", "NAME")]


@common.app.command()
def show(
    spectrum: Annotated[Path, typer.Argument(help="A FITS or text file, gzipped or not.")],
    resolution: common.Resolution = None,
    fwhm: common.Fwhm = None,
    hdu: Hdu = None,
    row: Row = None,
    wavelength_column: WavelengthColumn = None,
    flux_column: FluxColumn = None,
    error_column: ErrorColumn = None,
    unit: Unit = None,
    medium: Medium = None,
    frame: Frame = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv|.png", help="Save the good pixels, or a plot.")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.AsJson = False,
) -> None:
    """Say what is read from a spectrum, and what is assumed."""
    from hotspec.workflows.show import show

    reading = show(
        spectrum,
        out=out,
        overwrite=overwrite,
        resolution=resolution,
        fwhm=fwhm,
        hdu=hdu,
        row=row,
        wavelength_column=wavelength_column,
        flux_column=flux_column,
        error_column=error_column,
        unit=unit,
        medium=medium,
        frame=frame,
    )
    if as_json:
        common.print_json(reading.to_dict())
    else:
        common.console.print(reading)
