"""The loop that every MCMC method shares: start, tune, draw until good enough, continue.

Chains move in the latent coordinates of a `Transport`, all in one batch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hotspec.inference.diagnostics import (
    chain_ess,
    diagnose,
    for_plotting,
    not_converged,
    shortfall,
)
from hotspec.inference.target import Outcome
from hotspec.inference.transport import Transport
from hotspec.inference.weights import DRAWS, resample, tempered
from hotspec.progress import progress_bar

ARCHIVE = 1000  # the most draws that a move is tuned on
FEWEST_DRAWS = 1000
WARM_UP_STAGES = (0.0, 0.1, 0.3, 0.6, 1.0)


@dataclass(frozen=True)
class Walkers:
    latent: np.ndarray
    density: np.ndarray
    """The log posterior density of `latent`."""


Move = Callable[[Walkers, float], tuple[Walkers, float]]
"""One step of every chain at a step size, giving the new positions and the acceptance rate."""


@dataclass(frozen=True)
class Kernel:
    method: str
    make_move: Callable[[np.ndarray], Move]
    """From an archive of latent draws that show the posterior's shape."""
    chains: int
    warm_up: int
    acceptance: float
    """The rate that the step size, at first one, is tuned to."""
    spent: Callable[[], int] | None = None
    """Evaluations so far, where a step takes more than one a chain."""


def run_chains(
    kernel: Kernel,
    transport: Transport,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    steps: int | None,
    max_evaluations: int,
    pilot: tuple[np.ndarray, np.ndarray] | None = None,
) -> Outcome:
    """Take exactly `steps` steps if given, or else as many as `min_ess` and R-hat need.

    The chains start from `pilot`, latent points with their log weights, or else from the transport.
    """
    taken = 0
    if state:
        archive, step_size = state["archive"], float(state["step_size"])
        walkers = Walkers(state["latent"], transport.evaluate(state["latent"])[2])
        history = _History(list(state["history"]), list(state["density"]), int(state["stride"]))
    else:
        taken = kernel.warm_up if steps is None else steps // 5
        taken = max(min(taken, max_evaluations // (2 * kernel.chains)), len(WARM_UP_STAGES))
        pilot = pilot or transport.pilot(rng, max(512, 8 * kernel.chains))
        walkers, archive, step_size = _warm_up(kernel, transport, rng, pilot, taken)
        history = _History([], [], 1)
    move, chains = kernel.make_move(archive), len(walkers.latent)
    most_rows = max(100, max(2 * DRAWS, 16 * min_ess) // chains)
    check_at = taken + history.stride * (max(20, -(-FEWEST_DRAWS // chains)) - len(history.latent))
    with progress_bar("Sampling", steps or min_ess) as report:
        while True:
            spent = kernel.spent() if kernel.spent else taken * chains
            ended = taken >= steps if steps else spent >= max_evaluations
            if (ended and len(history.latent) >= 8) or (not steps and taken >= check_at):
                points, scores = history.settled(transport)
                ess, r_hat = diagnose(points)
                lacking = shortfall(ess, r_hat, chains, min_ess)
                if ended or not lacking:
                    break
                report(min(ess.min(), 0.95 * min_ess))
                check_at = taken + max(20, len(history.latent) * history.stride // 6)
            walkers, _ = move(walkers, step_size)
            history.add(walkers, most_rows)
            taken += 1
            if steps:
                report(taken)
    draws = points.reshape(-1, points.shape[2])
    return Outcome(
        method=kernel.method,
        samples=draws,
        best=draws[np.argmax(scores)],
        converged=not lacking,
        evaluations=kernel.spent() if kernel.spent else 0,
        message=lacking and not_converged(lacking),
        ess=ess,
        r_hat=r_hat,
        trace=for_plotting(points),
        trace_score=for_plotting(scores),
        state={
            "latent": walkers.latent,
            "archive": archive,
            "step_size": np.array(step_size),
            "history": np.array(history.latent),
            "density": np.array(history.density),
            "stride": np.array(history.stride),
        },
    )


def metropolis_step(
    walkers: Walkers,
    proposed: np.ndarray,
    transport: Transport,
    rng: np.random.Generator,
    log_hastings: np.ndarray | float = 0.0,
) -> tuple[Walkers, float]:
    density = transport.evaluate(proposed)[2]
    accepted = density - walkers.density + log_hastings > -rng.exponential(size=len(density))
    latent = np.where(accepted[:, None], proposed, walkers.latent)
    return Walkers(latent, np.where(accepted, density, walkers.density)), float(accepted.mean())


def shrunk_covariance(archive: np.ndarray) -> np.ndarray:
    """With weaker correlations the fewer draws there are to show them."""
    count, size = archive.shape
    covariance, shrink = np.atleast_2d(np.cov(archive.T)), 10 * size / (count + 10 * size)
    return (1 - shrink) * covariance + shrink * np.diag(np.diag(covariance) + 1e-9)


def _warm_up(
    kernel: Kernel,
    transport: Transport,
    rng: np.random.Generator,
    pilot: tuple[np.ndarray, np.ndarray],
    steps: int,
) -> tuple[Walkers, np.ndarray, float]:
    """Tune the step size throughout, and renew the archive after each stage but the last."""
    latent, log_weights = pilot
    weights = tempered(log_weights, max(100, 2 * kernel.chains))
    archive = latent[resample(weights, ARCHIVE // 4, rng)]
    distinct = np.count_nonzero(weights) >= kernel.chains
    latent = rng.choice(latent, kernel.chains, replace=not distinct, p=weights)
    walkers, step_size = Walkers(latent, transport.evaluate(latent)[2]), 1.0
    ends = np.round(steps * np.array(WARM_UP_STAGES)).astype(int)
    with progress_bar("Warming up", steps) as report:
        for first, last in pairwise(ends):
            move, visited = kernel.make_move(archive), [archive[: ARCHIVE // 20]]
            for step in range(first, last):
                walkers, acceptance = move(walkers, step_size)
                step_size *= np.exp((acceptance - kernel.acceptance) / (step - first + 1) ** 0.6)
                visited.append(walkers.latent)
                report(step)
            if last < steps:
                archive = rng.permutation(np.concatenate(visited))[:ARCHIVE]
    return walkers, archive, step_size


@dataclass
class _History:
    """Every `stride`-th step; the stride doubles as needed to keep the memory bounded."""

    latent: list[np.ndarray]
    density: list[np.ndarray]
    stride: int
    skipped: int = 0

    def add(self, walkers: Walkers, most_rows: int) -> None:
        self.skipped = (self.skipped + 1) % self.stride
        if self.skipped == 0:
            self.latent.append(walkers.latent)
            self.density.append(walkers.density)
        if len(self.latent) > most_rows:
            self.latent, self.density = self.latent[::-2][::-1], self.density[::-2][::-1]
            self.stride *= 2

    def settled(self, transport: Transport) -> tuple[np.ndarray, np.ndarray]:
        """Points and their log posterior, without the first half if that is still drifting."""
        latent, density = np.array(self.latent), np.array(self.density)
        half = len(latent) // 2
        enough = half >= 8 and density[half:].size >= FEWEST_DRAWS
        if enough and chain_ess(latent[half:]).min() > chain_ess(latent).min():
            latent, density = latent[half:], density[half:]
        points, log_jacobian = transport.forward(latent.reshape(-1, latent.shape[2]))
        return points.reshape(latent.shape), density - log_jacobian.reshape(density.shape)
