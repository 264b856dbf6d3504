"""Covariance functions of the Gaussian processes (Rasmussen & Williams 2006, chapter 4)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hotspec.emulators.inputs import Array

Shape = Callable[[Array], tuple[Array, Array]]


def _matern(squared: Array) -> tuple[Array, Array]:
    xp = squared.__array_namespace__()
    distance = xp.sqrt(5 * squared)
    decay = xp.exp(-distance)
    slope = (1 + distance) * decay
    return slope + 5 / 3 * squared * decay, -5 / 6 * slope


def _squared_exponential(squared: Array) -> tuple[Array, Array]:
    value = squared.__array_namespace__().exp(-squared / 2)
    return value, -value / 2


# Each gives the correlation at a squared distance, and its derivative by the squared distance.
SHAPES: dict[str, Shape] = {"matern-5/2": _matern, "squared-exponential": _squared_exponential}


def squared_distances(first: Array, second: Array) -> Array:
    """Between the rows of (..., M, D) and of (..., N, D), as (..., M, N)."""
    xp = first.__array_namespace__()
    lengths = [xp.sum(points**2, axis=-1, keepdims=True) for points in (first, second)]
    left = xp.concat([first, lengths[0], xp.ones_like(lengths[0])], axis=-1)
    right = xp.concat([-2 * second, xp.ones_like(lengths[1]), lengths[1]], axis=-1)
    return xp.maximum(left @ right.mT, 1e-30)


class Kernel(NamedTuple):
    """White `noise` plus a sum of terms, amplitude × shape(|(x - x') @ projection|²).

    `projections` is (terms, D, D) and `amplitudes` is (terms,). Several kernels are stacked along
    a new first axis.
    """

    projections: Array
    amplitudes: Array
    noise: Array

    def member(self, index: int | np.ndarray) -> "Kernel":
        return Kernel(*(array[index] for array in self))

    def between(self, shape: Shape, first: Array, second: Array) -> Array:
        """The covariance of two sets of points, without the noise."""
        return sum(
            self.amplitudes[..., term, None, None]
            * shape(squared_distances(first @ projection, second @ projection))[0]
            for term in range(self.amplitudes.shape[-1])
            for projection in [self.projections[..., term, :, :]]
        )

    def across(self, shape: Shape, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """`between` for many points in NumPy, in blocks that stay in the processor's cache."""
        blocks = np.array_split(first, max(1, len(first) * len(second) // 100_000))
        return np.vstack([self.between(shape, block, second) for block in blocks])

    def within(self, shape: Shape, points: np.ndarray) -> np.ndarray:
        """The covariance of the training points, with the noise."""
        covariance = self.across(shape, points, points)
        covariance[np.diag_indices(len(points))] += self.noise
        return covariance
