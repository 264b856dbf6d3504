"""The best fit on one comparison, by bounded Gauss-Newton steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from hotspec.model.comparison import Comparison, Linearised
from hotspec.model.covariance import Covariance
from hotspec.model.discrepancy import Discrepancy, Group
from hotspec.model.noise import Noise

_DAMPING = np.array([1.0, 1e2, 1e3, 1e4, 1e5, 1e6])  # times the curvature of the prior's own width


@dataclass(frozen=True)
class Quadratic:
    """The log posterior near one point, by the working coordinates of the free parameters."""

    comparison: Comparison
    covariance: Covariance
    model: Linearised

    @property
    def values(self) -> np.ndarray:
        return self.model.values

    @cached_property
    def _whitened(self) -> np.ndarray:
        """Derivatives and, in the last column, the residual; Gaussian priors are further rows."""
        space, residual = self.comparison.space, self.comparison.bins.flux - self.model.flux
        inverse_sd = space.gaussians[1]
        typical = np.maximum(self.values, 0.5 / np.maximum(inverse_sd, 1e-9))
        slopes = np.diag(np.where(space.squared, inverse_sd / (2 * typical), inverse_sd))
        data = np.column_stack([self.model.jacobian[:, space.free], residual])
        priors = np.column_stack([slopes[:, space.free], -space.pull(self.values)])
        return np.vstack([self.covariance.stacked(data), priors])

    @cached_property
    def _products(self) -> np.ndarray:
        return self._whitened.T @ self._whitened

    @property
    def precision(self) -> np.ndarray:
        return self._products[:-1, :-1]

    @property
    def slope(self) -> np.ndarray:
        return self._products[:-1, -1]

    @property
    def chi2(self) -> float:
        return float(self._products[-1, -1])

    @cached_property
    def _range(self) -> np.ndarray:
        space = self.comparison.space
        return (space.to_working(space.upper) - space.to_working(space.lower))[space.free]

    @cached_property
    def spread(self) -> np.ndarray:
        """The covariance of all parameters, kept finite by the width of the priors."""
        space, scale = self.comparison.space, np.outer(self._range, self._range)
        spread = np.zeros((len(space.names),) * 2)
        unit = np.linalg.inv(self.precision * scale + 12 * np.eye(len(scale)))
        spread[np.ix_(space.free, space.free)] = unit * scale
        return spread

    @cached_property
    def overshoot(self) -> np.ndarray:
        """How many sigma beyond its bound each parameter would go, were that bound alone lifted."""
        space = self.comparison.space
        pull = np.zeros(len(space.names))
        pull[space.free] = self.slope
        return pull * np.sqrt(np.diag(self.spread))

    @cached_property
    def _cut_normals(self) -> np.ndarray:
        """(cuts, free parameters), by the working coordinates."""
        space = self.comparison.space
        per_working = np.where(space.squared, 0.5 / np.maximum(self.values, 1), 1)
        return (space.cuts[0] * per_working)[:, space.free]

    def within_cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """Precision and slope of a Gaussian that stays on this side of any cut the mode is on.

        Inwards from such a cut the posterior falls exponentially; its mean and width are matched.
        """
        space, precision, slope = self.comparison.space, self.precision.copy(), self.slope.copy()
        lower, upper = self.comparison.box
        is_loose = ((lower < self.values) & (self.values < upper))[space.free]
        weights = is_loose / (np.diag(precision) + self._range**-2.0)
        gaps = space.cuts[0] @ self.values - space.cuts[1]
        for normal, gap in zip(self._cut_normals, gaps, strict=True):
            rate = -(weights * normal) @ self.slope / max(weights @ normal**2, 1e-300)
            if rate > 0 and rate * gap < 1:
                precision += rate**2 * np.outer(normal, normal)
                slope += 2 * rate * normal
        return precision, slope

    def leverage(self) -> np.ndarray:
        """(windows, columns, parameters): amplitudes of the derivatives, scaled to their errors."""
        space, shape = self.comparison.space, self.covariance.spread.shape[:2]
        rows = self._whitened[len(self.model.flux) : -len(space.names), :-1]
        errors = np.linalg.cholesky(self.spread[np.ix_(space.free, space.free)])
        return (rows @ errors).reshape(*shape, -1)

    def _steps(self) -> np.ndarray:
        """The best point within box and cuts, for each damping.

        Clipping a free step at a bound would corrupt the other parameters. This is a least-distance
        problem, solved through its dual (Lawson & Hanson 1974, chapter 23).
        """
        space, free = self.comparison.space, self.comparison.space.free
        lower, upper = self.comparison.box
        here, scale = space.to_working(self.values), self._range
        identity = np.eye(len(free) + 1)
        matrix, minimum = space.cuts
        faces = identity[:-1, :-1]
        normals = np.vstack([faces, -faces, self._cut_normals * scale])
        limits = np.concatenate(
            [
                (space.to_working(lower) - here)[free] / scale,
                (here - space.to_working(upper))[free] / scale,
                minimum - matrix @ self.values,
            ]
        )
        curvature, axes = np.linalg.eigh(self.precision * np.outer(scale, scale))
        points = np.tile(here, (len(_DAMPING), 1))
        for point, damping in zip(points, _DAMPING, strict=True):
            to_step = axes / np.sqrt(np.maximum(curvature, 0) + damping)
            step = to_step @ (self.slope * scale @ to_step)
            if ((excess := limits - normals @ step) > 0).any():
                dual = np.vstack([(normals @ to_step).T, excess])
                dual /= np.maximum(np.linalg.norm(dual, axis=0), 1e-300)
                miss = dual @ nnls(dual, identity[-1], maxiter=100 * len(limits))[0] - identity[-1]
                step -= to_step @ miss[:-1] / min(miss[-1], -1e-14)
            point[free] += scale * step
        return np.clip(space.from_working(points), lower, upper)

    def improve(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The best of several damped steps: its values, its residual, and the fall in χ²."""
        space, steps = self.comparison.space, self._steps()
        trials = np.vstack([self.values, steps, (self.values + steps[0]) / 2])
        residuals = self.comparison.residuals(trials)
        chi2 = self.covariance.chi2_by_window(residuals).sum(0) + (space.pull(trials) ** 2).sum(1)
        best = int(np.argmin(np.where(space.allowed(trials), chi2, np.inf)))
        return trials[best], residuals[:, best], float(chi2[0] - chi2[best])


def descend(
    comparison: Comparison, covariance: Covariance, values: np.ndarray, *, steps: int
) -> np.ndarray:
    """Move to the nearest mode under a fixed covariance."""
    for _ in range(steps):
        values, _, gain = Quadratic(comparison, covariance, comparison.linearise(values)).improve()
        if gain < 0.05:
            break
    return values


@dataclass(frozen=True)
class Solution:
    """A mode, with the noise that was learnt there."""

    at: Quadratic
    discrepancy: Discrepancy
    noise: Noise
    groups: np.ndarray
    """For each window, the group of each column of the covariance."""

    @property
    def comparison(self) -> Comparison:
        return self.at.comparison

    @property
    def values(self) -> np.ndarray:
        return self.at.values

    @cached_property
    def continuum(self) -> np.ndarray:
        """The fitted continuum at each bin, relative to the normalisation."""
        covariance, model = self.at.covariance, self.at.model.flux
        amplitudes = covariance.amplitudes((self.comparison.bins.flux - model)[:, None])
        amplitudes[self.groups > Group.BANDS] = 0
        change = (covariance.explained(amplitudes) / covariance.weight)[:, 0]
        return 1 + change / np.maximum(model, 0.05)


def solve(
    comparison: Comparison, values: np.ndarray, *, start: Noise | None = None, tolerance: float
) -> Solution:
    """Move the parameters and learn the noise together, until neither changes.

    It stops when a step gains less than `tolerance` in χ², and the error bars have settled.
    """
    discrepancy = Discrepancy(comparison, values)
    noise = Noise.typical(discrepancy, None if start is None else np.maximum(start.groups, 0.03))
    values, errors = np.clip(values, *comparison.box), np.inf
    for remaining in reversed(range(20)):
        model = comparison.linearise(values)
        covariance, groups = noise.covariance(discrepancy, model)
        here = Quadratic(comparison, covariance, model)
        values, residual, gain = here.improve()
        before, errors = errors, np.log(np.diag(here.spread)[comparison.space.free]) / 2
        settled = np.abs(errors - before).mean() < 0.05 * tolerance**0.5
        if not remaining or (gain < tolerance and settled):
            break
        noise = noise.updated(discrepancy, covariance, groups, residual, here.leverage())
    return Solution(here, discrepancy, noise, groups)
