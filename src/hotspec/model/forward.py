"""The forward model: parameters to observed pixels, batched and differentiable.

It is written against the array interface. JAX compiles it for sampling, in stages, so that a star
of a new shape recompiles little. NumPy runs it as it is for the few models that finding the mode
takes, which would not repay a compilation. The batch is the last axis, so gathers copy whole rows.
"""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np

from hotspec.broadening import Array, doppler_shift, stellar_transfer
from hotspec.model.lattice import Lattice
from hotspec.model.panels import Layout, Panels, Reach
from hotspec.model.parameters import Star
from hotspec.model.rebin import Pixels

_SMALL_BATCH = 16


class StarModel(NamedTuple):
    labels: Array
    motion: tuple[Array, ...]
    """For each exposure, the places of vsini, vmacro and rv among the parameters."""
    coefficients: Callable[[Array], Array]
    panels: tuple[Panels, ...]
    """One for each exposure."""


class Mixing(NamedTuple):
    """How the outputs of the panels make up the pixels."""

    exposure: Array
    """(pixels,)"""
    rows: Array
    """(stars, pixels): the row among the outputs of that star's panels in that exposure."""
    light_ratio: Array | None = None
    """For a binary: the place of the light ratio among the parameters..."""
    tilt: Array | None = None
    """...and its (pixels, 1) change with wavelength."""

    def select(self, pixels: np.ndarray) -> "Mixing":
        tilt = None if self.tilt is None else self.tilt[pixels]
        return Mixing(self.exposure[pixels], self.rows[:, pixels], self.light_ratio, tilt)


class Forward(NamedTuple):
    stars: tuple[StarModel, ...]
    mixing: Mixing
    limb_darkening: Array

    def for_jax(self) -> "Forward":
        """On the device, padded to one of a few shapes."""
        stars = [s._replace(panels=tuple(p.padded() for p in s.panels)) for s in self.stars]
        return jax.device_put(self._replace(stars=tuple(stars)))


def build_star(
    lattice: Lattice, places: Star, exposures: Sequence[Pixels], reaches: Sequence[Reach]
) -> tuple[StarModel, np.ndarray, list[int]]:
    """One star's model, its `Mixing.rows` for each exposure in turn, and the tiles it draws on."""
    layouts = [Layout(lattice, *pair) for pair in zip(exposures, reaches, strict=True)]
    tiles = sorted({tile for layout in layouts for tiles in layout.tiles for tile in tiles}) or [0]
    offsets = dict(zip(tiles, np.cumsum([0, *lattice.sizes[tiles]]).tolist(), strict=False))
    function = jax.device_put(lattice.emulator.coefficient_function(tiles))
    motion = tuple(np.array([places.vsini, places.vmacro, rv]) for rv in places.rv)
    panels = tuple(layout.build(offsets) for layout in layouts)
    model = StarModel(places.labels, motion, function, panels)
    return model, np.concatenate([layout.rows for layout in layouts]).astype(np.int32), tiles


def _compiled(function: Callable[..., Array]) -> Callable[..., Array]:
    def precise(*arguments: Array) -> Array:
        with jax.default_matmul_precision("highest"):  # a GPU would otherwise round to 10 bits
            return function(*arguments)

    return jax.jit(precise)


def stage(function: Callable[..., Array]) -> Callable[..., Array]:
    """Compile `function`, unless its last argument is a NumPy array."""
    compiled = _compiled(function)

    @functools.wraps(function)
    def call(*arguments: Array) -> Array:
        return (function if isinstance(arguments[-1], np.ndarray) else compiled)(*arguments)

    return call


@_compiled
def _coefficients(function: Callable[[Array], Array], places: Array, values: Array) -> Array:
    return function(values[:, places]).T


@stage
def _turn(frequency: Array, shift: Array, limb: Array, places: Array, values: Array) -> Array:
    """(2, 2, modes / 2, batch): the factors on each mode, and on its quarter-turned partner."""
    xp = values.__array_namespace__()
    vsini, vmacro, rv = values.T[places]
    transfer = stellar_transfer(frequency, vsini, vmacro, limb)
    phase = 2 * np.pi * frequency * (doppler_shift(rv) - shift)
    parts = xp.stack([transfer * xp.cos(phase), transfer * xp.sin(phase)]).reshape(2, -1)
    # As a product, since XLA would fuse anything else into every panel and compute it there again.
    signs = np.array([[1, 0], [1, 0], [0, -1], [0, 1]], np.float32)
    return (signs @ parts).reshape(2, 2, *phase.shape)


@stage
def _panel_depth(panels: Panels, coefficients: Array, turn: Array) -> Array:
    """Line depth as (panels × pixels, batch)."""
    series = panels.basis @ coefficients[panels.index] + panels.mean
    pairs = series.reshape(len(series), *turn.shape[1:])
    moved = pairs * turn[0] + pairs[:, ::-1] * turn[1]
    return (panels.sampling @ moved.reshape(series.shape)).reshape(-1, turn.shape[-1])


def panel_depths(
    forward: Forward, values: Array, coefficients: Sequence[Array] | None = None
) -> list[list[Array]]:
    """The outputs of every star's panels in every exposure, for (batch, parameters)."""
    outputs = []
    for star, terms in zip(
        forward.stars, coefficients or coefficients_at(forward, values), strict=True
    ):
        turns = (
            _turn(panels.frequency, panels.shift, forward.limb_darkening, places, values)
            for panels, places in zip(star.panels, star.motion, strict=True)
        )
        outputs.append([_panel_depth(p, terms, t) for p, t in zip(star.panels, turns, strict=True)])
    return outputs


def star_depths(mixing: Mixing, outputs: list[list[Array]], values: Array) -> list[Array]:
    """Each star's part of 1 − flux, as (pixels, batch)."""
    xp = values.__array_namespace__()
    depths = []
    for parts, rows in zip(outputs, mixing.rows, strict=True):
        firsts = xp.asarray(np.cumsum([0, *map(len, parts)], dtype=np.int32))
        joined = xp.concat(parts) if len(parts) > 1 else parts[0]
        depths.append(joined[firsts[mixing.exposure] + rows])
    if mixing.light_ratio is None:
        return depths
    ratio = mixing.tilt * values[:, mixing.light_ratio]
    return [depths[0] / (1 + ratio), depths[1] * ratio / (1 + ratio)]


@stage
def flux_of(mixing: Mixing, outputs: list[list[Array]], values: Array) -> Array:
    return 1 - sum(star_depths(mixing, outputs, values))


def predict(forward: Forward, values: Array) -> Array:
    """Normalised flux (pixels, batch) for float32 (batch, parameters)."""
    return flux_of(forward.mixing, panel_depths(forward, values), values)


def in_batches(function: Callable[[Array], Array], points: np.ndarray, size: int) -> np.ndarray:
    """Run a compiled function of one batch size on any number of points; the batch ends up last."""
    rows = np.minimum(np.arange(len(points) + -len(points) % size), len(points) - 1)
    batches = points.astype(np.float32)[rows].reshape(-1, size, points.shape[1])

    def finished(batch: np.ndarray) -> np.ndarray:
        return np.asarray(function(batch))

    results = [finished(batches[0])]  # alone, since it may compile
    if len(batches) > 1:
        # XLA gives some stages only one core, and a second batch can use the others meanwhile.
        with ThreadPoolExecutor(2) as threads:
            results += threads.map(finished, batches[1:])
    return np.concatenate(results, axis=-1)[..., : len(points)]


def coefficients_at(forward: Forward, values: Array) -> list[Array]:
    """Each star's (terms, batch) coefficients. The emulator always runs in JAX."""
    return [_star_coefficients(star, values) for star in forward.stars]


def _star_coefficients(star: StarModel, values: Array) -> Array:
    call = functools.partial(_coefficients, star.coefficients, star.labels)
    if not isinstance(values, np.ndarray):
        return call(values)
    # Scans repeat a few sets of labels at many velocities.
    labels = values[:, star.labels]
    is_new = np.r_[True, (labels[1:] != labels[:-1]).any(axis=1)]
    return in_batches(call, values[is_new], _SMALL_BATCH).take(np.cumsum(is_new) - 1, axis=1)
