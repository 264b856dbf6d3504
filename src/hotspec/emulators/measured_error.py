"""A regressor's error as a smooth function of the labels, fitted to held-out residuals."""

from typing import NamedTuple

import numpy as np


def quadratic_terms(x: np.ndarray) -> np.ndarray:
    """1, each column of `x`, and each product of two columns."""
    extended = np.column_stack([np.ones(len(x)), x])
    first, second = np.triu_indices(extended.shape[1])
    return extended[:, first] * extended[:, second]


class MeasuredError(NamedTuple):
    """ln sigma of each output is quadratic in the scaled labels, up to a `ceiling`."""

    weights: np.ndarray
    ceiling: np.ndarray

    def __call__(self, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
        logarithm = quadratic_terms(x) @ self.weights[columns].T
        return np.minimum(np.exp(logarithm), self.ceiling[columns])
