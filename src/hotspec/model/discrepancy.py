"""The ways in which a window may differ from its model: the columns of a low-rank covariance.

Each column has the size that is typical of real stars. How much of that a given star needs is
inferred from it, one factor for each group of columns (see `noise`).
"""

from enum import IntEnum
from functools import cached_property

import numpy as np

from hotspec.broadening import FWHM_PER_SIGMA, gaussian_transfer, to_velocity
from hotspec.lines import BALMER
from hotspec.model.comparison import VARIANCE_PER_VSINI2, Comparison, Linearised
from hotspec.model.forward import coefficients_at
from hotspec.model.parameters import ABUNDANCES
from hotspec.model.prepare import SHALLOW_BANDS


class Group(IntEnum):
    CONTINUUM = 0
    """Level and slope."""
    BRIDGE = 1
    """Level, slope and curvature across a Balmer line, where the continuum cannot be seen."""
    WAVES = 2
    BANDS = 3
    """Broad interstellar and telluric bands."""
    LABELS = 4
    """As if each window had slightly different labels."""
    STRENGTH = 5
    """The depth of a whole window, and of each line's worth of it."""
    WINGS = 6
    """The depth of each part of a Balmer line."""
    PROFILE = 7
    """Shift and width."""
    CORE = 8
    """Balmer cores, which form where plane-parallel models are poorest."""
    EMULATOR = 9
    """The emulator's stated error; never rescaled."""


_WAVES, _WAVE_SPACING = 6, 600.0  # km/s
_BRIDGE = 1500.0  # km/s; the half-width of a Balmer line's wings
_PARTS = 11
_EMULATOR_DRAWS = 8
_CORE_SIGMA = 40.0  # km/s
_FAULT_DEPTH = 0.05  # the likely error in flux across a range that the emulator's notes distrust


def _bumps(position: np.ndarray, spacing: np.ndarray, count: int) -> np.ndarray:
    """Overlapping Gaussians about position zero, whose squares sum to one."""
    distance = (position / spacing)[:, None] - (np.arange(count) - (count - 1) / 2)
    return 0.92 * np.exp(-np.minimum(distance**2 / 0.9, 60).astype(np.float32))


class Discrepancy:
    """The columns for one comparison, placed and sized for a star near `values`."""

    def __init__(self, comparison: Comparison, values: np.ndarray) -> None:
        self.comparison, self._values = comparison, values.copy()
        self.line_sigma = comparison.line_sigma(values)
        ends = np.array([(window.lower, window.upper) for window in comparison.windows])
        self._offset = comparison.rest - ends.mean(axis=1)[comparison.window]
        self._span = np.ptp(ends, axis=1)[comparison.window]
        shifts = comparison.problem.shifts(values)[:, comparison.exposure]
        self._rests = comparison.bins.centre - shifts
        self._to_balmer = np.abs(self._rests[..., None] - to_velocity([*BALMER.values()])).min(-1)
        nearest = np.minimum.reduceat(self._to_balmer.min(axis=0), comparison.starts)
        self._is_balmer = (nearest < 300)[comparison.window]
        self.continuum, self.continuum_groups = self._continuum_columns()

    @cached_property
    def variance(self) -> np.ndarray:
        return self.comparison.bins.error**2 + self._fault_variance(self._values)

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        return [
            _bumps(self._offset + rest - self.comparison.rest, self._part_spacing(sigma), _PARTS)
            for rest, sigma in zip(self._rests, self.line_sigma, strict=True)
        ]

    def _part_spacing(self, sigma: np.ndarray) -> np.ndarray:
        return np.maximum(self._span / (_PARTS - 1), FWHM_PER_SIGMA * sigma)

    def _continuum_columns(self) -> tuple[np.ndarray, list[Group]]:
        """Relative changes of the continuum, separate for each exposure."""
        comparison = self.comparison
        spacing = np.maximum(self._span / (_WAVES - 1), _WAVE_SPACING)
        bands = np.zeros(len(self._span))
        for band in SHALLOW_BANDS:
            lower, upper = to_velocity([band.lower, band.upper])
            distance = (2 * comparison.bins.centre - lower - upper) / (upper - lower)
            near = np.abs(distance) < 2
            bands[near] += band.depth / 3 * 0.5 ** (2 * distance[near]) ** 2
        waves = 0.003 * _bumps(self._offset, spacing, _WAVES)
        level, slope = np.full(len(bands), 0.01), 0.01 * self._offset / self._span
        bridge = 0.01 * self._is_balmer[:, None] * (self._offset[:, None] / _BRIDGE) ** [0, 1, 2]
        shapes = np.column_stack([level, slope, bridge, bands, waves])
        groups = [Group.CONTINUUM] * 2 + [Group.BRIDGE] * 3 + [Group.BANDS] + [Group.WAVES] * _WAVES
        count = len(comparison.problem.exposures)
        own = [shapes * (comparison.exposure == index)[:, None] for index in range(count)]
        return np.hstack(own), groups * count

    @cached_property
    def _emulator(self) -> np.ndarray:
        """Draws of the emulator's error, broadened like the lines."""
        comparison, values, rng = self.comparison, self._values, np.random.default_rng(0)
        batch = np.tile(values, (1 + _EMULATOR_DRAWS, 1))
        coefficients = coefficients_at(comparison.forward, batch)
        for star, tiles, terms in zip(
            comparison.space.stars, comparison.tiles, coefficients, strict=True
        ):
            error = comparison.problem.lattice.emulator.coefficient_error(
                values[star.labels], tiles
            )
            if error is not None:
                terms[: len(error), 1:] += (
                    error * rng.normal(size=(_EMULATOR_DRAWS, len(error)))
                ).T
        depth = comparison.depths(batch, coefficients).sum(axis=0)
        return (depth[:, 1:] - depth[:, :1]) / _EMULATOR_DRAWS**0.5

    def _fault_variance(self, values: np.ndarray) -> np.ndarray:
        """Lines known to be wrong count for little, even from inside other lines' windows.

        Sharp ones are as good as masked; masking broad ones would leave nothing of a Balmer wing.
        """
        comparison = self.comparison
        problem, bins = comparison.problem, comparison.bins
        asked = [line.centre for line in problem.lines or () if not line.exact]
        variance = np.zeros(len(bins))
        for star, (rest, sigma) in enumerate(zip(self._rests, self.line_sigma, strict=True)):
            faults = problem.lattice.emulator.notes.untrusted_at(
                comparison.space.labels_of(values, star)
            )
            ranges = [f for f in faults if not any(f.lower < at < f.upper for at in asked)]
            width = float(np.median(sigma))
            axis = np.arange(rest.min() - 4 * width, rest.max() + 4 * width, width / 2)
            share = np.zeros(len(axis))
            for lower, upper in to_velocity([(f.lower, f.upper) for f in ranges]):
                near = slice(*np.searchsorted(axis, [lower - width, upper + width]))
                ends = np.clip([axis[near] - width / 4, axis[near] + width / 4], lower, upper)
                share[near] = np.maximum(share[near], (ends[1] - ends[0]) / (width / 2))
            kernel = gaussian_transfer(np.arange(-7, 8) / (4 * np.pi), 1.0)
            profile = np.interp(rest, axis, np.convolve(share, kernel / kernel.sum())[7:-7])
            together = np.maximum(FWHM_PER_SIGMA * sigma / (bins.upper - bins.lower), 1)
            variance += (_FAULT_DEPTH * profile) ** 2 * together
        return variance

    def columns(self, model: Linearised) -> tuple[np.ndarray, np.ndarray]:
        """The (pixels, columns) matrix about `model`, and the (windows, columns) group of each."""
        space = self.comparison.space
        blocks = [(self._emulator, Group.EMULATOR)]
        # Stark wings are the best-understood part of the spectrum, and gravity belongs to them.
        trust = np.where(self._is_balmer, 0.4, 1.0)
        for index, star in enumerate(space.stars):
            sigma, depth = self.line_sigma[index], model.depths[index]
            labels = model.jacobian[:, star.labels] * self._label_scatter(model.values, index)
            if "logg" in space.domain.names:
                labels[:, space.domain.names.index("logg")] *= trust
            shift = model.jacobian[:, star.rv].sum(axis=1) * (0.5 + 0.06 * sigma)
            width = model.jacobian[:, star.vsini] * 0.15 * sigma**2 / VARIANCE_PER_VSINI2
            core = np.hypot(_CORE_SIGMA, sigma)
            distance = np.minimum(self._to_balmer[index] / core, 10)
            blocks += [
                (labels, Group.LABELS),
                (0.08 * depth[:, None], Group.STRENGTH),
                (0.08 * (depth * trust)[:, None] * self._parts[index], Group.WINGS),
                (np.column_stack([shift, width]), Group.PROFILE),
                ((0.03 * _CORE_SIGMA / core * np.exp(-0.5 * distance**2))[:, None], Group.CORE),
            ]
        groups = [group for block, group in blocks for _ in range(block.shape[1])]
        matrix = np.hstack([self.continuum * model.flux[:, None], *(block for block, _ in blocks)])
        stated = np.array(self.continuum_groups + groups)
        no_wings = (stated == Group.WINGS) & ~self._is_balmer[self.comparison.starts, None]
        return matrix, np.where(no_wings, Group.STRENGTH, stated)

    def _label_scatter(self, values: np.ndarray, star: int) -> np.ndarray:
        """By how much single lines of real stars usually disagree, in working coordinates."""
        space = self.comparison.space

        def scatter(name: str, value: float) -> float:
            usual = {
                "teff": 0.02 * value,
                "logg": 0.12,
                "he": 0.12 * value,
                "vmicro": 4 + 3 * value,
            }
            lower, upper = space.domain.bounds[name]
            return usual.get(name, 0.08 if name in ABUNDANCES else 0.04 * (upper - lower))

        return np.array([scatter(*label) for label in space.labels_of(values, star).items()])
