"""`hotspec search` and `hotspec grid index`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli.common import (
    AsJson,
    Fwhm,
    Lines,
    Masks,
    Overwrite,
    Resolution,
    app,
    assignments,
    console,
    grid_app,
    print_json,
    split_commas,
    warn,
)
from hotspec.cli.option_groups import READING, with_options
from hotspec.files import require_free


class Method(StrEnum):
    exact = "exact"
    clustered = "clustered"


def _option(panel: str, text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **details)


def _star(text: str, *names: str, **details: Any) -> Any:
    return _option("The star: what is not given is fitted", text, *names, **details)


def _clustered(text: str, **details: Any) -> Any:
    return _option("The clustered method", text, **details)


GridFile = Annotated[Path, typer.Argument(metavar="GRID", help="Grid file.")]
MethodOption = Annotated[Method, typer.Option(case_sensitive=False, help="How to search.")]
Assignments = list[str] | None


@app.command()
@with_options(READING)
def search(
    grid: GridFile,
    spectrum: Annotated[Path, typer.Argument(metavar="SPECTRUM", help="Spectrum file.")],
    resolution: Resolution = None,
    fwhm: Fwhm = None,
    vsini: Annotated[float | None, _star("Projected rotation, km/s.")] = None,
    vmacro: Annotated[float | None, _star("Macroturbulence, km/s.")] = None,
    rv: Annotated[float | None, _star("Radial velocity, km/s.")] = None,
    shift: Annotated[Assignments, _star("Added to rv, km/s.", metavar="LINE=V")] = None,
    offset: Annotated[Assignments, _star("Continuum minus 1.", metavar="LINE=X")] = None,
    fit_shifts: Annotated[bool | None, _star("Always or never fit a shift a line.")] = None,
    fit_offsets: Annotated[bool | None, _star("Likewise a continuum offset.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many models to list.")] = 10,
    method: MethodOption = Method.exact,
    lines: Lines = None,
    mask: Masks = None,
    limit: Annotated[
        Assignments, typer.Option(metavar="LABEL=LO:HI|VALUE", help="Search only these models.")
    ] = None,
    per: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Also the best for each of its values."),
    ] = None,
    per_top: Annotated[int, typer.Option(min=1, help="How many for each value.")] = 1,
    cluster: Annotated[
        list[int] | None, _clustered("Search this one, not the nearest.", metavar="N")
    ] = None,
    neighbours: Annotated[int | None, _clustered("Models in the second pass; 100.", min=1)] = None,
    deconvolve: Annotated[bool, _clustered("Remove the broadening to find the cluster.")] = True,
    index: Annotated[Path | None, typer.Option(help="Index file; in the cache by default.")] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the table and the plots.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Rank the models of a grid against a spectrum. A grid is indexed when first searched."""
    by_name: dict[str, Any] = {
        "limits": assignments(limit),
        "shifts": assignments(shift),
        "offsets": assignments(offset),
    }
    if out is not None:
        require_free(out, overwrite=overwrite)

    from hotspec.workflows.search import search_grid

    result = search_grid(
        grid,
        spectrum,
        vsini=vsini,
        vmacro=vmacro,
        rv=rv,
        top=top,
        method=method.value,
        lines=split_commas(lines),
        masks=split_commas(mask),
        per=split_commas(per),
        per_top=per_top,
        fit_shifts=fit_shifts,
        fit_offsets=fit_offsets,
        clusters=cluster or (),
        neighbours=neighbours,
        deconvolve=deconvolve,
        index=index,
        resolution=resolution,
        fwhm=fwhm,
        **options,
        **by_name,
    )
    if out is not None:
        result.save(out, overwrite=overwrite)
    for message in result.warnings:
        warn(message)
    if as_json:
        print_json(result.to_dict())
    else:
        console.print(result, crop=False)


@grid_app.command("index")
def index_command(
    grid: GridFile,
    out: Annotated[Path | None, typer.Option(help="Index file; in the cache by default.")] = None,
    method: MethodOption = Method.exact,
    lines: Lines = None,
    training_models: Annotated[
        str | None, _clustered("Models that train the autoencoder: 4000, or all.", metavar="N|all")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Prepare a grid for `hotspec search`."""
    count: Any = training_models
    if count not in (None, "all"):
        if not count.isdecimal():
            raise typer.BadParameter(f"expected a number of models or 'all', got {count!r}")
        count = int(count)

    from hotspec.workflows.search import index_grid

    options = {"lines": split_commas(lines), "training_models": count, "overwrite": overwrite}
    with index_grid(grid, out=out, method=method.value, **options) as index:
        impossible = [{"index": row, "reason": why} for row, why in index.impossible().items()]
        models, path, origin = len(index), str(index.path), index.origin
        for message in index.warnings:
            warn(message)
    if as_json:
        print_json({"index": path, "origin": origin, "models": models, "impossible": impossible})
        return
    done = "were already indexed" if origin == "found" else "are indexed"
    console.print(f"{models:,} models {done} in {path}", soft_wrap=True)
    for fault in impossible[:20]:
        console.print(f"Row {fault['index']} has {fault['reason']}.")
    if len(impossible) > 20:
        console.print(
            f"{len(impossible):,} rows have an impossible profile; --json lists them all."
        )
