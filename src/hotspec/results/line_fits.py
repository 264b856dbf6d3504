"""From a fit's model to the records that its result shows: windows, and lines one by one."""

from collections.abc import Iterator

import numpy as np

from hotspec.broadening import to_velocity, to_wavelength
from hotspec.model.discrepancy import Group
from hotspec.model.emission import CoreCheck
from hotspec.model.mode import Solution
from hotspec.model.parameters import ABUNDANCES
from hotspec.results.records import LineAbundance, LineFit

_DRAWS = 31
_SET_ASIDE = 4.0  # a pixel whose variance was raised this much is shown as set aside
_LEVELS, _FINE_LEVELS = 8, 71
_WORST_ERROR = 0.3  # dex; a weaker line says nothing alone


def window_fits(solution: Solution, best: np.ndarray, draws: np.ndarray) -> Iterator[LineFit]:
    """Each window of each exposure, with the model at `best` and the spread of `draws`."""
    comparison, covariance = solution.comparison, solution.at.covariance
    some = draws[np.linspace(0, len(draws) - 1, _DRAWS).astype(int)]
    models = 1 - comparison.depths(np.clip([best, *some], *comparison.box)).sum(axis=0)
    scatter = (np.concatenate(covariance.blocks)[:, solution.groups[0] > Group.BANDS] ** 2).sum(
        axis=1
    )
    band = np.sqrt(models[:, 1:].var(axis=1) + scatter * covariance.variance)
    bins, continuum = comparison.bins, solution.continuum
    error = bins.error * np.sqrt(solution.noise.exposures[comparison.exposure])
    used = solution.noise.outliers * solution.discrepancy.variance < _SET_ASIDE * bins.error**2
    columns = to_wavelength(bins.centre), bins.flux / continuum, error / continuum, models[:, 0]
    for window, rows in zip(comparison.windows, comparison.slices, strict=True):
        for exposure in np.unique(comparison.exposure[rows]).tolist():
            own = comparison.exposure[rows] == exposure
            yield LineFit(window.name, exposure, *(c[rows][own] for c in (*columns, band, used)))


def checked_line(core: CoreCheck) -> LineFit:
    pixels = core.pixels
    nothing, everything = np.zeros(len(pixels)), np.ones(len(pixels), bool)
    data = to_wavelength(pixels.centre), pixels.flux, pixels.error
    return LineFit(core.name, core.exposure, *data, core.model, nothing, everything, fitted=False)


def line_abundances(solution: Solution, best: np.ndarray) -> Iterator[LineAbundance]:
    """Each metal line's own best abundance, with every other parameter held at `best`."""
    comparison, space = solution.comparison, solution.comparison.space
    if len(space.stars) > 1:
        return
    bins, best = comparison.bins, np.clip(best, *comparison.box)
    data, weight = bins.flux / solution.continuum, 1 / solution.at.covariance.variance
    half = 2.5 * comparison.line_sigma(best)[0]
    rest = bins.centre - comparison.problem.shifts(best)[0, comparison.exposure]
    widths = 1e3 * (to_wavelength(bins.upper) - to_wavelength(bins.lower))
    for element in [name for name in space.domain.names if name in ABUNDANCES - {"he"}]:
        levels = np.linspace(*space.domain.bounds[element], _LEVELS)
        fine = np.linspace(levels[0], levels[-1], _FINE_LEVELS)
        trials = np.tile(best, (_LEVELS, 1))
        trials[:, space.names.index(element)] = levels
        models = 1 - comparison.depths(trials)[0]
        between = np.array([np.interp(fine, levels, node) for node in np.eye(_LEVELS)])
        for window, rows in zip(comparison.windows, comparison.slices, strict=True):
            for line in (line for line in window.lines if line.element == element):
                centre, extent = (
                    to_velocity(line.centre),
                    np.ptp(to_velocity([line.lower, line.upper])),
                )
                reach = np.hypot(half[rows], extent / 2)
                own = rows.start + np.flatnonzero(np.abs(rest[rows] - centre) < reach)
                curves = models[own] @ between
                chi2 = weight[own] @ (data[own, None] - curves) ** 2
                at = int(np.argmin(chi2))
                error = np.ptp(fine[chi2 < chi2[at] + 1]) / 2 + (fine[1] - fine[0]) / 2
                if 0 < at < len(fine) - 1 and error < _WORST_ERROR:
                    width = widths[own] @ (1 - data[own]) / len(set(comparison.exposure[own]))
                    yield LineAbundance(line.name, line.ion, line.centre, width, fine[at], error)
