"""Filled-in cores: the sign of a wind or a disc, which a wind-free emulator cannot describe."""

from typing import NamedTuple

import numpy as np

from hotspec.broadening import to_velocity
from hotspec.lines import CATALOGUE
from hotspec.model.mode import Solution
from hotspec.model.rebin import Pixels, merge
from hotspec.model.whole_spectrum import model_on
from hotspec.model.windows import WIND_LINES

_CORE, _ANCHOR = 200.0, 500.0  # km/s


class CoreCheck(NamedTuple):
    """A line beside the model that was fitted without it. Fluxes are over a local continuum."""

    name: str
    exposure: int
    pixels: Pixels
    model: np.ndarray
    filling: float
    """The mean of data minus model across the core."""
    error: float


def check_cores(solution: Solution) -> list[CoreCheck]:
    """Hα and He II 4686 in every exposure that has them, and Hβ or Hγ in those without Hα."""
    problem = solution.comparison.problem
    if not problem.lattice.emulator.notes.wind_free:
        return []
    checks = []
    for exposure in range(len(problem.exposures)):
        balmer = (_check(solution, name, exposure) for name in (WIND_LINES[0], "HBETA", "HGAMMA"))
        checks += [next(filter(None, balmer), None), _check(solution, WIND_LINES[1], exposure)]
    return list(filter(None, checks))


def _check(solution: Solution, name: str, exposure: int) -> CoreCheck | None:
    problem, values, line = solution.comparison.problem, solution.values, CATALOGUE[name]
    shifts, sigma = problem.shifts(values)[:, exposure], problem.line_sigma(values)[:, exposure]
    centre = to_velocity(line.centre) + shifts.mean()
    core = float(np.hypot(_CORE if line.element == "h" else _CORE / 2, 1.5 * sigma.max()))
    core += np.ptp(shifts) / 2
    half = max(np.ptp(to_velocity([line.lower, line.upper])) / 2, 2.5 * core) + _ANCHOR / 2
    good = problem.exposures[exposure].good
    pixels = merge(
        good[slice(*np.searchsorted(good.lower, [centre - half, centre + half]))], sigma.min()
    )
    offset = pixels.centre - centre
    inner, outer = np.abs(offset) < core, np.abs(offset) > half - _ANCHOR
    if (pixels.upper - pixels.lower)[inner].sum() < 0.3 * core:
        return None
    model = model_on(problem, values, exposure, pixels)
    if np.isnan(model).any():
        return None
    ratio = pixels.flux / model
    sides = [side for side in (outer & (offset < 0), outer & (offset > 0)) if side.any()]
    anchors = [(np.median(offset[side]), np.median(ratio[side])) for side in sides] or [(0, 1)]
    continuum = np.clip(np.interp(offset, *np.transpose(anchors)), 0.9, 1.05)
    flux, error = pixels.flux / continuum, pixels.error / continuum
    scatter = solution.noise.exposures[exposure] ** 0.5 * np.linalg.norm(error[inner]) / inner.sum()
    shown = Pixels(pixels.lower, pixels.upper, flux, error, pixels.sigma)
    return CoreCheck(name, exposure, shown, model, float((flux - model)[inner].mean()), scatter)
