"""`hotspec show`, and the reading options that every command with a spectrum shares."""

from typing import Annotated, Any

import typer


def _reading(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the file")


Hdu = Annotated[str | None, _reading("FITS extension, by name or number from 0.", "NAME|N")]
Row = Annotated[int | None, _reading("Which of several spectra in the file, from 0.", "N")]
WavelengthColumn = Annotated[str | None, _reading("By name, or number from 1.", "NAME|N")]
FluxColumn = Annotated[str | None, _reading("By name, or number from 1.", "NAME|N")]
ErrorColumn = Annotated[str | None, _reading("Likewise; none estimates the errors.", "NAME|N")]
Unit = Annotated[str | None, _reading("Unit of the wavelengths, such as nm.", "UNIT")]
Medium = Annotated[str | None, _reading("What the wavelengths were measured in.", "air|vacuum")]
