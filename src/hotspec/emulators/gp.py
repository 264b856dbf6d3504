"""Gaussian processes as regressors. Outputs that behave alike share a kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hotspec.emulators.inputs import Inputs
from hotspec.emulators.kernels import SHAPES, Kernel

if TYPE_CHECKING:
    from jax.tree_util import Partial


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Output c is covariance(x, points) @ weights[c], under the kernel `kernel_of[c]`.

    Its variance is the kernel's predictive variance times `variance[c]`.
    """

    inputs: Inputs
    shape: str
    points: np.ndarray
    kernels: Kernel
    kernel_of: np.ndarray
    weights: np.ndarray
    variance: np.ndarray

    @property
    def size(self) -> int:
        return len(self.weights)

    def subset(self, columns: np.ndarray) -> Self:
        chosen = {n: getattr(self, n)[columns] for n in ("kernel_of", "weights", "variance")}
        return replace(self, **chosen)

    def with_scaled_error(self, factors: np.ndarray) -> Self:
        return replace(self, variance=self.variance * factors**2)

    def predict(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        result = np.empty((len(labels), len(columns)), np.float32)
        for _, places, covariance in self._covariances(labels, columns):
            result[:, places] = covariance @ self.weights[columns[places]].T
        return result

    def predict_error(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        from scipy.linalg import solve_triangular

        result = np.empty((len(labels), len(columns)))
        for index, places, covariance in self._covariances(labels, columns):
            kernel = self.kernels.member(index)
            if index not in self._factors:
                matrix = kernel.within(SHAPES[self.shape], self.points)
                self._factors[index] = np.linalg.cholesky(matrix)
            known = solve_triangular(
                self._factors[index], covariance.T, lower=True, check_finite=False
            )
            left = np.maximum(kernel.amplitudes.sum() - np.sum(known**2, axis=0), 0) + kernel.noise
            result[:, places] = np.outer(left, self.variance[columns[places]])
        return np.sqrt(result)

    def function(self, columns: np.ndarray) -> "Partial":
        from hotspec.emulators.gp_function import gp_function

        return gp_function(self, columns)

    @cached_property
    def _factors(self) -> dict[int, np.ndarray]:
        return {}

    def _covariances(
        self, labels: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        x, owners = self.inputs(labels).astype(float), self.kernel_of[columns]
        for index in np.unique(owners):
            covariance = self.kernels.member(index).across(SHAPES[self.shape], x, self.points)
            yield index, np.flatnonzero(owners == index), covariance
