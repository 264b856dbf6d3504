"""The application, and the options and printing that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

app = typer.Typer(
    help="Measure hot massive stars from their spectra.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
grid_app = typer.Typer(help="Design, compute, collect and index grids.", no_args_is_help=True)
app.add_typer(grid_app, name="grid")

# Markup is off so that a star or file name is printed as it is.
console = Console(markup=False, emoji=False, highlight=False)

Resolution = Annotated[float | None, typer.Option(help="Resolving power, λ/FWHM.")]
Fwhm = Annotated[float | None, typer.Option(help="Constant instrumental FWHM in Å, instead.")]
EmulatorFile = Annotated[
    Path | None, typer.Option("--emulator", help="Emulator file; the built-in one by default.")
]
Lines = Annotated[
    list[str] | None, typer.Option(metavar="NAME|LO:HI,...", help="Lines or ranges to use.")
]
Masks = Annotated[list[str] | None, typer.Option(metavar="LO:HI", help="Range to leave out, Å.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Seed of the random numbers.")]
Scheduler = Annotated[str | None, typer.Option(help="Address of a running Dask scheduler.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Local workers; one a core by default.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]


def split_commas(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, comma-separated, or both."""
    return [item.strip() for value in values or [] for item in value.split(",") if item.strip()]


def assignments(values: list[str] | None) -> dict[str, str]:
    """NAME=VALUE items as a dictionary with lower-case names."""
    pairs = [item.partition("=") for item in split_commas(values)]
    for name, _, value in pairs:
        if not name or not value:
            raise typer.BadParameter(f"expected NAME=VALUE, got {name + value!r}")
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def print_json(document: Any) -> None:
    typer.echo(json.dumps(document, indent=2, allow_nan=False))


def warn(message: str) -> None:
    typer.echo(f"warning: {message}", err=True)
