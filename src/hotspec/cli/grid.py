"""`hotspec grid`: from parameter ranges to a grid file."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hotspec.cli import common
from hotspec.cli.common import AsJson, Overwrite, console, grid_app
from hotspec.cli.option_groups import READING, with_options
from hotspec.errors import HotspecError
from hotspec.files import atomic_output

if TYPE_CHECKING:
    from hotspec.results.grid_summary import GridSummary

GridOut = Annotated[Path, typer.Option(help="Grid file to write.")]
FastwindFolder = Annotated[
    Path | None, typer.Option(help="Folder of FASTWIND's programs, the one beside inicalc.")
]
TimeLimit = Annotated[float, typer.Option(metavar="MINUTES", help="Allowed for one model.")]
_TIME_LIMIT = 240.0


@grid_app.command()
def design(
    recipe: Annotated[Path, typer.Argument(help="TOML file of labels, ranges and settings.")],
    out: Annotated[Path, typer.Option(help="Folder for the designs, train/ and test/.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the designs; computed models stay.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Choose the models of a grid."""
    from hotspec.workflows.grid_run import design_grid

    designs = design_grid(recipe, out, overwrite=overwrite)
    if as_json:
        found = {f.name: {"folder": str(f), "models": len(one)} for f, one in designs.items()}
        common.print_json(found)
        return
    for folder, one in designs.items():
        console.print(f"{len(one):,} models, listed in {folder / 'models.csv'}", soft_wrap=True)


@grid_app.command()
def run(
    folder: Annotated[Path, typer.Argument(help="What `grid design` wrote, or its train or test.")],
    fastwind: FastwindFolder = None,
    time_limit: TimeLimit = _TIME_LIMIT,
    scheduler: common.Scheduler = None,
    workers: common.Workers = None,
    retry: Annotated[bool, typer.Option("--retry", help="Run failed models again.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Discard every computed model, and start again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compute the models of a design. The same command resumes a stopped run."""
    from hotspec.workflows.grid_run import design_folders, run_grid

    reports = {}
    for part in design_folders(folder):
        report = reports[part.name] = run_grid(
            part,
            fastwind=fastwind,
            time_limit=time_limit,
            scheduler=scheduler,
            workers=workers,
            retry=retry,
            overwrite=overwrite,
        )
        for name, reason in report.failed.items():
            common.warn(f"{part / 'failed' / name}: {reason}")
        if not report.finished:
            raise HotspecError(f"Every model in {part} failed; see their logs, then use --retry.")
        if not as_json:
            done = f"{report.finished:,} of {report.models:,} models are finished"
            news = f"{report.computed:,} of them now; {len(report.failed):,} failed"
            console.print(f"{part}: {done}, {news}", soft_wrap=True)
    if as_json:
        common.print_json({name: asdict(report) for name, report in reports.items()})


@grid_app.command()
@with_options({name: READING[name] for name in ("flux_column", "unit", "medium")})
def collect(
    folder: Annotated[Path, typer.Argument(help="A design that was run, or a folder of models.")],
    out: GridOut,
    labels: Annotated[
        Path | None, typer.Option(help="Table with a file column, and a column for each label.")
    ] = None,
    free: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="The labels to emulate and fit.")
    ] = None,
    within: Annotated[
        str | None, typer.Option("--range", metavar="LO:HI", help="Wavelengths to keep, Å.")
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="Resolving power, if the spectra are already smoothed.")
    ] = None,
    description: Annotated[str, typer.Option(help="What the models are, and whom to cite.")] = "",
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Gather the output of an atmosphere code into a grid file."""
    from hotspec.workflows.grid_collect import collect_grid

    summary = collect_grid(
        folder,
        out,
        labels=labels,
        free=common.split_commas(free),
        within=within,
        resolution=resolution,
        description=description,
        overwrite=overwrite,
        **options,
    )
    _show(summary, as_json)


@grid_app.command()
def info(
    grid: Annotated[Path, typer.Argument(help="Grid file.")],
    out: Annotated[Path | None, typer.Option(help="Plot of its coverage: .png or .pdf.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Describe a grid, and plot its coverage."""
    from hotspec.results.grid_summary import summarise_grid

    if out and out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise typer.BadParameter("--out must end in .png, .pdf or .svg")
    summary = summarise_grid(grid)
    if out:
        with atomic_output(out, overwrite=overwrite) as draft:
            summary.plot_coverage().savefig(draft, dpi=130)
    _show(summary, as_json)


@grid_app.command()
def verify(
    result: Annotated[Path, typer.Argument(help="Folder that `hotspec fit --out` wrote.")],
    recipe: Annotated[Path, typer.Argument(help="The grid's TOML file, or its design.")],
    out: Annotated[Path, typer.Option(help="Folder for the model and the plot.")],
    fastwind: FastwindFolder = None,
    fix: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A label that the fit has not.")
    ] = None,
    time_limit: TimeLimit = _TIME_LIMIT,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run the atmosphere code at a fit's parameters, and lay its model over the data."""
    from hotspec.workflows.grid_verify import verify_fit

    given: dict[str, float | str] = {}
    for name, text in common.assignments(fix).items():
        try:
            given[name] = float(text)
        except ValueError:
            given[name] = text
    overlay = verify_fit(
        result,
        recipe,
        out,
        fastwind=fastwind,
        fix=given,
        time_limit=time_limit,
        overwrite=overwrite,
    )
    for warning in overlay.warnings:
        common.warn(warning)
    if as_json:
        common.print_json(overlay.to_dict())
    else:
        console.print(overlay, f"Plot: {out / 'comparison.png'}")


@grid_app.command()
def example(
    out: GridOut,
    models: Annotated[int, typer.Option(min=2, help="How many models.")] = 150,
    lines: common.Lines = None,
    labels: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="The labels that vary.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another gives an independent grid.")] = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Make a small grid to try things on, emulated with the built-in emulator."""
    from hotspec.results.grid_summary import summarise_grid
    from hotspec.workflows.grid_example import LABELS, LINES, emulated_grid

    emulated_grid(
        out,
        models=models,
        lines=common.split_commas(lines) or LINES,
        labels=[name.lower() for name in common.split_commas(labels)] or LABELS,
        seed=seed,
        overwrite=overwrite,
    )
    _show(summarise_grid(out), as_json)


def _show(summary: "GridSummary", as_json: bool) -> None:
    for warning in summary.warnings:
        common.warn(warning)
    if as_json:
        common.print_json(summary.to_dict())
    else:
        console.print(summary)
