"""`hotspec fit`."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli.common import AsJson, Overwrite, app, console, print_json, warn
from hotspec.cli.fit_options import with_fit_options
from hotspec.files import require_file, require_free


@app.command()
@with_fit_options
def fit(
    spectra: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SPECTRUM...", help="One star: a spectrum, or several exposures."),
    ] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Fit the simulated B star that comes with hotspec.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Result folder; without --json, NAME-hotspec by default."),
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Continue the run saved in this folder.")
    ] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    *,
    options: dict[str, Any],
) -> None:
    """Measure a star: temperature, gravity, abundances, rotation and velocity."""
    if example == bool(spectra):
        raise typer.BadParameter("give a SPECTRUM, or --example")
    for spectrum in spectra or ():
        require_file(spectrum, "a spectrum")
    if out is not None:
        require_free(out, overwrite=overwrite)

    import hotspec

    spectra = spectra or [hotspec.example_spectrum()]
    result = hotspec.fit(*spectra, resume=resume, **options)
    if as_json:
        for warning in result.warnings:
            warn(warning)
    else:
        console.print(result)
        out = out or _unused_folder(spectra[0])
    if out is not None:
        result.save(out, overwrite=overwrite)
        typer.echo(f"Report: {out / 'report.html'}", err=as_json)
    if as_json:
        print_json(result.to_dict())


def _unused_folder(spectrum: Path) -> Path:
    stem = Path(spectrum.name.removesuffix(".gz")).stem
    folders = (Path(f"{stem}{f'-{n}' if n > 1 else ''}-hotspec") for n in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())
