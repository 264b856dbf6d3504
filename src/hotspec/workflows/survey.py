"""Fit many stars, each on its own, into one table."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotspec.errors import HotspecError
from hotspec.files import FilePath, require_file
from hotspec.journal import Journal
from hotspec.model.parameters import MAX_EXPOSURES
from hotspec.parallel import run_tasks
from hotspec.progress import progress_bar
from hotspec.results.storage import DRAWS
from hotspec.results.survey_rows import FILES, failed_row, fitted_row, results_table, write_tables
from hotspec.workflows.fit import check_options, fit
from hotspec.workflows.fit_options import FitOptions
from hotspec.workflows.many_fits import EmulatorFile, file_digest, keywords, open_run, worker_count

if TYPE_CHECKING:
    from astropy.table import Table

    from hotspec.workflows.survey_stars import Star

STARS = "stars"


@dataclass(frozen=True)
class Task:
    """One row, ready for a worker."""

    key: str
    """Changes with the contents of its files, and with its own options."""
    paths: tuple[Path, ...]
    emulator: EmulatorFile
    options: Mapping[str, Any]
    name: str
    folder: str
    """Where its draws and report go, within the survey's folder."""


def survey(
    source: Any,
    *,
    out: FilePath | None = None,
    draws: bool = False,
    reports: bool = False,
    overwrite: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    config: FilePath | None = None,
    **options: Any,
) -> "Table":
    """Fit every spectrum of a folder, or every row of a table, and return a row for each.

    A table is a CSV, ECSV or FITS file, or an astropy table, with a column `file`; a column named
    after an option of `fit` overrides `options` for its star. With `out` the table and a summary
    page are saved, and the same call fits only what is new, changed or failed. `draws` saves each
    star's result as well, and `reports` its page too.
    """
    from hotspec.results.survey_page import write_page
    from hotspec.workflows.survey_stars import read_catalogue

    if out is None and (draws or reports):
        raise HotspecError("Draws and reports need a folder; give one as `out`.")
    chosen = FitOptions.gather(config, **options)
    catalogue = read_catalogue(source, None if out is None else Path(out), (*FILES, STARS))
    stars = catalogue.stars
    exposures = max(1, *(len(star.paths) for star in stars))
    problem = check_options(chosen, min(exposures, MAX_EXPOSURES))
    wanted = "report.html" if reports else DRAWS if draws else None
    with open_run(out, chosen, {}, outputs=FILES, overwrite=overwrite) as (folder, journal):
        if overwrite:
            for earlier in folder.glob(f"{STARS}/*-{'[0-9a-f]' * 10}/{DRAWS}"):
                shutil.rmtree(earlier.parent)
        tasks = list(_tasks(stars, chosen, folder))
        pending = {
            (task.key, task.folder if wanted else ""): task
            for task in tasks
            if isinstance(task, Task)
            and (
                task.key not in journal or (wanted and not (folder / task.folder / wanted).exists())
            )
        }
        work = partial(_fit_star, folder if wanted else None, reports)
        workers = worker_count(workers, len(pending), chosen)
        failures = _run(work, list(pending.values()), journal, scheduler, workers)
        rows = (
            _row(star, task, journal, failures, folder)
            for star, task in zip(stars, tasks, strict=True)
        )
        space = problem.space
        names = space.names if len(space.stars) == 2 else dict.fromkeys(space.kinds)
        table = results_table(rows, len(stars), names, catalogue.carried)
        table.meta |= {"title": catalogue.title, "fitted_now": len(pending) - len(failures)}
        table.meta |= {"warnings": catalogue.remarks, "settings": journal.settings}
        table.meta["option_columns"] = sorted({name for star in stars for name in star.options})
        if out is not None:
            write_tables(table, folder)
            write_page(table, folder)
    return table


def _tasks(stars: list["Star"], shared: FitOptions, folder: Path) -> Iterator[Task | str]:
    """For each star its task, or why it can have none."""
    from hotspec.workflows.fit_options import overridden
    from hotspec.workflows.survey_stars import as_keywords

    digest, emulator_in = cache(file_digest), cache(partial(EmulatorFile.of, folder=folder))
    usual, defaults = EmulatorFile.of(shared.emulator, folder), keywords(shared)

    def task_for(star: "Star") -> Task:
        if not star.paths:
            raise HotspecError("The row names no file; fill in its cell.")
        own = FitOptions.gather(**as_keywords(star.options))
        emulator = usual if own.emulator is None else emulator_in(own.emulator)
        contents = [digest(require_file(path, "a spectrum")) for path in star.paths]
        given = own.model_dump(exclude={"emulator"}, exclude_unset=True)
        identity = json.dumps([star.file, contents, given, emulator.fingerprint], sort_keys=True)
        key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        safe = re.sub(r"[^A-Za-z0-9]+", "_", star.name or star.paths[0].stem)[:60].strip("_")
        mark = hashlib.sha256(json.dumps([key, star.name]).encode()).hexdigest()[:10]
        options = overridden(defaults, keywords(own)) if given else defaults
        return Task(
            key, star.paths, emulator, options, star.name, f"{STARS}/{safe or 'star'}-{mark}"
        )

    with progress_bar("Looking at the files", len(stars)) as progress:
        for done, star in enumerate(stars):
            progress(done)
            try:
                yield task_for(star)
            except (HotspecError, OSError) as error:
                yield str(error)


def _fit_star(folder: Path | None, report: bool, task: Task) -> dict[str, Any]:
    result = fit(*task.paths, emulator=task.emulator.load(), **task.options)
    if folder is not None:
        named = tuple(replace(one, name=task.name or one.name) for one in result.exposures)
        replace(result, exposures=named).save(folder / task.folder, overwrite=True, report=report)
    return fitted_row(result)


def _run(
    work: Callable[[Task], dict[str, Any]],
    tasks: list[Task],
    journal: Journal,
    scheduler: str | None,
    workers: int | None,
) -> dict[str, str]:
    """Record each result, and return the failures. They are not kept, so the next run retries."""
    failures = {}
    with progress_bar(f"Fitting {len(tasks):,} stars", len(tasks)) as progress:
        for done, one in enumerate(run_tasks(work, tasks, scheduler=scheduler, workers=workers), 1):
            if one.error is None:
                journal.record(one.task.key, one.value)
            else:
                reason = one.error
                for path in one.task.paths:
                    reason = reason.replace(str(path), path.name)
                failures[one.task.key] = reason
            progress(done)
    return failures


def _row(
    star: "Star", task: Task | str, journal: Journal, failures: Mapping[str, str], folder: Path
) -> dict[str, Any]:
    if isinstance(task, str) or task.key in failures:
        name = star.paths[0].stem if star.paths else ""
        row = failed_row(name, task if isinstance(task, str) else failures[task.key])
    else:
        row = journal[task.key]
        if (folder / task.folder).exists():
            row["folder"] = task.folder
    return row | {"file": star.file, "name": star.name or row["name"]}
