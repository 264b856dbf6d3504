"""Settling how a star is compared with a grid: which pixels, and what is fitted first.

A normalised star whose velocities are all given is ranked by plain χ². It is corrected only for
what its residuals clearly show, so that no ranking is changed by a correction fitted to noise or
to the gaps in the grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotspec.broadening import to_wavelength
from hotspec.model.prepare import SetAside
from hotspec.search.freedom import Freedom
from hotspec.search.index import GridIndex
from hotspec.search.nuisance import Step, fit_nuisance, take_step
from hotspec.search.ranking import Ranking
from hotspec.search.scoring import Scorer
from hotspec.search.star import Star, within
from hotspec.search.windows import Nuisance, Stretch, make_windows

_CLEAR = 4.0  # standard deviations of χ²
_WORSE = 3.0  # how much worse than the rest a suspect range must be fitted
# The part of the excess χ² that shifts and offsets must remove: in a first step, and in the end.
_PROMISING, _CONVINCING = 0.4, 0.8
_TEMPLATES = 32
_GAS = {1: "Telluric or interstellar lines", -1: "Nebular lines"}


@dataclass(frozen=True)
class Comparison:
    ranking: Ranking
    nuisance: Nuisance
    fitted: frozenset[str]
    set_aside: list[SetAside]
    remarks: tuple[str, ...] = ()


def compare(
    index: GridIndex,
    star: Star,
    stretches: Sequence[Stretch],
    freedom: Freedom,
    allowed: np.ndarray,
) -> Comparison:
    """Fit what is free, and whatever else a plain comparison turns out to need."""
    if freedom.on_demand is None:
        return _compare(index, star.without(*star.suspect), stretches, freedom, allowed)
    found = _compare(index, star, stretches, freedom, allowed)
    scorer, seen = found.ranking.scorer, _templates(found.ranking)
    residuals = [(w.depth - d[0]) * w.weight for w, d in zip(scorer.windows, seen, strict=True)]
    residual = np.concatenate(residuals)
    for sign, ranges in star.suspect.items():
        suspect = np.concatenate([within(window.data, ranges) for window in scorer.windows])
        if _stands_out(sign * residual, suspect, star):
            found = compare(index, star.without(sign), stretches, freedom, allowed)
            remark = f"{_GAS[sign]} are present, so their ranges were set aside."
            return replace(found, remarks=(remark, *found.remarks))
    if freedom.on_demand and _is_clear(residual @ residual - len(residual), len(residual), star):
        wider = replace(freedom, free=freedom.free | freedom.on_demand)
        excess = _least_excess(found, seen, freedom)
        gain, added = excess - _least_excess(found, seen, wider), len(freedom.on_demand) * len(seen)
        if gain > _PROMISING * excess and _is_clear(gain - added, added + 50, star):
            corrected = _compare(index, star, stretches, wider, allowed)
            if _is_convincing(corrected, wider, excess, star):
                remark = f"No model fits as it is, so {' and '.join(sorted(freedom.on_demand))}"
                return replace(corrected, remarks=(f"{remark} were fitted.",))
    return found


def _is_convincing(corrected: Comparison, freedom: Freedom, excess: float, star: Star) -> bool:
    """Whether the corrections leave only noise, or remove more than a gap in the grid hides."""
    windows, seen = corrected.ranking.scorer.windows, _templates(corrected.ranking)
    pixels, pairs = corrected.ranking.scorer.pixels, list(zip(windows, seen, strict=True))
    best = sum(np.sum(((w.depth - depths[0]) * w.weight) ** 2) for w, depths in pairs)
    if not _is_clear(best - pixels, pixels, star):
        return True
    gaps = np.sum([(((d[1:6] - d[0]) * w.weight) ** 2).sum(axis=1) for w, d in pairs], axis=0)
    gain = excess - _least_excess(corrected, seen, freedom)
    return bool(gain > _CONVINCING * excess and gain > gaps.max() > 0)


def _templates(ranking: Ranking) -> list[np.ndarray]:
    """In each window, the best models and then others from all over the grid.

    Their mixtures stand for the stars that lie between the models.
    """
    index = ranking.scorer.index
    others = np.random.default_rng(0).choice(len(index), min(_TEMPLATES, len(index)), replace=False)
    others = others[~np.isin(others, list(ranking.scorer.impossible))]
    rows = np.r_[ranking.estimated(_TEMPLATES), others]
    return [f.mean + index.coefficients(f.tiles, rows)[0] @ f.basis for f in ranking.scorer.forms]


def _least_excess(found: Comparison, seen: Sequence[np.ndarray], freedom: Freedom) -> float:
    """χ² beyond that of noise, for the best mixture and after one step in what is free."""
    scorer, start = found.ranking.scorer, Step(found.nuisance, np.eye(len(seen[0]))[0], 0.0, 0.0)
    return take_step(scorer.windows, seen, start, freedom).chi2 - scorer.pixels


def _compare(
    index: GridIndex,
    star: Star,
    stretches: Sequence[Stretch],
    freedom: Freedom,
    allowed: np.ndarray,
) -> Comparison:
    nuisance = freedom.given
    if freedom.free:
        nuisance = fit_nuisance(index, stretches, star.pixels, freedom, allowed)
    windows = make_windows(index, stretches, star.pixels, nuisance)
    lower, upper = to_wavelength([(w.data.lower[0], w.data.upper[-1]) for w in windows]).T
    met = [cut for cut in star.set_aside if np.any((cut.lower < upper) & (cut.upper > lower))]
    ranking = Ranking(Scorer(index, windows), allowed)
    return Comparison(ranking, nuisance, freedom.free, sorted(met))


def _is_clear(excess: float, degrees: int, star: Star) -> bool:
    return excess > _CLEAR * np.sqrt(2 * degrees) * star.correlated_pixels


def _stands_out(residual: np.ndarray, suspect: np.ndarray, star: Star) -> bool:
    """Whether the `suspect` residuals are positive on the whole, and far larger than the others."""
    if suspect.all() or not suspect.any():
        return False
    there, elsewhere = residual[suspect], max(np.mean(residual[~suspect] ** 2), 1)
    return there.sum() > 0 and _is_clear(np.sum(there**2 / elsewhere - _WORSE), len(there), star)
