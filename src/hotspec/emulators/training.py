"""From a grid to an emulator, by each of the recipes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hotspec.emulators.calibration import Trained, calibrated
from hotspec.emulators.compression import (
    cut_into_tiles,
    global_components,
    local_components,
    localising_rotation,
)
from hotspec.emulators.continuum import Continuum
from hotspec.emulators.emulator import Emulator
from hotspec.emulators.gp_training import maui_process, shared_kernel_process
from hotspec.emulators.notes import Notes
from hotspec.emulators.stages import Advance, portion
from hotspec.emulators.stretches import Stretch
from hotspec.emulators.validation import checked_spread
from hotspec.errors import HotspecError
from hotspec.grids.domain import Domain
from hotspec.grids.grid import Grid

MOST_GP_MODELS = 3000  # time grows as their cube
_MOST_DIRECT_TERMS = 6000  # kernels × models, beyond which a process would slow a fit down


class Job(NamedTuple):
    """What every recipe is given. `labels` are (models, labels), in the order of the domain."""

    domain: Domain
    labels: np.ndarray
    stretches: Sequence[Stretch]
    seed: int
    advance: Advance


def train_gp(job: Job, distil: bool | None) -> list[Trained]:
    """Local components and shared kernels. By default it is distilled if it would be slow."""
    _refuse_large(job)
    domain, labels, stretches, seed, advance = job
    spreads = [checked_spread(stretch) for stretch in stretches]
    tiles, parts = [], []
    for stretch, spread in zip(stretches, spreads, strict=True):
        for tile, values in local_components(stretch, cut_into_tiles(stretch.wavelength, spread)):
            rotation = localising_rotation(tile.basis)
            tiles.append(replace(tile, basis=rotation @ tile.basis))
            parts.append(values @ rotation.T)
    y, rng = np.hstack(parts), np.random.default_rng(seed)
    process, held = shared_kernel_process(domain, labels, y, rng, portion(advance, 0.02, 0.25))
    if distil is None:
        distil = len(process.kernels.noise) * len(labels) > _MOST_DIRECT_TERMS
    named = {stretch.name: stretch for stretch in stretches}
    if not distil:
        return [calibrated(named, tiles, process, held)]
    from hotspec.emulators.distillation import Lesson, distilled

    wavelengths = {name: stretch.wavelength for name, stretch in named.items()}
    lesson = Lesson(domain, wavelengths, tiles, process, labels, y, held.coefficients)
    return [calibrated(named, *distilled(lesson, rng, portion(advance, 0.25, 1)))]


def train_maui(job: Job, threshold: float) -> list[Trained]:
    """MAUI's recipe (Urbaneja 2026, sections 2.4 and 2.5), applied to each segment."""
    _refuse_large(job)
    for stretch in job.stretches:
        checked_spread(stretch)
    tiles, parts = zip(*(global_components(s, threshold) for s in job.stretches), strict=True)
    process = maui_process(job.domain, job.labels, np.hstack(parts), job.advance)
    return [Trained(tiles, process, None)]


def train_nn(job: Job, published: bool, steps: int | None, checkpoints: Path) -> list[Trained]:
    """A network for each line, resumed from the folder of `checkpoints` where that is possible."""
    from hotspec.emulators.checkpoint import Checkpoints
    from hotspec.emulators.nn_training import NetworkTrainer

    domain, labels, stretches, seed, advance = job
    spreads = [checked_spread(stretch) for stretch in stretches]
    trainer = NetworkTrainer(domain, labels, published, steps, seed, Checkpoints(checkpoints))
    parts: list[Trained] = []
    for index, (stretch, spread) in enumerate(zip(stretches, spreads, strict=True)):
        step = portion(advance, index / len(stretches), (index + 1) / len(stretches))
        parts += trainer.train(stretch, spread, step)
    return parts


def _refuse_large(job: Job) -> None:
    if len(job.labels) > MOST_GP_MODELS:
        raise HotspecError(
            f"{len(job.labels):,} models are too many for a Gaussian process (at most "
            f"{MOST_GP_MODELS:,}); use --kind nn."
        )


def assembled(grid: Grid, job: Job, parts: Sequence[Trained]) -> Emulator:
    """The emulator that trained `parts` make, described as the grid is."""
    return Emulator(
        domain=job.domain,
        segments={stretch.name: stretch.wavelength for stretch in job.stretches},
        tiles=tuple(tile for part in parts for tile in part.tiles),
        regressors=tuple(part.regressor for part in parts),
        units={name: grid.labels[name].unit for name in job.domain.names},
        resolving_power=grid.resolving_power,
        notes=Notes(provenance=grid.description),
        continuum_fit=Continuum.fit(grid),
    )
