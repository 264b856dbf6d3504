"""Two sets of lines in one spectrum, by two-dimensional correlation (Zucker & Mazeh 1994)."""

from typing import NamedTuple

import numpy as np

from hotspec.broadening import kernel_reach
from hotspec.model.comparison import Comparison, Problem
from hotspec.model.covariance import Covariance
from hotspec.model.mode import Solution
from hotspec.model.parameters import Star
from hotspec.model.scan import (
    best_descent,
    candidates,
    coarse_comparison,
    lenient_covariance,
    prior_centre,
    spread_out,
    velocity_grid,
)

_BLUR = 30.0  # km/s; finer than for a single star, to part lines that nearly blend
_TEMPLATES, _STARTS = 16, 8
_SHARES = np.array([0.12, 0.22, 0.35, 0.5])  # of the light, from the fainter star


class Bank(NamedTuple):
    """One star's whitened line depths as (pixels, templates, velocities), and those velocities."""

    depths: np.ndarray
    velocities: np.ndarray
    """(exposures, velocities)"""


def _bank(
    comparison: Comparison, covariance: Covariance, star: int, rows: np.ndarray, grid: np.ndarray
) -> Bank:
    space, count = comparison.space, grid.shape[1]
    values = np.repeat(rows, count, axis=0)
    values[:, space.stars[star].rv] = np.tile(grid.T, (len(rows), 1))
    if len(space.stars) == 2:  # all the light from this star
        values[:, space.names.index("light_ratio")] = 1e6 * star
    depths = covariance.whiten(comparison.depths(values)[star])[0]
    return Bank(depths.astype(np.float32).reshape(-1, len(rows), count), grid)


def _best_pairs(
    comparison: Comparison, covariance: Covariance, first: Bank, second: Bank
) -> tuple[np.ndarray, np.ndarray]:
    """χ² by (share, first template, second template), with their (exposures, 2) velocities."""
    data = covariance.whiten(1 - comparison.bins.flux[:, None])[0][:, 0].astype(np.float32)
    share = _SHARES.astype(np.float32)[:, None, None, None, None]
    total, velocities = np.zeros(()), []
    for exposure in range(len(first.velocities)):
        rows = comparison.exposure == exposure
        one, two = first.depths[rows], second.depths[rows]
        match = [np.tensordot(data[rows], bank, 1) for bank in (one, two)]
        power = [(bank**2).sum(axis=0) for bank in (one, two)]
        chi2 = (
            ((1 - share) ** 2 * power[0][:, None, :, None] + share**2 * power[1][:, None, :])
            - 2 * ((1 - share) * match[0][:, None, :, None] + share * match[1][:, None, :])
            + 2 * share * (1 - share) * np.tensordot(one, two, (0, 0)).transpose(0, 2, 1, 3)
        )
        flat = chi2.reshape(*chi2.shape[:3], -1)
        i, j = np.unravel_index(flat.argmin(axis=-1), chi2.shape[3:])
        total = total + flat.min(axis=-1) + data[rows] @ data[rows]
        velocities.append(
            np.stack([first.velocities[exposure, i], second.velocities[exposure, j]], -1)
        )
    return total, np.stack(velocities, axis=-2)


def _own(star: Star) -> np.ndarray:
    return np.r_[star.labels, star.vsini, star.vmacro]


def _ranked_pairs(comparison: Comparison, covariance: Covariance, rows: np.ndarray) -> np.ndarray:
    """Every pairing of the stars in `rows`, at its best velocities, the best first."""
    space = comparison.space
    banks = [
        _bank(comparison, covariance, index, rows, velocity_grid(comparison, star.rv))
        for index, star in enumerate(space.stars)
    ]
    chi2, velocities = _best_pairs(comparison, covariance, *banks)
    order = np.unravel_index(np.argsort(chi2, axis=None), chi2.shape)
    share, first, second = order
    values = rows[first]
    values[:, _own(space.stars[1])] = rows[second][:, _own(space.stars[1])]
    for index, star in enumerate(space.stars):
        values[:, star.rv] = velocities[order][..., index]
    values[:, space.names.index("light_ratio")] = (_SHARES / (1 - _SHARES))[share]
    values = np.clip(values, *comparison.box)
    return values[space.allowed(values)]


def scan_binary(problem: Problem) -> tuple[Comparison, np.ndarray]:
    """Descend from the best pairs of templates; then, with better stars, match velocities again."""
    comparison, space = coarse_comparison(problem, _BLUR), problem.space
    covariance = lenient_covariance(comparison, prior_centre(space))
    templates = candidates(space, 4 * _TEMPLATES)
    for index, star in enumerate(space.stars):
        varied = spread_out(space, templates, _TEMPLATES, 0.15, stars=[index])
        templates[:, _own(star)] = np.resize(varied, templates.shape)[:, _own(star)]
    ranked = _ranked_pairs(comparison, covariance, templates[:_TEMPLATES])
    best = best_descent(comparison, covariance, spread_out(space, ranked, _STARTS, 0.2), steps=8)
    swapped = best.copy()
    swapped[np.r_[*map(_own, space.stars)]] = best[np.r_[*map(_own, space.stars[::-1])]]
    rows = np.clip([best, swapped], *comparison.box)
    starts = np.vstack([best, _ranked_pairs(comparison, covariance, rows)[:4]])
    return comparison, best_descent(comparison, covariance, starts, steps=8)


def double_line_separation(solution: Solution) -> float | None:
    """The velocity between two sets of lines, if two stars fit far better than this one."""
    comparison, values = solution.comparison, solution.values
    space, (star,) = comparison.space, comparison.space.stars
    covariance = lenient_covariance(comparison, values)
    single = float((covariance.whiten(comparison.residuals(values[None]))[0] ** 2).sum())
    needed = max(50, 0.25 * single)
    if single - 0.8 * (comparison.bins.error**2 / covariance.variance).sum() < needed:
        return None  # what is left is noise, which no second star could explain
    widths = [star.vsini, star.vmacro]
    rows = np.tile(values, (5, 1))
    rows[:, widths] *= np.array([1, 0.55, 0.25, 0.55, 0.55])[:, None]
    if "teff" in space.names:  # each star's lines are diluted, and the two may be unlike
        rows[3:, space.names.index("teff")] *= [0.8, 1.15]
    rows = np.clip(rows, *space.extent)
    rows = rows[space.allowed(rows)]
    (reach, *_), sigma = comparison.reaches[0], comparison.line_sigma(values).min()
    # Narrower kernels leave room in the panels for larger shifts.
    vsini, vmacro = 0.55 * values[widths]
    room = kernel_reach(reach.vsini, reach.vmacro, 0) - kernel_reach(vsini, vmacro, 0)
    offsets = np.linspace(-1, 1, 21) * min(room, 8 * sigma, 500)
    bank = _bank(comparison, covariance, 0, rows, values[star.rv, None] + offsets)
    chi2, velocities = _best_pairs(comparison, covariance, bank, bank)
    best = np.unravel_index(np.argmin(chi2), chi2.shape)
    separation = float(np.ptp(velocities[best], axis=1).max())
    better = single - chi2[best] > needed
    return separation if better and separation > 1.5 * sigma else None
