"""Fitting a kernel by marginal likelihood (Rasmussen & Williams 2006, sections 5.4.1 and 5.4.2)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, lapack
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from hotspec.emulators.inputs import Array
from hotspec.emulators.kernels import Kernel, Shape, squared_distances

# The optimiser sees shear multiplied up, so that all its variables have similar curvature.
_SHEAR_UNIT = 0.2


class Hyperparameters(NamedTuple):
    """Logarithms of inverse length scales (terms, D), and of the terms' and noise's deviations.

    `shear` (D, D) mixes the labels before they are scaled, because spectral features run along
    diagonals: an ion appears at a higher temperature where gravity is higher.
    """

    rates: np.ndarray
    amplitudes: np.ndarray
    noise: np.ndarray
    shear: np.ndarray

    def kernel(self) -> Kernel:
        mixing = np.eye(len(self.shear)) + _SHEAR_UNIT * self.shear
        projections = mixing * np.exp(self.rates)[:, None, :]
        return Kernel(projections, np.exp(2 * self.amplitudes), np.exp(2 * self.noise))

    def flat(self) -> np.ndarray:
        return np.concatenate([np.ravel(array) for array in self])

    def like(self, flat: np.ndarray) -> "Hyperparameters":
        parts = np.split(flat, np.cumsum([np.size(array) for array in self])[:-1])
        return Hyperparameters(*(p.reshape(np.shape(a)) for p, a in zip(parts, self, strict=True)))


class Limits(NamedTuple):
    """For each label, whether it may be mixed with others, and its highest rate."""

    sheared: np.ndarray
    rates: np.ndarray


def inverted(covariance: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse and the log-determinant of a positive-definite matrix, which is overwritten."""
    factor, _ = cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * np.log(np.diag(factor)).sum()
    lower = np.tril(lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
    return lower + np.tril(lower, -1).T, log_determinant


def deviance(
    settings: Hyperparameters, shape: Shape, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, Hyperparameters]:
    """-2 ln likelihood a point, averaged over the columns of `y` by `weights`, and its gradient.

    Each column's overall amplitude takes its best value, which is known in closed form.
    """
    count, kernel = len(x), settings.kernel()
    scaled = x @ kernel.projections
    terms = [shape(squared_distances(points, points)) for points in scaled]
    covariance: Array = sum(
        a * value for a, (value, _) in zip(kernel.amplitudes, terms, strict=True)
    )
    covariance[np.diag_indices(count)] += kernel.noise
    inverse, log_determinant = inverted(covariance)
    solved = inverse @ y
    misfit = np.sum(solved * y, axis=0) + 1e-30
    solved *= np.sqrt(weights * count / misfit)
    by_covariance = (inverse - solved @ solved.T) / count

    by_amplitude, by_scaled = [], []
    for amplitude, points, (value, slope) in zip(kernel.amplitudes, scaled, terms, strict=True):
        by_amplitude.append(2 * amplitude * np.vdot(by_covariance, value))
        slope *= by_covariance
        by_scaled.append(4 * amplitude * (points * slope.sum(axis=1)[:, None] - slope @ points))
    gradient = Hyperparameters(
        rates=np.sum(by_scaled * scaled, axis=1),
        amplitudes=np.array(by_amplitude),
        noise=2 * kernel.noise * np.trace(by_covariance),
        shear=_SHEAR_UNIT * x.T @ np.sum(by_scaled * np.exp(settings.rates)[:, None], axis=0),
    )
    return log_determinant / count + np.log(misfit) @ weights, gradient


# NumPy and SciPy each bring a pool of threads; used in turn, they make this three times slower.
@threadpool_limits.wrap(limits=1, user_api="blas")
def optimised(
    start: Hyperparameters,
    shape: Shape,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    limits: Limits,
    steps: int,
) -> Hyperparameters:
    """The most likely settings within `steps` evaluations."""

    unit: list[float] = []

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = deviance(start.like(flat), shape, x, y, weights)
        # L-BFGS-B's first step is the gradient itself, and a long one ends where all is noise.
        unit.append(max(float(np.linalg.norm(gradient.flat())) / 2, 0.1))
        return value / unit[0], gradient.flat() / unit[0]

    sheared = limits.sheared
    reach = 8.0 * np.outer(sheared, sheared) * (1 - np.eye(len(sheared)))
    others = np.arange(len(start.amplitudes)) > 0
    ones = np.ones_like(start.rates)
    lower = Hyperparameters(-8 * ones, -9.0 * others, np.array(-10.0), -reach)
    upper = Hyperparameters(limits.rates * ones, 0.0 * others, np.array(-1.0), reach)
    bounds = list(zip(lower.flat(), upper.flat(), strict=True))
    options = {"maxfun": steps, "ftol": 1e-7}
    best = minimize(
        objective, start.flat(), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return start.like(best.x)
