"""Collecting models into a grid file, and describing one."""

from collections.abc import Sequence
from typing import Any

from hotspec.errors import HotspecError
from hotspec.files import FilePath, require_free
from hotspec.grids.collect import Findings, collect
from hotspec.grids.design import read_design
from hotspec.grids.sources import Source, find_models
from hotspec.journal import read_journal
from hotspec.lines import Range, parse_range
from hotspec.results.grid_summary import GridSummary, summarise_grid


def collect_grid(
    folder: FilePath,
    out: FilePath,
    *,
    labels: FilePath | None = None,
    free: Sequence[str] | None = None,
    within: str | Range | None = None,
    resolution: float | None = None,
    description: str = "",
    overwrite: bool = False,
    **reading: Any,
) -> GridSummary:
    """Write the models in `folder` to the grid file `out`.

    `labels` is a table of files and their labels; FASTWIND and CMFGEN need none. `free` names the
    labels to emulate, `within` a range to keep, and `resolution` the resolving power to which the
    spectra are already smoothed. Other options go to `read_spectrum`.
    """
    require_free(out, overwrite=overwrite)
    if resolution is not None and not 0 < resolution < float("inf"):
        raise HotspecError(f"The resolution is {resolution}; give a positive number.")
    source = find_models(folder, labels, reading)
    findings = collect(
        source,
        out,
        free=[name.lower() for name in free or ()],
        within=None if within is None else parse_range(within),
        resolving_power=resolution,
        description=description,
        overwrite=overwrite,
    )
    if source.recipe:
        _add_unfinished(findings, source)
    return summarise_grid(out, findings)


def _add_unfinished(findings: Findings, source: Source) -> None:
    run, finished = source.root.parent, set(source.entries)
    with read_journal(run) as journal:
        for name in read_design(run).names:
            if name not in finished:
                failure = journal.get(name)
                findings.left_out[name] = failure["error"] if failure else "not computed yet"
