"""`hotspec survey`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common
from hotspec.cli.fit_options import with_fit_options
from hotspec.errors import HotspecError


@common.app.command()
@with_fit_options
def survey(
    source: Annotated[
        Path,
        typer.Argument(metavar="TABLE|DIR", help="A table with a file column, or a folder."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")],
    draws: Annotated[bool, typer.Option("--draws", help="Save each star's draws.")] = False,
    reports: Annotated[bool, typer.Option("--reports", help="Save its report too.")] = False,
    scheduler: common.Scheduler = None,
    workers: common.Workers = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Discard the earlier results, and start again.")
    ] = False,
    as_json: common.AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Fit many stars into one table. The same command resumes a stopped run."""
    from hotspec.results.survey_rows import CSV, ECSV, PAGE
    from hotspec.workflows.survey import survey

    table = survey(
        source,
        out=out,
        draws=draws,
        reports=reports,
        overwrite=overwrite,
        scheduler=scheduler,
        workers=workers,
        **options,
    )
    counts, fitted, warnings = (table.meta[key] for key in ("counts", "fitted_now", "warnings"))
    for warning in warnings:
        common.warn(warning)
    if counts["failed"] == len(table):
        raise HotspecError(
            f"No star could be fitted; {out / ECSV} has each reason. "
            f"The first: {table['message'][0]}"
        )
    if as_json:
        files = {"table": str(out / ECSV), "csv": str(out / CSV), "report": str(out / PAGE)}
        summary = {"rows": len(table), "counts": counts, "fitted_now": fitted}
        common.print_json(summary | {"warnings": warnings} | files)
        return
    verdicts = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    typer.echo(f"{verdicts}; {fitted:,} fitted in this run.")
    typer.echo(f"Table: {out / ECSV}\nReport: {out / PAGE}")
