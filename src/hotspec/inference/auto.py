"""The default method: adaptive importance sampling that checks itself, and falls back on MCMC.

Each round draws from a proposal learnt from the earlier rounds (Cappé et al. 2008, Statistics and
Computing 18, 447). A point is weighted by the proposal that drew it, never by one fitted to it:
that would make its weight look better than it is, and the intervals too narrow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from hotspec.inference.chains import run_chains
from hotspec.inference.diagnostics import not_converged
from hotspec.inference.fallback import fallback_kernel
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
LOWEST_EFFICIENCY = 0.01  # effective draws a model; MCMC does about as well


@dataclass(frozen=True)
class _Pool:
    """Every point drawn so far."""

    latent: np.ndarray
    points: np.ndarray
    scores: np.ndarray
    log_weights: np.ndarray
    rounds: np.ndarray

    def __add__(self, other: "_Pool") -> "_Pool":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Pool(*map(np.concatenate, pairs))

    def since(self, first_round: int) -> "_Pool":
        return _Pool(*(array[self.rounds >= first_round] for array in vars(self).values()))

    def useful(self) -> "_Pool":
        """Without the first rounds, if their poorer proposals would lower the ESS."""
        firsts = np.arange(self.rounds[-1] + 1)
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
    transport, pilot = Transport(target), None
    budget = max_evaluations or 500 * max(min_ess, 400)
    if "history" not in state:
        limit = min(budget, int(max(min_ess, 200) / LOWEST_EFFICIENCY))
        pool, done = _importance_sample(transport, rng, min_ess, state, limit)
        useful = pool.useful()
        budget -= len(pool.rounds) - len(state.get("rounds", ()))
        if done or budget < 10_000:
            outcome = weighted_outcome(
                "auto", useful.points, useful.scores, useful.log_weights, rng, min_ess=min_ess
            )
            converged = done and outcome.converged
            message = (
                "" if converged else not_converged("importance sampling spent its max_evaluations")
            )
            return replace(outcome, converged=converged, message=message, state=vars(pool))
        pilot, state = (useful.latent, useful.log_weights), {}
    return run_chains(
        fallback_kernel(transport, rng),
        transport,
        rng,
        min_ess=min_ess,
        state=state,
        steps=None,
        max_evaluations=budget,
        pilot=pilot,
    )


def _importance_sample(
    transport: Transport,
    rng: np.random.Generator,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    limit: int,
) -> tuple[_Pool, bool]:
    goal, spent = MARGIN * min_ess, 0
    with progress_bar("Sampling", goal) as report:
        if state:
            pool = _Pool(*(state[field.name] for field in fields(_Pool)))
        else:
            spent = 4 * BATCH
            latent, log_weights = transport.pilot(rng, spent)
            points, log_jacobian = transport.forward(latent)
            scores = log_weights + log_logistic(latent) - log_jacobian
            pool = _Pool(latent, points, scores, log_weights, np.zeros(spent, int))
        while True:
            useful = pool.useful()
            ess = weighted_ess(useful.points, normalised(useful.log_weights)).min()
            report(ess)
            # Nearly equal weights with a few outliers can keep k high, yet do no harm.
            done = ess >= goal * (1 if pareto_k(useful.log_weights) < MAX_PARETO_K else 4)
            if done or spent >= limit:
                return pool, bool(done)
            recent = pool.since(min(useful.rounds[0], pool.rounds[-1] - 1))
            fewest = max(40 + 4 * pool.latent.shape[1], len(recent.rounds) / 50)
            proposal = Proposal.learn(recent.latent, tempered(recent.log_weights, fewest))
            needed = (1.05 * goal / max(ess, 1) - 1) * len(useful.rounds)
            count = BATCH * int(
                np.clip(needed, 4 * BATCH, max(6 * BATCH, len(pool.rounds) / 3)) / BATCH
            )
            latent, log_density = proposal.draw(rng, count)
            points, scores, density = transport.evaluate(latent)
            rounds = np.full(count, pool.rounds[-1] + 1)
            pool += _Pool(latent, points, scores, density - log_density, rounds)
            spent += count
