"""A first continuum: a smooth curve, in ln flux, through the pixels that no line touches.

Lines are rejected by a weight that is lopsided only where they stand out of the noise, so that
noise brings no bias. The Balmer lines are bridged, from pixels freed of their far wings.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d

from hotspec.broadening import to_velocity
from hotspec.lines import BALMER, CATALOGUE
from hotspec.spectra.blemishes import CONTAMINATED
from hotspec.spectra.smoothing import IGNORED, STIFFNESS, Smoother, ripple
from hotspec.spectra.spectrum import Spectrum

_CELL = 50.0  # km/s over which pixels are averaged
_BALMER = np.array([3797.90, 3835.38, 3889.05, *BALMER.values()])
_BALMER_CORE = np.array([13.0, 15.0, 18.0, *[21.0] * len(BALMER)])  # Å never used, on each side
_JUMPS = ((3630.0, 3790.0), (8190.0, 8450.0))  # where a series converges, the curve is left loose
_WING_PROBE = (10.0, 16.0)  # Å from the core
_WING_POWER = 2.1  # of non-LTE wings from 10 to 30 Å; Holtsmark's 2.5 holds only further out


@dataclass(frozen=True)
class _Cells:
    """Averages of neighbouring pixels, divided by the model where there is one."""

    wavelength: np.ndarray
    velocity: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    modelled: np.ndarray
    trust: np.ndarray
    """From 0 to 1, before looking at the flux."""


def first_continuum(spectrum: Spectrum, model: np.ndarray | None = None) -> np.ndarray:
    """The continuum at every pixel, in the scale of the flux.

    `model` is a normalised, broadened model at the same pixels, NaN where it is not known. With
    it, the curve is fitted to flux/model, but still not within 21 Å of a Balmer line's core.
    """
    velocity = to_velocity(spectrum.wavelength)
    velocity -= velocity[0]
    cells = _cells(spectrum, velocity, model)
    steps = np.diff(cells.velocity, prepend=-np.inf, append=np.inf)
    smoother = Smoother(
        cells.velocity,
        width=np.clip(np.minimum(steps[1:], steps[:-1]), _CELL, 30 * _CELL),
        loose=np.any([(lo < cells.wavelength) & (cells.wavelength < hi) for lo, hi in _JUMPS], 0),
    )
    curve = _envelope(cells)
    for looseness in (6.0, 4.0, 3.0, 2.0):
        target, weight = _linearised(cells, curve, looseness)
        curve = smoother.fit(target, weight, STIFFNESS[0])
    wave = ripple(cells.wavelength, target, weight, _BALMER[3:])
    stiffness = smoother.best_stiffness(target - wave, weight)
    for looseness in (3, 2, 1.5, 1, 1, 1):
        target, weight = _linearised(cells, curve, looseness)
        curve = wave + smoother.fit(target - wave, weight, stiffness)
    return np.exp(np.interp(velocity, cells.velocity, curve))


def _cells(spectrum: Spectrum, velocity: np.ndarray, model: np.ndarray | None) -> _Cells:
    first = np.flatnonzero(np.diff((velocity / _CELL).astype(int), prepend=-1))
    count = np.diff(first, append=len(velocity))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, first) / count

    wavelength, flux = mean(spectrum.wavelength), mean(spectrum.flux)
    error = mean(spectrum.error) * np.sqrt(np.minimum(spectrum.correlated_pixels / count, 1))
    predicted = np.full(len(first), np.nan) if model is None else mean(np.asarray(model, float))
    modelled = predicted > 0.05
    predicted = np.where(modelled, predicted, 1)
    # A model's lines are never exactly the star's.
    trust = np.minimum(1 / (1 + ((1 - predicted) / 0.05) ** 2), _trust(wavelength, modelled))
    return _Cells(wavelength, mean(velocity), flux / predicted, error / predicted, modelled, trust)


def _trust(wavelength: np.ndarray, modelled: np.ndarray) -> np.ndarray:
    """Low where broad lines or contamination are to be expected."""
    trust = np.ones(len(wavelength))

    def within(lower: float, upper: float) -> slice:
        return slice(*np.searchsorted(wavelength, (lower, upper)))

    for line in CATALOGUE.values():
        if line.element == "he" and line.upper - line.lower > 6:
            trust[within(line.lower - 2, line.upper + 2)] = 1e-3
    trust[modelled] = 1
    for lower, upper, _, depth in CONTAMINATED:
        if depth >= 0.1 or (
            depth >= 0.05 and upper - lower > 30
        ):  # a wide or shallow one is better followed than bridged
            span = within(lower, upper)
            trust[span] = trust[span].clip(max=0.02 if upper - lower > 150 or depth < 0.2 else 1e-3)
    for centre, core in zip(_BALMER, _BALMER_CORE, strict=True):
        trust[within(centre - core, centre + core)] = IGNORED
    # A window cut out round one line has nothing better than its own edges.
    edges = np.r_[0, np.flatnonzero(np.diff(wavelength) > 3e-3 * wavelength[1:]) + 1, len(trust)]
    for first, last in pairwise(edges):
        if (margin := (last - first) // 8) and wavelength[last - 1] - wavelength[first] < 60:
            trust[first : first + margin] = trust[last - margin : last] = 1
    return trust


def _envelope(cells: _Cells) -> np.ndarray:
    """The logarithm of a running upper quantile of the flux, to start from."""
    trusted = cells.trust >= min(0.01, cells.trust.max())
    level = percentile_filter(cells.flux[trusted], 65, size=35, mode="nearest")
    level = np.log(np.maximum(level, 1e-2 * np.maximum(np.abs(level), cells.error[trusted])))
    return np.interp(cells.velocity, cells.velocity[trusted], level)


def _balmer_wings(cells: _Cells, curve: np.ndarray) -> np.ndarray:
    """The flux left by the far wings of the Balmer lines, scaled from their depth further in.

    With a model these are the star's wings less the model's, which may be negative.
    """
    relative, opacity = cells.flux / np.exp(curve), np.zeros(len(curve))
    for centre, core in zip(_BALMER, _BALMER_CORE, strict=True):
        distance = np.abs(cells.wavelength - centre)
        probe = (distance > _WING_PROBE[0]) & (distance < _WING_PROBE[1])
        if probe.sum() >= 3:
            depth = 1 / relative[probe].clip(0.3, 1.2) - 1
            strength = np.median(depth * distance[probe] ** _WING_POWER)
            strength = strength if cells.modelled[probe].all() else max(strength, 0)
            opacity += strength / np.maximum(distance, core) ** _WING_POWER
    return 1 / (1 + opacity)


def _linearised(
    cells: _Cells, curve: np.ndarray, looseness: float
) -> tuple[np.ndarray, np.ndarray]:
    """The target and weights of a Gauss-Newton step, which takes no logarithm of noisy flux."""
    expected = np.exp(curve) * _balmer_wings(cells, curve)
    residual, noise = np.clip(cells.flux / expected - 1, -1, 1), cells.error / expected
    weight = cells.trust * np.clip(np.median(noise) / noise, 0.03, 1) ** 2
    limit = 5 * noise + 0.02 * looseness
    # Cells are judged alone, and in runs, where a broad shallow line stands out of the noise.
    for run, mean in ((1, residual), (7, uniform_filter1d(residual.clip(-limit, limit), 7))):
        allowed = looseness * np.where((mean < 0) & ~cells.modelled, 0.0015, 0.006)
        scaled = mean**2 / (noise**2 / run + allowed**2) / 4**2
        weight = weight * np.maximum(1 - scaled, 0.03) ** 2
    return curve + residual, weight
