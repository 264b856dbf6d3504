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

FIRST_DEFENCE, DEFENCE = 1.5, 0.6  # tail shares, summed over the coordinates
WIDENING = 1.05  # too wide costs a little, too narrow much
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
    def first(cls, size: int) -> "Proposal":
        """The transport's own logistic distributions, with tails that probe each axis far out."""
        masses = _defended(_LOGISTIC, min(FIRST_DEFENCE / size, 0.25))
        return cls((_Coordinate(0, 1, _constant(0), _constant(np.log(LATENT_SD)), masses),) * size)

    @classmethod
    def learn(cls, latent: np.ndarray, weights: np.ndarray) -> tuple["Proposal", np.ndarray]:
        """The proposal, and how much each point raised the log density at itself."""
        kept = weights > 0.01 * np.sum(weights**2) / weights.sum()
        columns, weights = latent[kept].T.copy(), weights[kept] / weights[kept].sum()
        trust = 1 / (1 + PRIOR_DRAWS * np.sum(weights**2))
        centres = columns @ weights
        spreads = np.sqrt((columns - centres[:, None]) ** 2 @ weights) + 1e-9
        features = np.ones((len(columns) + 1, len(weights)))
        features[1:] = _feature(columns, centres[:, None], spreads[:, None])
        tail = min(DEFENCE / len(columns), 0.1)
        coordinates, optimism = [], np.zeros(len(latent))
        for place, column in enumerate(columns):
            mean, log_scale, residuals = _standardise(features[: place + 1], column, weights)
            bins = _bin(residuals)
            shape = np.bincount(bins, weights, _BINS) @ _SMOOTHING
            masses = _defended(trust * shape + (1 - trust) * _LOGISTIC, tail)
            coordinates.append(_Coordinate(centres[place], spreads[place], mean, log_scale, masses))
            # Leaving a point out takes its share from the histogram, and its pull from each term.
            share = (1 - tail) * trust * weights * _SMOOTHING[bins, bins] / masses[bins]
            terms = len(mean.first) + len(log_scale.first) - 2
            optimism[kept] += terms * weights * np.minimum(residuals**2, 9) - np.log1p(-share)
        return cls(tuple(coordinates)), optimism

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


def _constant(value: float) -> _Terms:
    return _Terms(np.zeros(1, int), np.zeros(1, int), np.array([value]))


def _defended(masses: np.ndarray, tail: float) -> np.ndarray:
    return (1 - tail) * masses + tail * _TAIL / _TAIL.sum()


def _bin(residuals: np.ndarray) -> np.ndarray:
    return np.clip(np.arcsinh(residuals / _KNEE) / _STEP + _BINS / 2, 0, _BINS - 1).astype(int)


def _feature(
    values: np.ndarray, centre: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    """Standardised and softly limited, so that a far draw does not throw the later ones away."""
    return 10 * np.tanh((values - centre) / (10 * spread))


def _standardise(
    features: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[_Terms, _Terms, np.ndarray]:
    """The mean and log scale of one coordinate, and its residuals at unit variance."""
    mean = _regress(features, values, weights, LINEAR_SIGNIFICANCE, QUADRATIC_SIGNIFICANCE)
    residuals = values - mean(features)
    size = np.abs(residuals) / (np.abs(residuals) @ weights + 1e-9)
    log_scale = _regress(features, size, weights, SCALE_SIGNIFICANCE, np.inf)
    residuals *= np.exp(-log_scale(features))
    norm = np.sqrt(residuals**2 @ weights) + 1e-9
    log_scale.coefficients[0] += np.log(WIDENING * norm)
    return mean, log_scale, residuals / norm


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
    terms = _constant(values @ weights)
    # The second pass finds terms that stronger ones hid in the first.
    for _ in range(2):
        found = (_significance(features, values - terms(features), weights) > threshold) & ~chosen
        if not found.any():
            break
        chosen |= found
        first, second = np.nonzero(chosen)
        design = features[first] * features[second]
        ridge = np.diag(np.where(second > 0, 2 * np.sum(weights**2), 0))
        gram = (design * weights) @ design.T + ridge
        terms = _Terms(first, second, np.linalg.solve(gram, design @ (weights * values)))
    return terms


def _significance(features: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each product of two features, in sigma; clipped, so that no far draw decides it."""
    limit = 1.5 * np.abs(residuals) @ weights
    clipped, squares = np.clip(residuals, -limit, limit), features**2
    pulls = weights * (clipped - clipped @ weights)
    noise = (squares * pulls**2) @ squares.T
    np.fill_diagonal(noise, (squares - (squares @ weights)[:, None]) ** 2 @ pulls**2)
    return np.abs((features * pulls) @ features.T) / np.sqrt(noise + 1e-300)
