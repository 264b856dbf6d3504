"""Smooth curves through weighted points with gaps: a Whittaker smoother, and a ripple."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded
from scipy.ndimage import uniform_filter1d

NODE = 150.0  # km/s between the curve's nodes
IGNORED = 1e-5  # a weight that counts only where there is nothing else
STIFFNESS = (300.0, 450.0, 700.0, 1100.0, 1700.0)  # km/s; a curve bends over six times this
_STRETCH = 900.0  # km/s
_NEIGHBOURHOOD = 40  # stretches, or about 500 Å
_RIPPLE_REACH = 280.0  # Å on each side
_RIPPLE_PERIODS = (25.0, 180.0)  # Å


class Smoother:
    """Penalised least squares for a curve that is linear between even nodes (Eilers 2003).

    `velocity` ascends from zero, each point stands for `width` km/s, and the curve is never stiff
    at the `loose` points.
    """

    def __init__(self, velocity: np.ndarray, width: np.ndarray, loose: np.ndarray) -> None:
        self._velocity, self._width = velocity, width / NODE
        self._node = (velocity / NODE).astype(int)
        self._after = velocity / NODE - self._node
        self._size = self._node[-1] + 3
        self._loose = np.interp(NODE * np.arange(1, self._size - 1), velocity, loose) > 0.5

    def fit(self, target: np.ndarray, weight: np.ndarray, stiffness: ArrayLike) -> np.ndarray:
        def gather(values: np.ndarray, offset: int) -> np.ndarray:
            return np.bincount(self._node + offset, values * weight * self._width, self._size)

        after, before = self._after, 1 - self._after
        bend = (np.where(self._loose, STIFFNESS[0], stiffness) / NODE) ** 4
        bands = np.zeros((3, self._size))
        bands[0] = gather(before**2, 0) + gather(after**2, 1) + np.convolve(bend, [1, 4, 1])
        bands[1] = gather(before * after, 0) + np.convolve(bend, [-2, -2, 0])
        bands[2, :-2] = bend
        # Tension keeps the slope at the edge of a long gap from being carried far into it.
        tension = 0.1
        bands[0] += tension * np.convolve(np.ones(self._size - 1), [1, 1]) + 1e-10
        bands[1] -= tension
        offset = np.median(target)
        sums = gather(before * (target - offset), 0) + gather(after * (target - offset), 1)
        nodes = solveh_banded(bands, sums, lower=True, check_finite=False)
        return offset + before * nodes[self._node] + after * nodes[self._node + 1]

    def best_stiffness(self, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """At each node, the stiffness that best bridges gaps while still following the points."""
        gaps = np.array([self._gap_error(target, weight, each) for each in STIFFNESS])
        misfit = [self._bias(target - self.fit(target, weight, each), weight) for each in STIFFNESS]
        best = np.where(misfit < gaps[0] / 1.5, gaps, np.inf).argmin(axis=0)
        smooth = uniform_filter1d(np.log(STIFFNESS)[best], _NEIGHBOURHOOD // 4)
        stretch = NODE * np.arange(1, self._size - 1) / _STRETCH
        return np.exp(np.interp(stretch, np.arange(len(smooth)), smooth))

    def _gap_error(self, target: np.ndarray, weight: np.ndarray, stiffness: float) -> np.ndarray:
        """The error in stretches that are left out of the fit, every third in turn."""
        fold = (self._velocity / (2 * _STRETCH)).astype(int) % 3
        missed = np.zeros(len(target))
        for left_out in (fold == 0, fold == 1, fold == 2):
            curve = self.fit(target, np.where(left_out, IGNORED * weight, weight), stiffness)
            missed[left_out] = (target - curve)[left_out]
        return self._bias(missed, weight)

    def _bias(self, residual: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """How far from zero the mean residual of a stretch is, in the neighbourhood of each."""
        sums = np.bincount((self._velocity / _STRETCH).astype(int), weight * residual)
        return uniform_filter1d(np.abs(sums), _NEIGHBOURHOOD)


def ripple(
    wavelength: np.ndarray, target: np.ndarray, weight: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """The periodic part of `target` round each of `centres`, where it has a clear one.

    Merged echelle orders leave a ripple about as long as a Balmer line is wide. No smoother can
    bridge that, but the neighbouring orders foretell it.
    """
    total, cover = np.zeros(len(target)), np.zeros(len(target))
    for centre in centres:
        near = slice(*np.searchsorted(wavelength, (centre - _RIPPLE_REACH, centre + _RIPPLE_REACH)))
        along = (wavelength[near] - centre) / _RIPPLE_REACH
        if len(along) > 60 and along[0] < 0 < along[-1] and np.ptp(along) > 0.8:
            taper = 1 - along**2
            total[near] += taper**8 * _sinusoid(along, target[near], weight[near] * taper)
            cover[near] += taper**8
    return total / (cover + 1e-3)


def _sinusoid(along: np.ndarray, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The wave that explains most of what a slow trend leaves, or zero if none explains half."""
    first = np.flatnonzero(np.diff((along * 80).astype(int), prepend=-np.inf))
    total = np.add.reduceat(weight, first)
    if (total > 0.05 * total.max()).sum() < 45:  # too little to tell a wave from chance
        return np.zeros(len(along))
    at, level = (np.add.reduceat(weight * values, first) / total for values in (along, target))
    root = np.sqrt(total)
    trend = np.linalg.qr(np.vander(at, 7) * root[:, None])[0]

    def detrended(rows: np.ndarray) -> np.ndarray:
        return rows * root - (rows * root) @ trend @ trend.T

    # Orders lengthen as λ², and other ripples need not, so each period is tried with a chirp too.
    fastest, slowest = (2 * np.pi * _RIPPLE_REACH / period for period in _RIPPLE_PERIODS)
    rate, chirp = (
        grid.ravel() for grid in np.meshgrid(np.arange(slowest, fastest, 0.5), [0, 0.06])
    )
    phase = rate[:, None] * (at - chirp[:, None] * at**2)
    waves, left = detrended(np.stack([np.cos(phase), np.sin(phase)], axis=1)), detrended(level)
    overlap = (waves @ left)[..., None]
    amplitude = np.linalg.solve(waves @ waves.mT + 1e-3 * total.sum() * np.eye(2), overlap)
    explained = (amplitude * overlap).sum(axis=(1, 2))
    best = explained.argmax()
    if explained[best] < 0.5 * left @ left:
        return np.zeros(len(along))
    phase = rate[best] * (along - chirp[best] * along**2)
    return amplitude[best, 0] * np.cos(phase) + amplitude[best, 1] * np.sin(phase)
