"""emcee (Foreman-Mackey et al. 2013, PASP 125, 306), with its stretch and its faster DE move."""

from collections.abc import Mapping

import emcee
import numpy as np

from hotspec.errors import HotspecError
from hotspec.inference.chains import Kernel, Walkers, run_chains
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Transport


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    walkers: int | None = None,
    steps: int | None = None,
    max_evaluations: int = 400_000,
) -> Outcome:
    transport, size = Transport(target), len(target.names)
    count = len(state["latent"]) if state else walkers or 32 * (1 + size // 8)
    if count < 2 * size:
        raise HotspecError(
            f"{count} walkers are too few for {size} parameters; give {2 * size} or more."
        )
    sampler = emcee.EnsembleSampler(
        count,
        size,
        lambda latent: transport.evaluate(latent)[2],
        moves=[(emcee.moves.DEMove(sigma=0.3), 0.8), (emcee.moves.StretchMove(), 0.2)],
        vectorize=True,
    )
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    acceptance = 0.0  # emcee's moves have no step size, so it is reported as always on target

    def move(now: Walkers, _step_size: float) -> tuple[Walkers, float]:
        start = emcee.State(now.latent, log_prob=now.density)
        moved = sampler.run_mcmc(start, 1, store=False, skip_initial_state_check=True)
        return Walkers(moved.coords, moved.log_prob), acceptance

    kernel = Kernel("ensemble", lambda _archive: move, count, 100 + 25 * size, acceptance)
    return run_chains(
        kernel,
        transport,
        rng,
        min_ess=min_ess,
        state=state,
        steps=steps,
        max_evaluations=max_evaluations,
    )
