"""The default method: adaptive importance sampling that checks itself, and falls back on MCMC.

Each round draws from a proposal learnt from the earlier rounds, and every point is weighted by the
mixture of all the proposals (Cornuet et al. 2012, Scandinavian Journal of Statistics 39, 798). A
proposal looks too good at the points that it was fitted to, which would narrow the intervals, so
its density there is taken as if each had been left out.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hotspec.inference.chains import run_chains
from hotspec.inference.diagnostics import not_converged
from hotspec.inference.fallback import fallback_kernel
from hotspec.inference.proposal import Proposal
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Transport, require_support
from hotspec.inference.weights import (
    normalised,
    pareto_k,
    tempered,
    weighted_ess,
    weighted_outcome,
)
from hotspec.progress import progress_bar

BATCH = 128
MARGIN = 1.1  # for the error of the ESS itself, and the loss in resampling
LOWEST_EFFICIENCY = 0.01  # effective draws a model; MCMC does about as well
FEWEST_FOR_MCMC = 10_000  # models


class _Pool:
    """Every point drawn so far, and the proposal for the next round."""

    def __init__(self, transport: Transport) -> None:
        self._transport, size = transport, len(transport.target.names)
        self.latent = self.points = np.zeros((0, size))
        self.scores = self._density = self._log_mixture = np.zeros(0)
        self._rounds: list[tuple[Proposal, int]] = []

    @property
    def log_weights(self) -> np.ndarray:
        return self._density - self._log_mixture

    @property
    def state(self) -> dict[str, np.ndarray]:
        counts = np.array([count for _, count in self._rounds])
        return {"drawn": self.latent, "scores": self.scores, "counts": counts}

    def replay(self, state: Mapping[str, np.ndarray]) -> None:
        """The points decide the proposals, so those need not be stored."""
        ends = np.cumsum(state["counts"])[:-1]
        rounds = zip(np.split(state["drawn"], ends), np.split(state["scores"], ends), strict=True)
        for latent, scores in rounds:
            self._next_proposal(len(latent))
            self._add(latent, scores)

    def draw(self, rng: np.random.Generator, count: int) -> None:
        self._add(self._next_proposal(count).draw(rng, count)[0])
        require_support(self.scores)

    def _next_proposal(self, count: int) -> Proposal:
        drawn, size = self.latent.shape
        if drawn:
            weights = tempered(self.log_weights, max(40 + 4 * size, drawn / 50))
            proposal, optimism = Proposal.learn(self.latent, weights)
            share = np.log(count) + proposal.log_density(self.latent) - optimism
            self._log_mixture = np.logaddexp(self._log_mixture, share)
        else:
            proposal = Proposal.first(size)
        self._rounds.append((proposal, count))
        return proposal

    def _add(self, latent: np.ndarray, scores: np.ndarray | None = None) -> None:
        points, log_jacobian = self._transport.forward(latent)
        if scores is None:
            scores = self._transport.target.log_posterior(points)
        shares = [np.log(count) + each.log_density(latent) for each, count in self._rounds]
        self.latent, self.points = np.r_[self.latent, latent], np.r_[self.points, points]
        self.scores = np.r_[self.scores, scores]
        self._density = np.r_[self._density, scores + log_jacobian]
        self._log_mixture = np.r_[self._log_mixture, np.logaddexp.reduce(shares)]


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    max_evaluations: int | None = None,
) -> Outcome:
    transport, pilot = Transport(target), None
    budget = max_evaluations or 400 * max(min_ess, 400)
    if "history" not in state:
        pool = _Pool(transport)
        if state:
            pool.replay(state)
        budget += len(pool.scores)
        limit = min(budget, len(pool.scores) + max(min_ess, 200) / LOWEST_EFFICIENCY)
        outcome = _importance_sample(pool, rng, min_ess, limit)
        budget -= len(pool.scores)
        if outcome.converged or budget < FEWEST_FOR_MCMC:
            return outcome
        pilot, state = (pool.latent, pool.log_weights), {}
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
    pool: _Pool, rng: np.random.Generator, min_ess: int, limit: float
) -> Outcome:
    """Draw until the result is good enough, or the pool holds `limit` points."""
    goal = MARGIN * min_ess
    with progress_bar("Sampling", 1) as report:
        if not len(pool.scores):
            pool.draw(rng, 4 * BATCH)
        while True:
            drawn, log_weights = len(pool.scores), pool.log_weights
            ess = weighted_ess(pool.points, normalised(log_weights)).min()
            # The heavier the weights' tail, the less their ESS can be believed.
            shape = pareto_k(log_weights)
            reached = ess / (goal * (1 if shape < 0.5 else 2 if shape < 0.7 else 4))
            report(reached)
            if reached >= 1 or drawn >= limit:
                outcome = weighted_outcome(
                    "auto", pool.points, pool.scores, log_weights, rng, min_ess=min_ess
                )
                if reached >= 1 and outcome.converged:
                    return replace(outcome, state=pool.state)
                if drawn >= limit:
                    cause = f"the effective sample size is {ess:.0f}, with Pareto k {shape:.2f}"
                    return replace(
                        outcome, converged=False, message=not_converged(cause), state=pool.state
                    )
            needed = (1.05 * goal / max(ess, 1) - 1) * drawn
            count = np.clip(needed, max(2 * BATCH, drawn / 6), max(6 * BATCH, drawn / 3))
            pool.draw(rng, BATCH * int(np.ceil(min(count, limit - drawn) / BATCH)))
