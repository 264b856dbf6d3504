"""What a method is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Batched = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Target:
    """A posterior over a box. Its functions take points as (batch, parameters), of any batch size.

    Calls are far cheaper per point in large batches. Values carry float32 rounding (about 0.01 in
    the log-likelihood), so finite differences need steps near the posterior's own width.
    """

    names: tuple[str, ...]
    lower: np.ndarray
    upper: np.ndarray
    log_likelihood: Batched
    """Normalised, and safe to call anywhere in the box."""
    log_prior: Batched
    """A normalised density, of which the box may hold only part; -inf beyond a constraint."""
    start: np.ndarray
    """A point at or near the highest mode; it may lie on a bound."""
    precision: np.ndarray
    """Curvature of -log posterior at `start`; singular along flat directions."""
    squared: np.ndarray
    """Parameters that act through their square. `precision` and `slope` are by that square."""
    slope: np.ndarray | None = None
    """Gradient of the log posterior at `start`: not zero where the mode lies against a bound."""
    residuals: Batched | None = None
    """Whitened residuals (batch, n), whose squares sum to -2 log posterior plus a constant."""
    data_points: int | None = None
    """How many data the likelihood sums over."""
    chi2: Batched | None = None
    """χ² of those data alone: -2 log likelihood, but for a constant."""
    traceable: Callable[[Any], Any] | None = None
    """The log posterior of a JAX batch, for gradients: a `jax.tree_util.Partial`, so that it can
    be passed into a compiled function as an argument."""

    def log_posterior(self, points: np.ndarray) -> np.ndarray:
        """Prior times likelihood; -inf outside the box or the prior, where no model is run."""
        boxed = np.all((points >= self.lower) & (points <= self.upper), axis=1)
        values = np.where(boxed, self.log_prior(points), -np.inf)
        allowed = np.isfinite(values)
        if allowed.any():
            values[allowed] += self.log_likelihood(points[allowed])
        return np.where(np.isnan(values), -np.inf, values)


@dataclass(frozen=True)
class Outcome:
    """What a method found. It holds only arrays and plain values, so that it can be stored."""

    method: str
    samples: np.ndarray
    """Equally weighted draws (draws, parameters); from the covariance, for an optimiser."""
    best: np.ndarray
    converged: bool
    evaluations: int
    message: str = ""
    """Why it did not converge, and the remedy."""
    intervals: str = "posterior"
    """What the intervals are: "posterior", "covariance" or "chi2-cut"."""
    interval_bounds: np.ndarray | None = None
    """(2, parameters), when the intervals are not percentiles of `samples`."""
    ess: np.ndarray | None = None
    r_hat: np.ndarray | None = None
    log_evidence: tuple[float, float] | None = None
    """Value and error."""
    trace: np.ndarray | None = None
    """(steps, chains, parameters), thinned for plotting; generations and members for `genetic`."""
    trace_score: np.ndarray | None = None
    """(steps, chains): log posterior, or reduced χ² for `genetic`."""
    state: Mapping[str, np.ndarray] = field(default_factory=dict)
    """All that the method needs to continue."""
