"""Searching a grid for the models that best match a star."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import numpy as np

from hotspec.broadening import to_wavelength
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath
from hotspec.lines import Line, Range, parse_range
from hotspec.results.search import Acceptable, ComparedLine, Match, SearchResult
from hotspec.search import selection
from hotspec.search.clustered import NEIGHBOURS, ClusteredRanking, deconvolved
from hotspec.search.clusters import open_clusters
from hotspec.search.comparison import Comparison, compare
from hotspec.search.features import Features, feature_lines
from hotspec.search.freedom import freedom_of
from hotspec.search.index import GridIndex, open_index
from hotspec.search.ranking import Ranking
from hotspec.search.scoring import PROFILES, Scorer, Scores
from hotspec.search.star import prepare_star
from hotspec.search.windows import make_stretches, segment_lines
from hotspec.spectra import read_spectrum

METHODS = ("exact", "clustered")
_POOR_FIT = 2.0  # χ² a pixel

Lines = str | Sequence[str | Range]


def index_grid(
    grid: FilePath,
    *,
    out: FilePath | None = None,
    method: str = "exact",
    lines: Lines = (),
    training_models: int | Literal["all"] | None = None,
    overwrite: bool = False,
) -> GridIndex:
    """Prepare a grid for searching, unless that is done, and return it open for `search_grid`.

    The index is kept in the user's cache, or at `out`. With `method="clustered"` the clusters for
    `lines` are found too, by an autoencoder trained on `training_models` of the grid.
    """
    clustered = _is_clustered(method, lines=lines, training_models=training_models)
    if training_models not in (None, "all"):
        _require_count("training_models", training_models)
    with ExitStack() as on_failure:
        index = on_failure.enter_context(open_index(grid, out, overwrite=overwrite))
        if clustered:
            chosen = feature_lines(index, _listed(lines))
            make_stretches(index, chosen)  # refuses a line that the grid lacks
            open_clusters(index, Features(index, chosen), training_models, overwrite=overwrite)
        on_failure.pop_all()
    return index


def search_grid(
    grid: FilePath | GridIndex,
    spectrum: Any,
    *,
    vsini: float | None = None,
    vmacro: float | None = None,
    rv: float | None = None,
    top: int = 10,
    method: str = "exact",
    lines: Lines = (),
    masks: Lines = (),
    limits: Mapping[str, selection.Limit] | None = None,
    per: str | Sequence[str] = (),
    per_top: int = 1,
    shifts: Mapping[str, float] | None = None,
    offsets: Mapping[str, float] | None = None,
    fit_shifts: bool | None = None,
    fit_offsets: bool | None = None,
    clusters: Sequence[int] = (),
    neighbours: int | None = None,
    deconvolve: bool = True,
    index: FilePath | None = None,
    **reading: Any,
) -> SearchResult:
    """Rank the models of a grid by their χ² against a spectrum.

    `grid` is a file, or what `index_grid` returned. `spectrum` and `reading`, such as
    `resolution`, are as for `read_spectrum`. Velocities (km/s) that are not given are fitted. So
    are `shifts` (km/s) and continuum `offsets` by line, except for a normalised star with all
    three velocities given: that is ranked by plain χ² unless it clearly needs them.
    `limits` maps labels to a value or a (lower, upper) pair. `per` names labels for each of whose
    values the best `per_top` models are wanted. The manual's search page has the rest.
    """
    clustered = _is_clustered(
        method, clusters=clusters, neighbours=neighbours, deconvolve=not deconvolve
    )
    neighbours = NEIGHBOURS if neighbours is None else neighbours
    for name, count in {"top": top, "per_top": per_top, "neighbours": neighbours}.items():
        _require_count(name, count)
    spectrum, specs = read_spectrum(spectrum, **reading), _listed(lines)
    spectrum_masks = [parse_range(mask) for mask in _listed(masks)]
    with _opened(grid, index) as opened:
        start = time.perf_counter()
        star = prepare_star(spectrum, spectrum_masks, opened.grid.resolving_power)
        chosen = (feature_lines if clustered else segment_lines)(opened, specs)
        stretches = make_stretches(opened, chosen)
        freedom = freedom_of(
            stretches,
            {"rv": rv, "vsini": vsini, "vmacro": vmacro},
            {"shifts": (shifts, fit_shifts), "offsets": (offsets, fit_offsets)},
            normalised=star.was_normalised,
        )
        allowed = selection.within_limits(opened.grid, limits or {})
        grouped = [selection.label_named(opened.grid, name) for name in _listed(per)]
        comparison = compare(opened, star, stretches, freedom, allowed)
        ranking: Ranking | ClusteredRanking = comparison.ranking
        if clustered:
            features = Features(opened, chosen)
            found = open_clusters(opened, features)
            if deconvolve:
                vector = deconvolved(comparison.ranking.scorer, features, found)
            else:
                vector = features.of_star(star.pixels, comparison.nuisance)
            ranking = ClusteredRanking(comparison.ranking, found, vector, clusters, neighbours)
        scorer, best = comparison.ranking.scorer, ranking.best(top)
        best_per = {
            label: {
                value: _matches(opened, ranking.best(per_top, among))
                for value, among in selection.by_value(opened.grid, label, ranking.allowed)
            }
            for label in grouped
        }
        highest = selection.acceptable_chi2(
            opened.grid, float(best.chi2[0]), scorer.pixels, star.correlated_pixels
        )
        acceptable = ranking.below(highest)
        return SearchResult(
            name=spectrum.name,
            grid=str(opened.grid.path),
            method=method,
            matches=_matches(opened, best),
            best_per=best_per,
            acceptable=Acceptable(
                highest, len(acceptable), selection.spread(opened.grid, acceptable)
            ),
            nuisance=comparison.nuisance,
            fitted=sorted(comparison.fitted),
            frame=spectrum.frame,
            lines=_compared_lines(scorer, best.rows[:PROFILES]),
            set_aside=comparison.set_aside,
            impossible=scorer.impossible,
            clusters=ranking.clusters if isinstance(ranking, ClusteredRanking) else [],
            models=int(np.count_nonzero(ranking.allowed)),
            rescored=len(ranking.rescored),
            units={name: label.unit for name, label in opened.grid.labels.items()},
            warnings=[
                *(opened.warnings if opened is not grid else []),
                *_warnings(comparison, chosen if specs else [], best.chi2[0]),
            ],
            seconds=time.perf_counter() - start,
        )


def _is_clustered(method: str, **its_options: Any) -> bool:
    if method not in METHODS:
        raise unknown_name("search method", method, METHODS)
    for name, value in its_options.items():
        if value and method != "clustered":
            raise HotspecError(f"{name} belongs to the clustered method; pass --method clustered.")
    return method == "clustered"


def _require_count(name: str, value: Any) -> None:
    if not isinstance(value, int | np.integer) or value < 1:
        raise HotspecError(f"{name} is {value!r}; give a whole number, 1 or more.")


def _listed(items: Any) -> list[Any]:
    return (
        [item.strip() for item in items.split(",")] if isinstance(items, str) else list(items or ())
    )


@contextmanager
def _opened(grid: FilePath | GridIndex, index: FilePath | None) -> Iterator[GridIndex]:
    if isinstance(grid, GridIndex):
        grid.require_current()
        yield grid
    else:
        with open_index(grid, index) as opened:
            yield opened


def _matches(index: GridIndex, scores: Scores) -> list[Match]:
    names = index.grid.file["names"].asstr() if "names" in index.grid.file else None
    return [
        Match(
            row, chi2, selection.labels_of(index.grid, row), None if names is None else names[row]
        )
        for row, chi2 in zip(scores.rows.tolist(), scores.chi2.tolist(), strict=True)
    ]


def _compared_lines(scorer: Scorer, rows: np.ndarray) -> list[ComparedLine]:
    by_window = zip(*map(scorer.profiles, rows.tolist()), strict=True)
    return [
        ComparedLine(
            window.stretch.name,
            to_wavelength(window.data.centre),
            1 - window.depth,
            1 / window.weight,
            1 - np.array(depths),
        )
        for window, depths in zip(scorer.windows, by_window, strict=True)
    ]


def _warnings(comparison: Comparison, asked: Sequence[Line], chi2: float) -> Iterator[str]:
    scorer = comparison.ranking.scorer
    yield from comparison.remarks
    compared = {window.stretch.line for window in scorer.windows}
    if missing := [line.name for line in asked if line not in compared]:
        yield f"There is no usable pixel in {', '.join(missing)}."
    if count := len(scorer.impossible):
        yield f"Left out {count:,} model{'s' * (count > 1)} with an impossible profile."
    if chi2 > _POOR_FIT * scorer.pixels + 4 * math.sqrt(2 * scorer.pixels):
        yield (
            f"The best model has χ² = {chi2 / scorer.pixels:.1f} a pixel: the grid is coarser than "
            "the data, lacks this star, or the velocities are wrong. Look at the plots."
        )
