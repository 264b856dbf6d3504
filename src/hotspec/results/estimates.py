"""What is quoted for each quantity: its value, intervals and flag."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hotspec.inference.target import Outcome
from hotspec.results.intervals import ONE_SIGMA, Interval, Marginal, interval_flag
from hotspec.results.records import Parameter


@dataclass(frozen=True)
class Estimate:
    """One quantity. `lower` and `upper` are values, not distances from `value`."""

    value: float
    """The posterior's median, or an optimiser's best point."""
    lower: float
    upper: float
    flag: str
    """One of "measured", "upper-limit", "lower-limit", "unconstrained" and "fixed"."""
    unit: str = ""
    systematic: float | None = None
    limit: float | None = None
    """For a limit, the one-sided 95% bound, or the end of a χ² cut."""
    hdi68: Interval | None = None
    hdi95: Interval | None = None
    ess: float | None = None
    r_hat: float | None = None


def summarise(marginal: Marginal, flag: str, best: float | None = None) -> Estimate:
    """Percentiles and highest-density intervals, about the median or an optimiser's `best`."""
    floor, lower, median, upper, ceiling = marginal.quantiles([0.05, 0.16, 0.5, 0.84, 0.95])
    value = float(median if best is None else best)
    hdi68, hdi95 = marginal.highest_density(ONE_SIGMA, 0.95)
    limit = _limit(flag, (floor, ceiling))
    lower, upper = min(float(lower), value), max(float(upper), value)
    return Estimate(value, lower, upper, flag, limit=limit, hdi68=hdi68, hdi95=hdi95)


def estimate_cut(best: float, ends: Interval, flag: str) -> Estimate:
    """A χ² cut, which has no density and so no highest-density interval."""
    return Estimate(best, *ends, flag, limit=_limit(flag, ends))


def _limit(flag: str, ends: Interval) -> float | None:
    return {"lower-limit": float(ends[0]), "upper-limit": float(ends[1])}.get(flag)


def _finite(values: np.ndarray | None, column: int) -> float | None:
    return float(values[column]) if values is not None and math.isfinite(values[column]) else None


def estimate_free(parameter: Parameter, outcome: Outcome, column: int) -> Estimate:
    """The estimate of the parameter in one column of a method's outcome."""
    best = None if outcome.intervals == "posterior" else float(outcome.best[column])
    marginal = Marginal(outcome.samples[:, column], parameter.lower, parameter.upper)
    estimate = summarise(marginal, marginal.flag(), best)
    if outcome.interval_bounds is not None:
        lower, upper = outcome.interval_bounds[:, column].tolist()
        estimate = replace(estimate, lower=lower, upper=upper)
    if outcome.intervals == "chi2-cut":
        ends = estimate.lower, estimate.upper
        flag = interval_flag(ends, parameter.lower, parameter.upper)
        estimate = estimate_cut(estimate.value, ends, flag)
    return replace(
        estimate,
        unit=parameter.unit,
        systematic=parameter.systematic,
        ess=_finite(outcome.ess, column),
        r_hat=_finite(outcome.r_hat, column),
    )


def estimate_fixed(value: float, unit: str) -> Estimate:
    value = float(value)
    return Estimate(value, value, value, "fixed", unit, hdi68=(value, value), hdi95=(value, value))
