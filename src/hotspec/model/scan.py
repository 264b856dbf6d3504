"""Where to start: a coarse look over the whole prior, on blurred data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotspec.model.comparison import Comparison, Problem
from hotspec.model.covariance import Covariance
from hotspec.model.discrepancy import Discrepancy
from hotspec.model.mode import descend
from hotspec.model.panels import Reach
from hotspec.model.parameters import ABUNDANCES, Space
from hotspec.model.windows import default_lines, make_windows

BLUR = 55.0  # km/s; wide enough that a few velocities cover the prior
_TEMPLATES, _CANDIDATES, _STARTS = 5, 96, 3
_MODEL_ERROR = 0.005


def prior_centre(space: Space) -> np.ndarray:
    return space.at_levels(np.full(len(space.names), 0.5))


def coarse_comparison(problem: Problem, blur_sigma: float = BLUR) -> Comparison:
    """Every line that could help, in windows wide enough for any velocity and broadening."""
    space, lattice = problem.space, problem.lattice
    lines = [*default_lines(lattice), *(replace(ln, exact=False) for ln in problem.lines or ())]
    spread = max(np.max((space.upper - space.lower)[star.rv]) for star in space.stars) / 2
    margin = spread + 3 * max(BLUR, problem.instrument.max())
    reaches = [
        [
            Reach(
                space.upper[star.vsini],
                space.upper[star.vmacro],
                (space.lower[rv], space.upper[rv]),
                1.15 * max(blur_sigma, sigma),
            )
            for rv, sigma in zip(star.rv, problem.instrument, strict=True)
        ]
        for star in space.stars
    ]
    windows = make_windows(lines, lattice, margin=margin, reach=0.0)
    return Comparison(problem, windows, prior_centre(space), reaches, blur_sigma=blur_sigma)


def lenient_covariance(comparison: Comparison, values: np.ndarray) -> Covariance:
    """For a model that is still far off: a loose continuum, and no pixel trusted too far."""
    columns = Discrepancy(comparison, values).continuum
    variance = comparison.bins.error**2 + _MODEL_ERROR**2
    # Emission says nothing of where the absorption lines are.
    variance += np.maximum(comparison.bins.flux - 1.05 - 3 * comparison.bins.error, 0) ** 2 * 25
    scales = np.full((len(comparison.slices), columns.shape[1]), 2.0)
    return Covariance(comparison.slices, variance, columns, scales)


def robust_score(comparison: Comparison, covariance: Covariance, values: np.ndarray) -> np.ndarray:
    """χ² for each row of `values`, with each window's noise level left free to rise."""
    counts = np.bincount(comparison.window)[:, None]
    chi2 = covariance.chi2_by_window(comparison.residuals(values))
    pulls = (comparison.space.pull(values) ** 2).sum(axis=1)
    return (counts * np.log1p(chi2 / counts)).sum(axis=0) + pulls


def candidates(space: Space, count: int) -> np.ndarray:
    """Draws from the prior, with ordinary abundances and more slow rotators than it has."""
    levels = np.random.default_rng(0).random(
        (int(3 * count / space.uncut_fraction), len(space.names))
    )
    for index, kind in enumerate(space.kinds):
        if kind in ABUNDANCES or kind == "vmicro":
            levels[:, index] = 0.3 + 0.3 * levels[:, index]
        elif kind in ("vsini", "vmacro"):
            levels[:, index] **= 2 if kind == "vsini" else 4
    values = space.at_levels(levels)
    return np.vstack([values[space.allowed(values)], space.draw(np.random.default_rng(0), count)])[
        :count
    ]


def spread_out(
    space: Space, values: np.ndarray, count: int, apart: float, stars: Sequence[int] | None = None
) -> np.ndarray:
    """The first rows that differ from all before them by `apart`, as a share of a prior's range.

    They are told apart by velocities and the main labels, or by the labels of `stars` alone.
    """
    labels = np.concatenate([space.stars[i].labels for i in stars or range(len(space.stars))])
    places = [*labels, *(rv for star in space.stars for rv in star.rv if stars is None)]
    telling = [
        i for i in places if space.kinds[i] not in (*ABUNDANCES, "vmicro") and i in space.free
    ]
    scaled = values[:, telling] / (space.upper - space.lower)[telling]
    chosen, distinct = list[np.intp](), np.ones(len(values), bool)
    while distinct.any() and len(chosen) < count:
        chosen.append(np.argmax(distinct))
        distinct &= np.abs(scaled - scaled[chosen[-1]]).max(axis=1, initial=0) > apart
    return values[chosen]


def velocity_grid(comparison: Comparison, places: np.ndarray) -> np.ndarray:
    """(exposures, velocities): across each prior, in steps no wider than the blurred lines."""
    lower, upper = (bound[places] for bound in comparison.box)
    return np.linspace(lower, upper, int((upper - lower).max() / comparison.blur_sigma) + 2).T


def best_descent(
    comparison: Comparison, covariance: Covariance, starts: np.ndarray, steps: int
) -> np.ndarray:
    """Descend from several starts, dropping any that comes close to a better one."""
    for _ in range(0, steps, 2):
        ends = np.array([descend(comparison, covariance, start, steps=2) for start in starts])
        ranked = ends[np.argsort(robust_score(comparison, covariance, ends))]
        starts = spread_out(comparison.space, ranked, len(ranked), 0.08)
        if len(starts) == 1:
            break
    return starts[0]


def scan_single(comparison: Comparison) -> np.ndarray:
    """Velocities by a few templates, then labels at those velocities, then several descents."""
    space, (star,) = comparison.space, comparison.space.stars
    trials = candidates(space, _CANDIDATES)
    covariance = lenient_covariance(comparison, prior_centre(space))
    templates = spread_out(space, trials, _TEMPLATES, 0.3, stars=[0])
    templates[:, star.vsini] = np.clip(80, space.lower[star.vsini], space.upper[star.vsini])
    grid = velocity_grid(comparison, star.rv)
    shifted = np.repeat(templates, grid.shape[1], axis=0)
    shifted[:, star.rv] = np.tile(grid.T, (len(templates), 1))
    left, _ = covariance.whiten(comparison.residuals(shifted))
    for exposure, place in enumerate(star.rv):
        chi2 = (left[comparison.exposure == exposure] ** 2).sum(axis=0)
        trials[:, place] = shifted[np.argmin(chi2), place]
    ranked = trials[np.argsort(robust_score(comparison, covariance, trials))]
    return best_descent(comparison, covariance, spread_out(space, ranked, _STARTS, 0.2), steps=4)
