"""Random-walk Metropolis (Metropolis et al. 1953), the sampler of MAUI (Urbaneja 2026).

The Gaussian proposal is tuned in the warm-up and then frozen (Haario, Saksman & Tamminen 2001).
"""

from collections.abc import Mapping

import numpy as np

from hotspec.inference.chains import (
    Kernel,
    Move,
    Walkers,
    metropolis_step,
    run_chains,
    shrunk_covariance,
)
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Transport


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    chains: int = 32,
    steps: int | None = None,
    max_evaluations: int = 400_000,
) -> Outcome:
    transport, size = Transport(target), len(target.names)

    def make_move(archive: np.ndarray) -> Move:
        root = 2.38 / np.sqrt(size) * np.linalg.cholesky(shrunk_covariance(archive))

        def move(walkers: Walkers, step_size: float) -> tuple[Walkers, float]:
            jumps = step_size * rng.normal(size=walkers.latent.shape) @ root.T
            return metropolis_step(walkers, walkers.latent + jumps, transport, rng)

        return move

    # The best acceptance rate falls from 0.44 in one dimension to 0.234 in many.
    kernel = Kernel("metropolis", make_move, chains, 200 + 60 * size, 0.234 + 0.2 / size)
    return run_chains(
        kernel,
        transport,
        rng,
        min_ess=min_ess,
        state=state,
        steps=steps,
        max_evaluations=max_evaluations,
    )
