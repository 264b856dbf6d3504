"""The No-U-Turn Sampler (Hoffman & Gelman 2014, JMLR 15, 1593), from BlackJAX."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np

from hotspec.errors import HotspecError
from hotspec.inference.chains import Kernel, Move, Walkers, run_chains, shrunk_covariance
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Map, Transport

MAX_DOUBLINGS = 6
MAX_DIVERGENT = 0.05  # of the steps; one that ends on a cut through the prior does not count


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    chains: int = 4,
    steps: int | None = None,
    max_evaluations: int = 60_000,
) -> Outcome:
    _require_gradients(target)
    transport, size = Transport(target), len(target.names)
    posterior = jax.device_put((transport.map, target.traceable))
    gradients: list[int] = []
    diverged: list[bool] = []

    def make_move(archive: np.ndarray) -> Move:
        covariance = shrunk_covariance(archive)
        diverged.clear()

        def move(walkers: Walkers, step_size: float) -> tuple[Walkers, float]:
            seeds = rng.integers(2**31, size=len(walkers.latent))
            # A chain in a tight corner stays there until a smaller step comes up.
            step = np.float32(step_size * size**-0.25 * rng.uniform(0.4, 1.2))
            moved = _transition(*posterior, seeds, walkers.latent, step, covariance)
            latent, density, acceptance, count, divergent = jax.device_get(moved)
            gradients.append(int(np.sum(count + 1)))
            diverged.extend(divergent)
            return Walkers(latent.astype(float), density.astype(float)), float(acceptance.mean())

        return move

    kernel = Kernel("nuts", make_move, chains, 80, 0.8, spent=lambda: sum(gradients))
    outcome = run_chains(
        kernel,
        transport,
        rng,
        min_ess=min_ess,
        state=state,
        steps=steps,
        max_evaluations=max_evaluations,
    )
    if sum(diverged) > MAX_DIVERGENT * len(diverged):
        message = (
            f"Not converged: {np.mean(diverged):.0%} of the steps diverged. Try --method auto."
        )
        return replace(outcome, converged=False, message=message)
    return outcome


def _require_gradients(target: Target) -> None:
    try:
        jax.eval_shape(lambda function, x: function(x), target.traceable, target.start[None])
    except TypeError as error:  # no function, or one that needs NumPy arrays
        raise HotspecError(
            "nuts needs gradients; write your prior or likelihood with jax.numpy, "
            "or use another method."
        ) from error


@jax.jit
@partial(jax.vmap, in_axes=(None, None, 0, 0, None, None))
def _transition(
    transport: Map, log_posterior: Any, seed: Any, latent: Any, step: Any, covariance: Any
) -> tuple[Any, ...]:
    def log_density(position: jax.Array) -> jax.Array:
        points, log_jacobian = transport.forward(position[None])
        return (log_posterior(points) + log_jacobian)[0]

    sampler = blackjax.nuts(log_density, step, covariance, max_num_doublings=MAX_DOUBLINGS)
    moved, info = sampler.step(jax.random.key(seed), sampler.init(latent))
    ends = info.trajectory_leftmost_state.logdensity + info.trajectory_rightmost_state.logdensity
    divergent = info.is_divergent & jnp.isfinite(ends)
    return (
        moved.position,
        moved.logdensity,
        info.acceptance_rate,
        info.num_integration_steps,
        divergent,
    )
