"""A first continuum: a smooth curve through the pixels that no line touches.

The curve is a Whittaker smoother (Eilers 2003) in ln flux against velocity. Lines are rejected by
a weight that is lopsided only where they stand out of the noise, so that noise brings no bias.
The stiffness is the one that best predicts stretches left out, which is what it must do across
a line.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import percentile_filter, uniform_filter1d

from hotspec.broadening import to_velocity
from hotspec.lines import BALMER, CATALOGUE
from hotspec.spectra.blemishes import CONTAMINATED
from hotspec.spectra.spectrum import Spectrum

_CELL = 50.0  # km/s over which pixels are averaged
_NODE = 150.0  # km/s between the curve's nodes
_STIFFNESS = (300.0, 450.0, 700.0, 1100.0, 1700.0, 2600.0)  # km/s; it bends over six times this
_TRIAL_GAP = 1800.0  # km/s
_IGNORED = 1e-5  # a weight that counts only where there is nothing else
_BALMER = np.array([3797.90, 3835.38, 3889.05, *BALMER.values()])
_BALMER_CORE = np.array([13.0, 15.0, 18.0, *[21.0] * len(BALMER)])  # Å never used, on each side
_JUMPS = ((3630.0, 3790.0), (8190.0, 8450.0))  # where a series converges, the curve is left loose
_WING_PROBE = (9.0, 15.0)  # Å from the core
_WING_POWER = 2.5  # Holtsmark's law


class _Cells(NamedTuple):
    """Averages of neighbouring pixels, and the node that each belongs to."""

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    modelled: np.ndarray
    position: np.ndarray
    """In units of the nodes' spacing."""
    trust: np.ndarray
    """From 0 to 1, before looking at the flux."""


def first_continuum(spectrum: Spectrum, model: np.ndarray | None = None) -> np.ndarray:
    """The continuum at every pixel, in the scale of the flux.

    `model` is a normalised, broadened model at the same pixels, NaN where it is not known. With
    it, the curve is fitted to flux/model, but still not within 21 Å of a Balmer line's core.
    """
    velocity = to_velocity(spectrum.wavelength)
    position = (velocity - velocity[0]) / _NODE
    cells = _cells(spectrum, position, model)
    smoother = _Smoother(cells)
    curve = _envelope(cells)
    for looseness in (6, 4, 3, 2, 1.5):
        wings = _balmer_wings(cells, curve)
        curve, _, _ = _refit(cells, wings, curve, smoother, _STIFFNESS[1], looseness)
    wings = _balmer_wings(cells, curve)
    _, target, weight = _refit(cells, wings, curve, smoother, _STIFFNESS[1], 2)
    stiffness = min(_STIFFNESS, key=lambda each: smoother.gap_error(target, weight, each))
    for looseness in (3, 2, 1.5, 1, 1):
        curve, _, _ = _refit(cells, wings, curve, smoother, stiffness, looseness)
    return np.exp(np.interp(position, cells.position, curve))


def lies_at_one(spectrum: Spectrum) -> bool:
    """Whether the continuum is flat at 1, apart from a few percent of waviness."""
    if not 0.6 < np.median(spectrum.flux[:: len(spectrum.flux) // 2000 + 1]) < 1.3:
        return False
    # Ultraviolet blanketing and the Earth's bands hide the continuum of a normalised spectrum too.
    optical = (spectrum.wavelength > 3900) & (spectrum.wavelength < 6800)
    offset = first_continuum(spectrum)[optical if optical.sum() > 50 else slice(None)] - 1
    blue, *_, red = (np.median(part) for part in np.array_split(offset, 3))
    level = abs(np.median(offset)) < 0.03 and abs(red - blue) < 0.04
    return bool(level and np.quantile(np.abs(offset), 0.9) < 0.06)


def _cells(spectrum: Spectrum, position: np.ndarray, model: np.ndarray | None) -> _Cells:
    first = np.flatnonzero(np.diff((position * (_NODE / _CELL)).astype(int), prepend=-1))
    count = np.diff(first, append=len(position))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, first) / count

    wavelength, flux = mean(spectrum.wavelength), mean(spectrum.flux)
    error = mean(spectrum.error) * np.sqrt(np.minimum(spectrum.correlated_pixels / count, 1))
    predicted = np.full(len(first), np.nan) if model is None else mean(np.asarray(model, float))
    modelled = predicted > 0.05
    predicted = np.where(modelled, predicted, 1)
    # A model's lines are never exactly the star's.
    trust = 1 / (1 + ((1 - predicted) / 0.03) ** 2)

    def distrust(
        lower: float, upper: float, weight: float, where: np.ndarray | None = None
    ) -> None:
        span = slice(*np.searchsorted(wavelength, (lower, upper)))
        trust[span] = np.minimum(trust[span], weight if where is None else where[span] + weight)

    for centre, core in zip(_BALMER, _BALMER_CORE, strict=True):
        distrust(centre - core, centre + core, _IGNORED)
    for line in CATALOGUE.values():
        if line.element == "he" and line.upper - line.lower > 6:
            distrust(line.lower - 2, line.upper + 2, 1e-3, modelled)
    for lower, upper, _, depth in CONTAMINATED:
        if depth >= 0.1:
            distrust(lower, upper, 0.02 if upper - lower > 150 or depth < 0.2 else 1e-3)
    return _Cells(wavelength, flux / predicted, error / predicted, modelled, mean(position), trust)


def _envelope(cells: _Cells) -> np.ndarray:
    """The logarithm of a running upper quantile of the flux, to start from."""
    trusted = cells.trust >= min(0.01, cells.trust.max())
    level = percentile_filter(cells.flux[trusted], 65, size=35, mode="nearest")
    level = np.log(np.maximum(level, 1e-2 * np.maximum(np.abs(level), cells.error[trusted])))
    return np.interp(cells.position, cells.position[trusted], level)


def _balmer_wings(cells: _Cells, curve: np.ndarray) -> np.ndarray:
    """The flux left by the far wings of the Balmer lines, scaled from their depth further in."""
    relative, opacity = cells.flux / np.exp(curve), np.zeros(len(curve))
    for centre in _BALMER:
        distance = np.maximum(np.abs(cells.wavelength - centre), 1)
        probe = (distance > _WING_PROBE[0]) & (distance < _WING_PROBE[1])
        if probe.sum() >= 3:
            strength = (1 / np.maximum(relative[probe], 0.3) - 1) * distance[probe] ** _WING_POWER
            opacity += max(np.quantile(strength, 0.4), 0) / distance**_WING_POWER
    return np.where(cells.modelled, 1, 1 / (1 + opacity))


def _refit(
    cells: _Cells,
    wings: np.ndarray,
    curve: np.ndarray,
    smoother: "_Smoother",
    stiffness: float,
    looseness: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One Gauss-Newton step: the new curve, and the target and weight that gave it."""
    expected = np.exp(curve) * wings
    residual, noise = np.clip(cells.flux / expected - 1, -1, 1), cells.error / expected
    weight = cells.trust * np.minimum(np.median(noise) / noise, 1) ** 2
    # Cells are judged alone, and in runs, where a broad shallow line stands out of the noise.
    for run in (1, 7):
        limit = 5 * noise + 0.02 * looseness
        mean = uniform_filter1d(np.clip(residual, -limit, limit), run) if run > 1 else residual
        allowed = looseness * np.where(mean < 0, np.where(cells.modelled, 0.006, 0.0015), 0.006)
        scaled = mean**2 / (noise**2 / run + allowed**2) / 4**2
        weight = weight * np.maximum(1 - scaled, 0.01) ** 2
    return smoother.fit(curve + residual, weight, stiffness), curve + residual, weight


class _Smoother:
    """Penalised least squares for a curve that is linear between evenly spaced nodes."""

    def __init__(self, cells: _Cells) -> None:
        self.position = cells.position
        self.node = cells.position.astype(int)
        self.after = cells.position - self.node
        self.size = self.node[-1] + 3
        # The share of a node that each cell covers, which gaps must not inflate.
        steps = np.diff(cells.position, prepend=-np.inf, append=np.inf)
        self.width = np.clip(np.minimum(steps[1:], steps[:-1]), _CELL / _NODE, 10)
        wavelength = np.interp(np.arange(1, self.size - 1), cells.position, cells.wavelength)
        loose = np.any([(lower < wavelength) & (wavelength < upper) for lower, upper in _JUMPS], 0)
        self.loose = loose

    def fit(self, target: np.ndarray, weight: np.ndarray, stiffness: float) -> np.ndarray:
        def gather(values: np.ndarray, offset: int) -> np.ndarray:
            return np.bincount(self.node + offset, values * weight * self.width, self.size)

        after, before = self.after, 1 - self.after
        bend = (np.where(self.loose, _STIFFNESS[0], stiffness) / _NODE) ** 4
        bands = np.zeros((3, self.size))
        bands[0] = gather(before**2, 0) + gather(after**2, 1) + np.convolve(bend, [1, 4, 1])
        bands[1] = gather(before * after, 0) + np.convolve(bend, [-2, -2, 0])
        bands[2, :-2] = bend
        # A trace of tension holds the curve where there are too few cells to fix its slope.
        tension = 1e-4
        bands[0] += tension * np.convolve(np.ones(self.size - 1), [1, 1]) + 1e-14
        bands[1] -= tension
        offset = np.median(target)
        sums = gather(before * (target - offset), 0) + gather(after * (target - offset), 1)
        nodes = solveh_banded(bands, sums, lower=True, check_finite=False)
        return offset + before * nodes[self.node] + after * nodes[self.node + 1]

    def gap_error(self, target: np.ndarray, weight: np.ndarray, stiffness: float) -> float:
        """The mean error in stretches that are left out of the fit, every third in turn."""
        fold = (self.position * (_NODE / _TRIAL_GAP)).astype(int) % 3
        missed = np.zeros(len(target))
        for left_out in (fold == 0, fold == 1, fold == 2):
            curve = self.fit(target, np.where(left_out, _IGNORED * weight, weight), stiffness)
            missed[left_out] = (target - curve)[left_out]
        stretch = (self.position * (2 * _NODE / _TRIAL_GAP)).astype(int)
        return float(np.abs(np.bincount(stretch, weight * missed)).sum())
