"""A density in latent coordinates that can be learnt from a few hundred weighted draws.

It is autoregressive: each coordinate is a mean and a scale that depend on the earlier ones, and a
residual of free shape. Only terms that the draws show to be significant are kept, since every
coefficient fitted to noise costs efficiency. Each residual keeps a tail of its own as a defence
(Hesterberg 1995, Technometrics 37, 185): a tail shared by all would seldom reach far along one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from hotspec.inference.transport import LATENT_SD

# A residual's density is a histogram, with bins that widen as asinh into the tails.
_BINS, _STEP, _KNEE = 192, 0.05, 2.0
_EDGES = _KNEE * np.sinh(_STEP * (np.arange(_BINS + 1) - _BINS / 2))
_WIDTHS = np.diff(_EDGES)
_LOGISTIC = np.diff(expit(LATENT_SD * _EDGES))
_TAIL = np.diff(np.arctan(_EDGES / 2.5)) / np.pi
_SMOOTHING = np.exp(-0.5 * (np.subtract.outer(*[np.arange(_BINS)] * 2) / 3.0) ** 2)
_SMOOTHING /= _SMOOTHING.sum(axis=1, keepdims=True)

DEFENCE = 0.25  # tail shares, summed over the coordinates
PRIOR_DRAWS = 30  # the weight of the logistic shape, in effective draws
LINEAR_SIGNIFICANCE, QUADRATIC_SIGNIFICANCE, SCALE_SIGNIFICANCE = 1.7, 3.0, 2.5  # in sigma


@dataclass(frozen=True)
class _Terms:
    """A sum of products of two features; feature 0 is the constant."""

    first: np.ndarray
    second: np.ndarray
    coefficients: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.coefficients @ (features[self.first] * features[self.second])


@dataclass(frozen=True)
class _Coordinate:
    centre: float
    spread: float
    mean: _Terms
    log_scale: _Terms
    masses: np.ndarray

    def log_density(self, residuals: np.ndarray) -> np.ndarray:
        inside = np.abs(residuals) <= _EDGES[-1]
        return np.where(inside, np.log(self.masses / _WIDTHS)[_bin(residuals)], -np.inf)


@dataclass(frozen=True)
class Proposal:
    coordinates: tuple[_Coordinate, ...]

    @classmethod
    def learn(cls, latent: np.ndarray, weights: np.ndarray) -> "Proposal":
        kept = weights > 0.01 * np.sum(weights**2) / weights.sum()
        columns, weights = latent[kept].T.copy(), weights[kept] / weights[kept].sum()
        ess = 1 / np.sum(weights**2)
        centres = columns @ weights
        spreads = np.sqrt((columns - centres[:, None]) ** 2 @ weights) + 1e-9
        features = np.ones((len(columns) + 1, len(weights)))
        features[1:] = _feature(columns, centres[:, None], spreads[:, None])
        tail = min(DEFENCE / len(columns), 0.05)
        coordinates = []
        for place, column in enumerate(columns):
            earlier = features[: place + 1]
            mean = _regress(earlier, column, weights, LINEAR_SIGNIFICANCE, QUADRATIC_SIGNIFICANCE)
            residuals = column - mean(features)
            size = np.abs(residuals) / (np.abs(residuals) @ weights + 1e-9)
            log_scale = _regress(earlier, size, weights, SCALE_SIGNIFICANCE, np.inf)
            residuals *= np.exp(-log_scale(features))
            norm = np.sqrt(residuals**2 @ weights) + 1e-9
            log_scale.coefficients[0] += np.log(norm)
            shape = np.bincount(_bin(residuals / norm), weights, _BINS) @ _SMOOTHING
            shape = (ess * shape + PRIOR_DRAWS * _LOGISTIC) / (ess + PRIOR_DRAWS)
            masses = (1 - tail) * shape + tail * _TAIL
            coordinates.append(
                _Coordinate(centres[place], spreads[place], mean, log_scale, masses / masses.sum())
            )
        return cls(tuple(coordinates))

    def draw(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Latent points, and their log density."""
        latent = np.empty((len(self.coordinates), count))
        features, log_density = np.ones((len(latent) + 1, count)), np.zeros(count)
        for place, each in enumerate(self.coordinates):
            residuals = np.interp(rng.random(count), np.r_[0, np.cumsum(each.masses)], _EDGES)
            log_scale = each.log_scale(features)
            latent[place] = each.mean(features) + np.exp(log_scale) * residuals
            features[place + 1] = _feature(latent[place], each.centre, each.spread)
            log_density += each.log_density(residuals) - log_scale
        return latent.T, log_density

    def log_density(self, latent: np.ndarray) -> np.ndarray:
        features = np.ones((len(self.coordinates) + 1, len(latent)))
        total = np.zeros(len(latent))
        for place, (each, column) in enumerate(zip(self.coordinates, latent.T, strict=True)):
            log_scale = each.log_scale(features)
            total += (
                each.log_density((column - each.mean(features)) / np.exp(log_scale)) - log_scale
            )
            features[place + 1] = _feature(column, each.centre, each.spread)
        return total


def _bin(residuals: np.ndarray) -> np.ndarray:
    return np.clip(np.arcsinh(residuals / _KNEE) / _STEP + _BINS / 2, 0, _BINS - 1).astype(int)


def _feature(
    values: np.ndarray, centre: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    """Standardised and softly limited, so that a far draw does not throw the later ones away."""
    return 4 * np.tanh((values - centre) / (4 * spread))


def _regress(
    features: np.ndarray, values: np.ndarray, weights: np.ndarray, linear: float, quadratic: float
) -> _Terms:
    """Weighted least squares on the terms whose significance passes those thresholds."""
    count = len(features)
    threshold = np.full((count, count), np.inf)
    threshold[np.triu_indices(count)] = quadratic
    threshold[0] = linear
    chosen = np.zeros((count, count), dtype=bool)
    chosen[0, 0] = True
    terms = _Terms(*np.nonzero(chosen), np.array([values @ weights]))
    # The second pass finds terms that stronger ones hid in the first.
    for _ in range(2):
        weighted = features * (weights * (values - terms(features)))
        noise = weighted**2 @ (features**2).T + 1e-300
        found = (np.abs(weighted @ features.T) / np.sqrt(noise) > threshold) & ~chosen
        if not found.any():
            break
        chosen |= found
        first, second = np.nonzero(chosen)
        design = features[first] * features[second]
        ridge = np.diag(np.where(second > 0, 2 * np.sum(weights**2), 0))
        gram = (design * weights) @ design.T + ridge
        terms = _Terms(first, second, np.linalg.solve(gram, design @ (weights * values)))
    return terms
