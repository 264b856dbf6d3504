"""What the local optimisers share: derivatives that survive rounding, and draws for error bars."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hotspec.inference.diagnostics import for_plotting, not_converged
from hotspec.inference.quadratic import Quadratic
from hotspec.inference.target import Batched, Outcome, Target
from hotspec.inference.transport import Transport
from hotspec.inference.weights import DRAWS, normalised, resample


def residual_jacobian(quadratic: Quadratic, residuals: Batched, offsets: np.ndarray) -> np.ndarray:
    """(residuals, parameters), by central differences a fraction of a sigma wide, in one batch."""
    steps = np.diag(0.3 / np.sqrt(np.diag(quadratic.precision) + 1000))
    moved = np.clip(offsets + np.vstack([steps, -steps]), quadratic.lower, quadratic.upper)
    above, below = np.split(residuals(quadratic.to_points(moved)).astype(float), 2)
    return (above - below).T / np.diag(np.subtract(*np.split(moved, 2)))


def first_point(target: Target, state: Mapping[str, np.ndarray]) -> np.ndarray:
    return state["best"] if state else target.start


def optimum_outcome(
    method: str, target: Target, path: np.ndarray, rng: np.random.Generator, *, converged: bool
) -> Outcome:
    """The best point of a path, and draws from the Gaussian there, cut to the prior."""
    path = np.vstack([for_plotting(path[:-1]), path[-1]])
    scores = target.log_posterior(path)
    best = path[np.argmax(scores)]
    quadratic = Quadratic.of(target)
    centred = replace(target, start=best)
    if target.residuals is not None:
        jacobian = residual_jacobian(quadratic, target.residuals, quadratic.to_offsets(best))
        jacobian /= quadratic.width
        slope = -jacobian.T @ target.residuals(best[None])[0]
        centred = replace(centred, precision=jacobian.T @ jacobian, slope=slope)
    gaussian = replace(
        centred,
        log_likelihood=Quadratic.of(centred).log_density,
        log_prior=lambda points: np.where(np.isfinite(target.log_prior(points)), 0.0, -np.inf),
    )
    transport = Transport(gaussian)
    latent, log_weights = transport.pilot(rng, 5 * DRAWS)
    chosen = rng.permutation(resample(normalised(log_weights), DRAWS, rng))
    return Outcome(
        method=method,
        samples=transport.forward(latent[chosen])[0],
        best=best,
        converged=converged,
        evaluations=0,
        message="" if converged else not_converged("the optimiser spent its max_evaluations"),
        intervals="covariance",
        trace=path[:, None],
        trace_score=scores[:, None],
        state={"best": best},
    )
