"""Importance nested sampling with nautilus (Lange 2023, MNRAS 525, 3181), and the evidence.

The posterior is repartitioned (Chen, Hobson, Das & Gelderblom 2019, Statistics and Computing 29,
835): nautilus draws from a density q, and sees posterior / q as its likelihood, which leaves both
the posterior and the evidence as they are. As in SuperNest (Petrosyan & Handley 2022,
arXiv:2212.01760), q mixes the whole box with a broad density around the mode, and one more
coordinate of the unit cube chooses between them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import nautilus
import numpy as np

from hotspec.inference.diagnostics import not_converged
from hotspec.inference.target import Outcome, Target
from hotspec.inference.transport import Transport
from hotspec.inference.weights import weighted_outcome
from hotspec.progress import progress_bar

BATCH = 256
# Exploration ends when the live points hold less of the evidence than this. The last shell is then
# sampled like any other, so going on adds only work.
LIVE_SHARE = 0.2
LATENT_SCALE = 2.0  # of Student's t with two degrees of freedom, whose tails reach the whole box


@dataclass(frozen=True)
class _Mixture:
    transport: Transport
    prior_share: float

    def points(self, cube: np.ndarray) -> np.ndarray:
        target, unit = self.transport.target, np.clip(cube[:, 1:], 1e-12, 1 - 1e-12)
        near, _ = self.transport.forward(
            LATENT_SCALE * (2 * unit - 1) / np.sqrt(2 * unit * (1 - unit))
        )
        anywhere = target.lower + unit * (target.upper - target.lower)
        return np.where(cube[:, :1] < self.prior_share, anywhere, near)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        target, latent = self.transport.target, self.transport.inverse(points)
        near = -np.sum(
            1.5 * np.log(2 + (latent / LATENT_SCALE) ** 2) + np.log(LATENT_SCALE), axis=1
        )
        near -= self.transport.forward(latent)[1]
        anywhere = -np.log(target.upper - target.lower).sum()
        with np.errstate(divide="ignore"):
            return np.logaddexp(
                anywhere + np.log(self.prior_share), near + np.log1p(-self.prior_share)
            )


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    live_points: int = 1000,
    prior_share: float = 0.5,
    max_evaluations: int = 300_000,
) -> Outcome:
    if state:
        live_points, prior_share = int(state["live_points"]), float(state["prior_share"])
    mixture = _Mixture(Transport(target), prior_share)
    with TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "nautilus.h5"
        if state:
            state["checkpoint"].tofile(checkpoint)
        sampler = nautilus.Sampler(
            mixture.points,
            lambda points: target.log_posterior(points) - mixture.log_density(points),
            n_dim=len(target.names) + 1,
            n_live=live_points,
            n_networks=0,  # training them takes longer than the models that they save
            n_batch=BATCH,
            vectorized=True,
            seed=rng.integers(2**32),
            filepath=checkpoint,
        )
        sampler.filepath = None  # or it would be written after every batch
        outcome = _sample(sampler, mixture, rng, min_ess, sampler.n_like + max_evaluations)
        sampler.write(checkpoint, overwrite=True)
        kept = {
            "checkpoint": np.fromfile(checkpoint, dtype=np.uint8),
            "live_points": np.array(live_points),
            "prior_share": np.array(prior_share),
        }
    return replace(outcome, state=kept)


def _sample(
    sampler: nautilus.Sampler, mixture: _Mixture, rng: np.random.Generator, min_ess: int, limit: int
) -> Outcome:
    goal = 2.0 * min_ess
    with progress_bar("Nested sampling", None):
        while True:
            finished = sampler.run(
                LIVE_SHARE, n_eff=goal, n_like_max=limit, discard_exploration=True
            )
            # Exploration's points are slightly biased, but all there is when the budget ends first.
            sampler.discard_exploration = bool(finished)
            points, log_weights, log_ratios = sampler.posterior()
            scores = log_ratios + mixture.log_density(points)
            outcome = weighted_outcome("nested", points, scores, log_weights, rng, min_ess=min_ess)
            if outcome.converged or not finished:
                break
            goal = 1.3 * sampler.n_eff
    return replace(
        outcome,
        converged=bool(finished),
        message="" if finished else not_converged("nested sampling spent its max_evaluations"),
        log_evidence=(float(sampler.log_z), float(sampler.n_eff**-0.5)),
    )
