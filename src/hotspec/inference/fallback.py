"""What `auto` turns to when importance sampling is not enough: MCMC with two kinds of move.

Independent proposals carry a chain across the posterior in one step. Differential evolution from
an archive (ter Braak & Vrugt 2008, Statistics and Computing 18, 435) reaches what they miss.
"""

import numpy as np

from hotspec.inference.chains import Kernel, Move, Walkers, metropolis_step
from hotspec.inference.proposal import Proposal
from hotspec.inference.transport import Transport

CHAINS = 32
INDEPENDENT_SHARE = 0.4


def fallback_kernel(transport: Transport, rng: np.random.Generator) -> Kernel:
    size, acceptance = len(transport.target.names), 0.25

    def make_move(archive: np.ndarray) -> Move:
        proposal, _ = Proposal.learn(archive, np.ones(len(archive)))

        def move(walkers: Walkers, step_size: float) -> tuple[Walkers, float]:
            count = len(walkers.latent)
            if rng.random() < INDEPENDENT_SHARE:
                proposed, log_density = proposal.draw(rng, count)
                log_hastings = proposal.log_density(walkers.latent) - log_density
                # Its acceptance rate says nothing about the step size.
                return metropolis_step(walkers, proposed, transport, rng, log_hastings)[
                    0
                ], acceptance
            first, second = rng.choice(archive, (2, count))
            # Some parameters at a time, at many scales, for a shape that varies with place.
            moved = rng.random((count, size)) < rng.choice([0.15, 0.4, 1.0], (count, 1))
            moved[np.arange(count), rng.integers(size, size=count)] = True
            scale = step_size * rng.lognormal(0, 0.5, count) * 1.68 / np.sqrt(moved.sum(axis=1))
            jumps = scale[:, None] * moved * (first - second)
            return metropolis_step(walkers, walkers.latent + jumps, transport, rng)

        return move

    return Kernel("auto", make_move, CHAINS, 100 + 15 * size, acceptance)
