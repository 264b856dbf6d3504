"""Posteriors whose answers are known, and the harness that every sampler passes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from hotspec.inference import Target


@dataclass(frozen=True)
class Known:
    """A target, with weighted points that stand for its exact posterior."""

    target: Target
    points: np.ndarray
    weights: np.ndarray
    log_evidence: float

    def cdf(self, index, values):
        order = np.argsort(self.points[:, index])
        nodes, place = np.unique(self.points[order, index], return_inverse=True)
        masses = np.bincount(place, self.weights[order])
        edges = np.r_[
            self.target.lower[index], (nodes[1:] + nodes[:-1]) / 2, self.target.upper[index]
        ]
        return np.interp(values, edges, np.r_[0, np.cumsum(masses)])

    @property
    def mean(self):
        return self.weights @ self.points

    @property
    def sd(self):
        return np.sqrt(self.weights @ (self.points - self.mean) ** 2)


def make_target(residuals, lower, upper, start, *, squared=None, allowed=None):
    """A target with a flat prior from residuals(points, xp), with its Gauss-Newton curvature."""
    lower, upper, start = (np.array(each, dtype=float) for each in (lower, upper, start))
    squared = np.zeros(len(start), bool) if squared is None else np.array(squared)
    log_volume = np.log(upper - lower).sum()

    def chi2(points, xp=np):
        return xp.sum(residuals(points, xp) ** 2, axis=1)

    def log_prior(points, xp=np):
        inside = xp.ones(len(points), bool) if allowed is None else allowed(points)
        return xp.where(inside, -log_volume, -np.inf)

    def traceable(points):
        xp = points.__array_namespace__()
        return log_prior(points, xp) - chi2(points, xp) / 2

    steps = 1e-7 * np.where(squared, upper**2 - lower**2, upper - lower)
    moved = np.where(squared, start**2, start) + np.diag(steps)
    at_start = residuals(start[None], np)[0]
    jacobian = (residuals(np.where(squared, np.abs(moved) ** 0.5, moved), np) - at_start).T / steps
    from jax.tree_util import Partial

    return Target(
        names=tuple(f"p{index}" for index in range(len(start))),
        lower=lower,
        upper=upper,
        # Rounded as float32 rounds a sum over thousands of pixels.
        log_likelihood=lambda points: (5e4 - chi2(points) / 2).astype("f4").astype(float) - 5e4,
        log_prior=log_prior,
        start=start,
        precision=jacobian.T @ jacobian,
        squared=squared,
        slope=-jacobian.T @ at_start,
        residuals=lambda points: residuals(points, np),
        traceable=Partial(traceable),
    )


def by_quadrature(target, nodes):
    axes = [
        low + (high - low) * (np.arange(nodes) + 0.5) / nodes
        for low, high in zip(target.lower, target.upper, strict=True)
    ]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    scores = target.log_posterior(points)
    cell = np.log((target.upper - target.lower) / nodes).sum()
    total = logsumexp(scores)
    kept = scores > scores.max() - 25
    return Known(target, points[kept], np.exp(scores - total)[kept], total + cell)


def correlated(size=4):
    """A Gaussian with correlations of 0.9 and scales from 0.01 to 300, well inside its box."""
    index = np.arange(size)
    sd = np.geomspace(300, 0.01, size)
    root = np.linalg.cholesky(0.9 ** np.abs(index[:, None] - index) * np.outer(sd, sd))
    mean, whiten = 70 * sd, np.linalg.inv(root).T
    target = make_target(lambda x, xp: (x - mean) @ whiten, mean - 15 * sd, mean + 40 * sd, mean)
    points = mean + np.random.default_rng(0).normal(size=(200_000, size)) @ root.T
    log_evidence = np.log(np.sqrt(2 * np.pi) * np.diag(root) / (55 * sd)).sum()
    return Known(target, points, np.full(len(points), 1 / len(points)), log_evidence)


def bounded():
    """A mode pressed against a bound, a flat direction, and a linear cut through the box."""

    def residuals(x, xp):
        return xp.stack([(x[:, 0] + 0.2) / 0.2, (x[:, 1] - 0.5 - x[:, 0]) / 0.1], axis=1)

    def allowed(x):
        return x[:, 2] >= x[:, 1] - 0.4

    target = make_target(residuals, [0, 0, 0], [1, 1, 1], [0, 0.5, 0.6], allowed=allowed)
    return by_quadrature(target, 100)


def banana():
    """Curved far beyond what the curvature at its mode says."""

    def residuals(x, xp):
        return xp.stack([x[:, 0], (x[:, 1] - 0.5 * x[:, 0] ** 2) / 0.5], axis=1)

    return by_quadrature(make_target(residuals, [-5, -3], [5, 14], [0, 0]), 500)


def ridge():
    """A quarter circle: two velocities of which only the sum of squares is well known."""

    def residuals(x, xp):
        total = x[:, 0] ** 2 + 1.5 * x[:, 1] ** 2
        return xp.stack([(total - 2500) / 150, (x[:, 1] ** 2 - 400) / 900], axis=1)

    start = [1900**0.5, 20]
    return by_quadrature(make_target(residuals, [0, 0], [90, 70], start, squared=[True] * 2), 600)


def plateau():
    """A line detected at 2.5 sigma: a peak in the abundance, and a long shelf below it."""

    def residuals(x, xp):
        return (10 ** (x - 8) - 1) / 0.4

    return by_quadrature(make_target(residuals, [5], [9], [8]), 4000)


KNOWN = {each.__name__: each for each in (correlated, bounded, banana, ridge, plateau)}


def assert_recovers(outcome, known, min_ess=400):
    """The draws put each quantile where it belongs, within four errors of the promised ESS."""
    assert outcome.converged, outcome.message
    assert outcome.ess.min() >= min_ess
    assert len(outcome.samples) >= 1000
    assert np.isfinite(known.target.log_posterior(outcome.samples)).all()
    levels = np.array([0.025, 0.16, 0.5, 0.84, 0.975])
    error = np.sqrt(levels * (1 - levels) / min_ess)
    for index, column in enumerate(outcome.samples.T):
        found = known.cdf(index, np.quantile(column, levels))
        assert np.all(np.abs(found - levels) < 4 * error), (index, found)
    exact = np.atleast_2d(np.cov(known.points.T, aweights=known.weights))
    difference = (np.cov(outcome.samples.T) - exact) / np.outer(known.sd, known.sd)
    assert np.abs(difference).max() < 0.35
