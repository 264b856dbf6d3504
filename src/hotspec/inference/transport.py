"""Unbounded coordinates in which the posterior is nearly a product of logistic distributions.

The map is triangular, like the GHK simulator (Hajivassiliou, McFadden & Ruud 1996): each parameter
in turn follows a logistic distribution, cut to its bounds, that stands in for its conditional under
the `Quadratic`. It removes scales, correlations, bounds, and ridges straight in the squares.
Its Jacobian is exact, so a poor `Quadratic` costs time but never biases a result.
"""

from typing import Any, NamedTuple

import numpy as np

from hotspec.errors import HotspecError
from hotspec.inference.quadratic import Quadratic
from hotspec.inference.target import Target

Array = Any  # NumPy or JAX

LATENT_SD = 1.75  # of a normal distribution that the standard logistic one stands in for
WEAKEST_PRECISION = 0.5  # keeps a flat direction's conditional finite, and uniform to 10%


class _Conditional(NamedTuple):
    """One parameter given the earlier ones, in the units of the offsets."""

    mean: float
    regression: np.ndarray
    sd: float
    lower: float
    upper: float
    origin: float | None
    """For a parameter that acts through its square, minus the offset at which it is zero."""

    def logistic(self, earlier: Array, xp: Any) -> tuple[Array, Array, Array, Array]:
        """Centre and scale of the logistic distribution, and its bounds in units of that scale."""
        centre = self.mean + self.regression @ earlier
        # A Gaussian centred beyond a bound falls off ever more steeply inside it.
        outside = xp.maximum(xp.maximum(self.lower - centre, centre - self.upper), 0)
        scale = self.sd / xp.hypot(LATENT_SD, outside / self.sd)
        centre = xp.minimum(xp.maximum(centre, self.lower - self.sd), self.upper + self.sd)
        lower, upper = self.lower, self.upper
        if self.origin is not None:
            centre = centre + self.origin
            lower, upper = (
                _warp(xp.maximum(e + self.origin, 0), scale, xp) for e in (lower, upper)
            )
        return centre, scale, (lower - centre) / scale, (upper - centre) / scale


def _warp(square: Array, scale: Array, xp: Any) -> Array:
    """The square, but linear in the parameter near zero, where the prior is flat in that."""
    return square**0.5 * xp.sqrt(square + scale)


class Map(NamedTuple):
    """Only numbers, so that code compiled for one posterior serves the next."""

    conditionals: list[_Conditional]
    places: Array
    """Of each parameter among the conditionals."""
    unit: Array
    zero: Array
    lower: Array
    upper: Array

    def forward(self, latent: Array) -> tuple[Array, Array]:
        """Points for a NumPy or JAX batch of latent ones, and the log of the map's Jacobian."""
        xp = latent.__array_namespace__()
        offsets = xp.zeros((0, len(latent)), dtype=latent.dtype)
        scaled, log_jacobian = [], xp.log(self.unit).sum()
        for conditional, z in zip(self.conditionals, latent.T, strict=True):
            centre, scale, lower, upper = conditional.logistic(offsets, xp)
            # logit((1 − u) expit(lower) + u expit(upper)) at u = expit(z), safe in every tail.
            tilted = z + xp.logaddexp(0, lower) - xp.logaddexp(0, upper)
            rise, fall = xp.logaddexp(lower, upper + tilted), xp.logaddexp(0, tilted)
            value = offset = centre + scale * (rise - fall)
            log_jacobian += xp.log(-scale * xp.expm1(lower - upper)) + upper + tilted - rise - fall
            if conditional.origin is not None:
                root = xp.hypot(scale, 2 * value)
                value = value * xp.sqrt(2 / (root + scale))
                log_jacobian += xp.log((root + scale) / (2 * root**2)) / 2
                offset = value**2 - conditional.origin
            scaled.append(value)
            offsets = xp.concatenate([offsets, offset[None]])
        points = xp.stack(scaled, axis=1)[:, self.places] * self.unit + self.zero
        return xp.clip(points, self.lower, self.upper), log_jacobian


class Transport:
    """The map between latent coordinates and a target's parameters."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.quadratic = quadratic = Quadratic.of(target)
        box_precision, box_slope = quadratic.box_factors()
        variance = np.diag(np.linalg.inv(quadratic.precision + np.diag(box_precision)))
        # Those most limited by their bounds come first, where the bounds are met exactly.
        self._order = order = np.argsort(-np.round(box_precision * variance, 1), kind="stable")
        precision, slope = quadratic.precision[np.ix_(order, order)], quadratic.slope[order]
        conditionals: list[_Conditional] = []
        for index in order[::-1]:
            own, coupling, own_slope = precision[-1, -1], precision[-1, :-1], slope[-1]
            lower, upper = float(quadratic.lower[index]), float(quadratic.upper[index])
            total = own + WEAKEST_PRECISION
            mean = float((own_slope + WEAKEST_PRECISION * (lower + upper) / 2) / total)
            origin = float(quadratic.origin[index]) if target.squared[index] else None
            conditional = _Conditional(
                mean, -coupling / total, float(total**-0.5), lower, upper, origin
            )
            conditionals.insert(0, conditional)
            boxed = own + box_precision[index]
            precision = precision[:-1, :-1] - np.outer(coupling, coupling) / boxed
            slope = slope[:-1] - coupling * (own_slope + box_slope[index]) / boxed
        unit = np.where(target.squared, np.sqrt(quadratic.width), quadratic.width)
        zero = np.where(target.squared, 0.0, target.start)
        self.map = Map(conditionals, np.argsort(order), unit, zero, target.lower, target.upper)
        self.forward = self.map.forward

    def inverse(self, points: np.ndarray) -> np.ndarray:
        """Latent coordinates; a point on a bound is moved just inside."""
        offsets = self.quadratic.to_offsets(points)[:, self._order].T
        latent = np.empty_like(offsets)
        for place, conditional in enumerate(self.map.conditionals):
            centre, scale, lower, upper = conditional.logistic(offsets[:place], np)
            value = offsets[place]
            if conditional.origin is not None:
                value = _warp(np.maximum(value + conditional.origin, 0), scale, np)
            value = (value - centre) / scale
            below, above = (
                -np.expm1(-np.maximum(d, 1e-12)) for d in (value - lower, upper - value)
            )
            tilted = value - upper + np.log(below / above)
            latent[place] = tilted - np.logaddexp(0, lower) + np.logaddexp(0, upper)
        return latent.T

    def evaluate(self, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points, their log posterior, and the log posterior density of the latent points."""
        points, log_jacobian = self.forward(latent)
        scores = self.target.log_posterior(points)
        return points, scores, scores + log_jacobian

    def pilot(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Latent points that the map alone proposes, and their log importance weights."""
        latent = rng.logistic(size=(count, len(self._order)))
        size = np.abs(latent)
        log_weights = self.evaluate(latent)[2] + np.sum(size + 2 * np.log1p(np.exp(-size)), axis=1)
        require_support(log_weights)
        return latent, log_weights


def require_support(scores: np.ndarray) -> None:
    if not np.isfinite(scores).any():
        raise HotspecError("The posterior is zero all around the best fit; check the priors.")
