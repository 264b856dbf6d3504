"""The default method: adaptive importance sampling that checks itself, and falls back on MCMC.

Each round draws from a proposal learnt from the earlier rounds (Cappé et al. 2008, Statistics and
Computing 18, 447). A point is weighted by the proposal that drew it, never by one fitted to it:
that would make its weight look better than it is, and the intervals too narrow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from hotspec.errors import HotspecError
from hotspec.inference.proposal import Proposal
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Transport, log_logistic
from hotspec.inference.weights import (
    MAX_PARETO_K,
    kish_ess,
    normalised,
    pareto_k,
    tempered,
    weighted_ess,
    weighted_outcome,
)
from hotspec.progress import progress_bar

BATCH = 128
MARGIN = 1.2  # for the error of the ESS itself, and the loss in resampling


@dataclass(frozen=True)
class _Pool:
    """Every point drawn so far."""

    points: np.ndarray
    scores: np.ndarray
    log_weights: np.ndarray
    rounds: np.ndarray

    def __add__(self, other: "_Pool") -> "_Pool":
        return _Pool(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def since(self, first_round: int) -> "_Pool":
        return _Pool(*(array[self.rounds >= first_round] for array in vars(self).values()))

    def useful(self) -> "_Pool":
        """Without the first rounds, if their poorer proposals would lower the ESS."""
        firsts = np.unique(self.rounds)
        sizes = [kish_ess(self.log_weights[self.rounds >= first]) for first in firsts]
        return self.since(firsts[np.argmax(sizes)])


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    max_evaluations: int | None = None,
) -> Outcome:
    transport, size = Transport(target), len(target.names)
    budget = 40_000
    with progress_bar("Sampling", MARGIN * min_ess) as report:
        if state:
            pool = _Pool(*(np.asarray(state[field.name]) for field in fields(_Pool)))
        else:
            latent = rng.logistic(size=(4 * BATCH, size))
            pool = _weigh(transport, latent, log_logistic(latent), 0)
        spent = 0
        while True:
            useful = pool.useful()
            ess = weighted_ess(useful.points, normalised(useful.log_weights)).min()
            report(ess)
            done = ess >= MARGIN * min_ess and pareto_k(useful.log_weights) < MAX_PARETO_K
            if done or spent >= budget:
                break
            proposal = _learn(transport, pool)
            needed = (1.05 * MARGIN * min_ess / ess - 1) * len(useful.points)
            count = BATCH * int(np.clip(needed, 4 * BATCH, max(6 * BATCH, spent / 3)) / BATCH)
            pool += _weigh(transport, *proposal.draw(rng, count), pool.rounds[-1] + 1)
            spent += count
    outcome = weighted_outcome(
        "auto", useful.points, useful.scores, useful.log_weights, rng, min_ess=min_ess
    )
    message = "" if done else "The sampler did not converge; try --method nested."
    return replace(outcome, converged=bool(done), message=message, state=vars(pool))


def _weigh(transport: Transport, latent: np.ndarray, log_density: np.ndarray, number: int) -> _Pool:
    points, scores, latent_scores = transport.evaluate(latent)
    if number == 0 and not np.isfinite(scores).any():
        raise HotspecError("The posterior is zero all around the best fit; check the priors.")
    return _Pool(points, scores, latent_scores - log_density, np.full(len(points), number))


def _learn(transport: Transport, pool: _Pool) -> Proposal:
    recent = pool.since(min(pool.useful().rounds[0], pool.rounds[-1] - 1))
    weights = tempered(
        recent.log_weights, max(40 + 4 * pool.points.shape[1], len(recent.points) / 50)
    )
    return Proposal.learn(transport.inverse(recent.points), weights)
