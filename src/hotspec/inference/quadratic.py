"""The Gaussian that the curvature at the mode implies, cut to the box."""

from dataclasses import dataclass

import numpy as np

from hotspec.inference.target import Target

UNIFORM_PRECISION = 12.0  # of a uniform distribution one unit wide


@dataclass(frozen=True)
class Quadratic:
    """A log density `slope·y − y·precision·y / 2` in offsets y from the start.

    An offset is in the parameter, or in its square if it acts so, in units of the box's width.
    """

    target: Target
    width: np.ndarray
    origin: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    precision: np.ndarray
    slope: np.ndarray

    @classmethod
    def of(cls, target: Target) -> "Quadratic":
        lower, start, upper = (
            np.where(target.squared, np.square(point, dtype=float), point)
            for point in (target.lower, target.start, target.upper)
        )
        width = upper - lower
        precision = np.nan_to_num(target.precision, posinf=0, neginf=0) * np.outer(width, width)
        # Rounding leaves a singular matrix slightly indefinite.
        norm = np.sqrt(np.abs(np.diag(precision)) + 1)
        values, vectors = np.linalg.eigh(precision / np.outer(norm, norm))
        precision = (vectors * np.maximum(values, 0)) @ vectors.T * np.outer(norm, norm)
        slope = np.zeros_like(width) if target.slope is None else np.nan_to_num(target.slope)
        ends = ((lower - start) / width, (upper - start) / width)
        return cls(target, width, start / width, *ends, precision, slope * width)

    def to_offsets(self, points: np.ndarray) -> np.ndarray:
        return np.where(self.target.squared, points**2, points) / self.width - self.origin

    def to_points(self, offsets: np.ndarray) -> np.ndarray:
        """The parameters, clipped to the box."""
        acting = (np.clip(offsets, self.lower, self.upper) + self.origin) * self.width
        points = np.where(self.target.squared, np.sqrt(np.abs(acting)), acting)
        return np.clip(points, self.target.lower, self.target.upper)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        offsets = self.to_offsets(points)
        return offsets @ self.slope - np.sum(offsets @ self.precision * offsets, axis=1) / 2

    def covariance(self) -> np.ndarray:
        """Of the offsets; the box's own along flat directions."""
        return np.linalg.inv(self.precision + UNIFORM_PRECISION * np.eye(len(self.width)))

    def box_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Precision and slope of one Gaussian factor a parameter that acts as its bounds do.

        This is expectation propagation (Cunningham, Hennig & Lacoste-Julien 2011, arXiv:1111.6832).
        """
        precision = np.full_like(self.width, UNIFORM_PRECISION)
        slope = precision * (self.lower + self.upper) / 2
        for _ in range(16):
            covariance = np.linalg.inv(self.precision + np.diag(precision))
            variance, mean = np.diag(covariance), covariance @ (self.slope + slope)
            rest_precision = np.maximum(1 / variance - precision, 1e-6)
            rest_slope = mean / variance - slope
            mean, variance = self._boxed_moments(rest_precision, rest_slope)
            new_precision = np.maximum(1 / variance - rest_precision, 1e-3)
            new_slope = mean * (new_precision + rest_precision) - rest_slope
            precision, slope = (precision + new_precision) / 2, (slope + new_slope) / 2
        return precision, slope

    def _boxed_moments(
        self, precision: np.ndarray, slope: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance of independent Gaussians in the offsets, under a flat prior."""
        peak = np.clip(slope / precision, self.lower, self.upper)
        steepness = np.abs(slope - precision * peak)
        reach = 25 / (steepness + np.sqrt(steepness**2 + 25 * precision))
        first, last = self.to_points(peak - reach), self.to_points(peak + reach)
        offsets = self.to_offsets(first + (last - first) * (np.arange(48)[:, None] + 0.5) / 48)
        log_weights = offsets * (slope - precision * offsets / 2)
        weights = np.exp(log_weights - log_weights.max(axis=0))
        weights /= weights.sum(axis=0)
        mean = np.sum(weights * offsets, axis=0)
        return mean, np.sum(weights * (offsets - mean) ** 2, axis=0)
