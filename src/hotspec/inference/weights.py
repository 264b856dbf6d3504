"""Importance weights: their quality, and equally weighted draws from them."""

import numpy as np

from hotspec.inference.diagnostics import for_plotting, split_r_hat
from hotspec.inference.target import Outcome

DRAWS = 4000


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def kish_ess(log_weights: np.ndarray) -> float:
    if not np.isfinite(log_weights).any():
        return 0.0
    return float(1 / np.sum(normalised(log_weights) ** 2))


def tempered(log_weights: np.ndarray, ess: float) -> np.ndarray:
    """The weights, to the highest power up to one that leaves `ess` effective draws."""
    power = 1.0
    while power > 1e-9 and kish_ess(power * log_weights) < ess:
        power *= 0.85
    return normalised(power * log_weights)


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape of the weights' upper tail; above 0.5 their variance is infinite.

    Vehtari et al. (2024, JMLR 25, 72), with the estimator of Zhang & Stephens (2009).
    """
    count = int(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights))))
    top = np.sort(normalised(log_weights))[-count - 1 :]
    excess = top[1:] - top[0]
    quartile = excess[int(count / 4 + 0.5) - 1]
    if quartile <= 1e-12 * excess[-1]:
        return np.inf if excess[-1] > top[0] else 0.0
    nodes = 30 + int(np.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-np.outer(rates, excess)).mean(axis=1)
    rate = normalised(count * (np.log(-rates / shapes) - shapes - 1)) @ rates
    return float((count * np.log1p(-rate * excess).mean() + 5) / (count + 10))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic resampling: ascending indices, each about `count` × its weight times."""
    total = np.cumsum(weights)
    return np.searchsorted(total / total[-1], (np.arange(count) + rng.random()) / count, "right")


def weighted_ess(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each parameter, the lowest of Kish's ESS and those of its mean and its 5% tails."""
    ranked = weights[np.argsort(points.T, axis=1)]
    levels = np.cumsum(ranked, axis=1) - ranked / 2
    sizes = [np.full(points.shape[1], 1 / np.sum(weights**2))]
    for shares, values in ((weights, points.T), (ranked, levels < 0.05), (ranked, levels > 0.95)):
        squares = (values - np.sum(shares * values, axis=1, keepdims=True)) ** 2
        sizes.append(np.sum(shares * squares, 1) / (np.sum(shares**2 * squares, 1) + 1e-300))
    return np.min(sizes, axis=0)


def weighted_outcome(
    method: str,
    points: np.ndarray,
    scores: np.ndarray,
    log_weights: np.ndarray,
    rng: np.random.Generator,
    *,
    min_ess: int,
) -> Outcome:
    """Resample independent weighted points. The ESS is that of the draws, repeats allowed for."""
    order = rng.permutation(len(points))
    count = 4 * max(DRAWS // 4, 2 * int(min_ess))
    chosen = order[resample(normalised(log_weights[order]), count, rng)]
    ess = weighted_ess(points, np.bincount(chosen, minlength=len(points)) / len(chosen))
    # Four quarters of the points, which are independent, stand in for chains.
    quarters = chosen.reshape(4, -1).T
    shown = for_plotting(quarters)
    return Outcome(
        method=method,
        samples=points[rng.permutation(chosen)],
        best=points[np.argmax(scores)],
        converged=bool(ess.min() >= min_ess),
        evaluations=0,
        ess=ess,
        r_hat=split_r_hat(points[quarters]),
        trace=points[shown],
        trace_score=scores[shown],
    )
