"""A user's own method: run it, and check what it returns."""

from collections.abc import Callable

import numpy as np

from hotspec.errors import HotspecError
from hotspec.inference.diagnostics import diagnose, for_plotting, shortfall
from hotspec.inference.target import Outcome, Target

CustomMethod = Callable[[Target, np.random.Generator], Outcome | np.ndarray]


def run_custom(
    method: CustomMethod, target: Target, rng: np.random.Generator, *, min_ess: int
) -> Outcome:
    """Plain draws are judged as one chain, or as several if (steps, chains, parameters)."""
    found, size = method(target, rng), len(target.names)
    draws = np.asarray(found.samples if isinstance(found, Outcome) else found, dtype=float)
    if draws.ndim not in (2, 3) or draws.shape[-1] != size or len(draws) < 8:
        raise HotspecError(
            f"Your method returned draws of shape {draws.shape}; "
            f"return at least 8, as (draws, {size})."
        )
    if not np.all((draws >= target.lower) & (draws <= target.upper)):
        raise HotspecError(
            "Your method returned draws that are NaN or outside the prior; "
            "keep them between target.lower and target.upper."
        )
    if isinstance(found, Outcome):
        return found
    chains, samples = draws.reshape(len(draws), -1, size), draws.reshape(-1, size)
    ess, r_hat = diagnose(chains)
    lacking = shortfall(ess, r_hat, chains.shape[1], min_ess)
    trace = for_plotting(chains)
    scores = target.log_posterior(trace.reshape(-1, size))
    return Outcome(
        method=getattr(method, "__name__", "custom"),
        samples=samples,
        best=trace.reshape(-1, size)[np.argmax(scores)],
        converged=not lacking,
        evaluations=0,
        message=lacking and f"Not converged: {lacking}. Return more draws from your method.",
        ess=ess,
        r_hat=r_hat,
        trace=trace,
        trace_score=scores.reshape(trace.shape[:2]),
    )
