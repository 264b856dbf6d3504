"""A regressor's error as a smooth function of the labels, fitted to held-out residuals."""

from typing import NamedTuple, Self

import numpy as np

ONE_SIGMA = 0.6827
_RIDGE = 5.0  # keeps the error nearly constant when few models were held out


def quadratic_terms(x: np.ndarray) -> np.ndarray:
    """1, each column of `x`, and each product of two columns."""
    extended = np.column_stack([np.ones(len(x)), x])
    first, second = np.triu_indices(extended.shape[1])
    return extended[:, first] * extended[:, second]


class MeasuredError(NamedTuple):
    """ln sigma of each output is quadratic in the scaled labels, up to a `ceiling`."""

    weights: np.ndarray
    ceiling: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, residuals: np.ndarray) -> Self:
        """From `residuals` (models, outputs) of models at `x` that the regressor had not seen."""
        size = np.abs(residuals)
        # Without a floor, residuals that vanish by chance would dominate the logarithms.
        logarithm = np.log(size + 0.1 * size.mean(axis=0) + 1e-9)
        level, terms = logarithm.mean(axis=0), quadratic_terms(x)
        ridge = np.diag(np.where(np.arange(terms.shape[1]) > 0, _RIDGE, 0))
        weights = np.linalg.solve(terms.T @ terms + ridge, terms.T @ (logarithm - level)).T
        ratio = size / np.exp(terms @ weights.T)
        weights[:, 0] += np.log(np.quantile(ratio, ONE_SIGMA, axis=0) + 1e-9)
        return cls(weights.astype("f4"), size.max(axis=0).astype("f4"))

    def scaled(self, factors: np.ndarray) -> Self:
        """With each output's error multiplied by its factor."""
        weights = self.weights.copy()
        weights[:, 0] += np.log(factors)
        return type(self)(weights, (self.ceiling * factors).astype("f4"))

    def __call__(self, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
        logarithm = quadratic_terms(x) @ self.weights[columns].T
        return np.minimum(np.exp(logarithm), self.ceiling[columns])
