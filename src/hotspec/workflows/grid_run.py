"""Designing a grid, and computing its models."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hotspec.errors import HotspecError
from hotspec.files import FilePath, require_free
from hotspec.grids.codes import INTERRUPTED
from hotspec.grids.design import RECIPE_FILE, Design, make_design, read_design, write_design
from hotspec.grids.recipe import read_recipe
from hotspec.grids.runs import RunFolder, code_for
from hotspec.journal import describe_changes, open_journal
from hotspec.parallel import run_tasks
from hotspec.progress import progress_bar

TIME_LIMIT = 240.0  # minutes; twice the longest that FASTWIND's manual expects


@dataclass(frozen=True)
class RunReport:
    folder: str
    models: int
    finished: int
    computed: int
    """How many of the finished models are new."""
    failed: dict[str, str]
    """The reason for each."""


def design_grid(recipe: FilePath, out: FilePath, *, overwrite: bool = False) -> dict[Path, Design]:
    """Write the designs that a TOML `recipe` describes to `out`/train and `out`/test."""
    require_free(out, overwrite=overwrite)
    plan = read_recipe(recipe)
    designs = {Path(out, "train"): make_design(plan)}
    if plan.design.test_models:
        designs[Path(out, "test")] = make_design(plan, test=True)
    for folder, design in designs.items():
        write_design(design, folder, overwrite=overwrite)
    return designs


def design_folders(folder: FilePath) -> list[Path]:
    """`folder` if it holds a design, or else those in it, the test design first."""
    parts = [Path(folder, part) for part in ("test", "train")]
    return [part for part in parts if (part / RECIPE_FILE).is_file()] or [Path(folder)]


def run_grid(
    folder: FilePath,
    *,
    fastwind: FilePath | None = None,
    time_limit: float = TIME_LIMIT,
    scheduler: str | None = None,
    workers: int | None = None,
    retry: bool = False,
    overwrite: bool = False,
) -> RunReport:
    """Compute the models of one design that are still to do, each within `time_limit` minutes.

    `retry` runs the failed ones again; `overwrite` discards every model first.
    """
    if not 0 < time_limit < 1e6:
        raise HotspecError(f"The time limit is {time_limit}; give a positive number of minutes.")
    design, run = read_design(folder), RunFolder(Path(folder).resolve())
    code = code_for(design.recipe, fastwind)
    settings = design.recipe.model_dump(include={"fastwind", "code"})
    if design.recipe.fastwind:  # more iterations rescue failed models, and change no finished one
        del settings["fastwind"]["iterations"]
    for _, labels in design:
        code.check(labels)
    with open_journal(run.path, settings, overwrite=overwrite) as journal:
        for stale in (run.running, *((run.finished, run.failed) if overwrite else ())):
            shutil.rmtree(stale, ignore_errors=True)
        pending, failed = [], {}
        for name, labels in design:
            if (earlier := run.labels_of(name)) is not None:
                for change in describe_changes(earlier, labels):
                    raise HotspecError(
                        f"Model {name} in {folder} was computed for another design ({change}); "
                        "restore that, choose another folder, or pass --overwrite to start again."
                    )
            elif not retry and (last := journal.get(name)) and last["labels"] == labels:
                failed[name] = last["error"]
            else:
                pending.append((name, labels))
        before = done = len(design) - len(pending) - len(failed)
        compute = partial(run.compute, code, 60 * time_limit)
        with progress_bar(f"Computing {folder}", len(design)) as progress:
            progress(done + len(failed))
            for outcome in run_tasks(compute, pending, scheduler=scheduler, workers=workers):
                name, labels = outcome.task
                if outcome.error is None:
                    done += 1
                    journal.record(name, None)
                else:
                    failed[name] = outcome.error
                    if not outcome.error.endswith(INTERRUPTED):  # no fault of the model's
                        journal.record(name, {"labels": labels, "error": outcome.error})
                progress(done + len(failed))
        shutil.rmtree(run.running, ignore_errors=True)
    return RunReport(str(folder), len(design), done, done - before, dict(sorted(failed.items())))
