"""`hotspec train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hotspec.cli.common import AsJson, Lines, Overwrite, Seed, app, print_json, split_commas


class Kind(StrEnum):
    gp = "gp"
    nn = "nn"


class Recipe(StrEnum):
    default = "default"
    maui = "maui"
    specfann = "specfann"


@app.command()
def train(
    grid: Annotated[Path, typer.Argument(help="Grid file to learn from.")],
    out: Annotated[Path, typer.Option(help="Emulator file to write.")],
    kind: Annotated[
        Kind | None,
        typer.Option(
            case_sensitive=False,
            help="Gaussian processes (the default), or a network a line for large grids.",
        ),
    ] = None,
    recipe: Annotated[
        Recipe, typer.Option(case_sensitive=False, help="Ours, or one as it was published.")
    ] = Recipe.default,
    lines: Lines = None,
    extend: Annotated[
        Path | None, typer.Option(help="Emulator to add these lines to, or replace them in.")
    ] = None,
    notes: Annotated[
        Path | None, typer.Option(help="TOML file of provenance, defaults and known faults.")
    ] = None,
    distil: Annotated[
        bool | None,
        typer.Option(help="Copy the gp into a fast network; by default, if it would be slow."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="MAUI's relative reconstruction error; 0.003 by default.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps a network.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Train an emulator on a grid of model spectra."""
    from hotspec.workflows.train import train

    result = train(
        grid,
        out,
        kind=kind,
        recipe=recipe,
        lines=split_commas(lines),
        extend=extend,
        notes=notes,
        distil=distil,
        threshold=threshold,
        steps=steps,
        seed=seed or 0,
        overwrite=overwrite,
    )
    labels, segments = result.emulator.domain.names, list(result.emulator.segments)
    if as_json:
        print_json(
            {"out": str(out), "labels": labels, "segments": segments, "errors": result.errors}
        )
        return
    typer.echo(f"Wrote {out}, an emulator in {', '.join(labels)}.")
    if result.errors:
        typer.echo("Mean absolute flux error on held-out models:")
    for name, error in result.errors.items():
        typer.echo(f"  {name:<14} {error:.1e}")
