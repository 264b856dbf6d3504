"""The forward model: parameters to observed pixels, batched and differentiable.

It is written against the array interface. JAX compiles it for sampling; NumPy runs it as it
is for the few models that finding the mode takes, which would not repay a compilation.
"""

from collections.abc import Callable, Sequence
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
    places: Star
    coefficients: Callable[[Array], Array]
    panels: tuple[Panels, ...]
    """One for each exposure."""
    slots: Array
    """For each pixel, its row among the outputs of all the panels."""


class Forward(NamedTuple):
    """Everything that `predict` needs, as arrays."""

    stars: tuple[StarModel, ...]
    limb_darkening: Array
    light_ratio: Array | None = None
    """For a binary: the place of the light ratio among the parameters..."""
    tilt: Array | None = None
    """...and its (pixels, 1) change with wavelength."""

    def select(self, rows: np.ndarray) -> "Forward":
        """The same model with its output pixels in another order."""
        stars = tuple(star._replace(slots=star.slots[rows]) for star in self.stars)
        return self._replace(stars=stars, tilt=None if self.tilt is None else self.tilt[rows])


def build_star(
    lattice: Lattice, places: Star, exposures: Sequence[Pixels], reaches: Sequence[Reach]
) -> tuple[StarModel, list[int]]:
    """One star's model on the pixels of every exposure in turn, and the tiles that it draws on."""
    layouts = [Layout(lattice, *pair) for pair in zip(exposures, reaches, strict=True)]
    tiles = sorted({tile for layout in layouts for tiles in layout.tiles for tile in tiles}) or [0]
    offsets = dict(zip(tiles, np.cumsum([0, *lattice.sizes[tiles]]).tolist(), strict=False))
    firsts = np.cumsum([0, *(layout.count * layout.height for layout in layouts)])
    slots = [layout.slots + first for layout, first in zip(layouts, firsts, strict=False)]
    panels = tuple(layout.build(offsets) for layout in layouts)
    function = jax.device_put(lattice.emulator.coefficient_function(tiles))
    return StarModel(places, function, panels, np.concatenate(slots).astype(np.int32)), tiles


def _panel_depth(panels: Panels, coefficients: Array, transfer: Array, rv: Array) -> Array:
    """Line depth as (panels × pixels, batch). The batch is last, so gathers copy whole rows."""
    xp = coefficients.__array_namespace__()
    series = panels.basis @ coefficients[panels.index] + panels.mean
    half = len(panels.frequency)
    even, odd = series[:, :half], series[:, half:]
    phase = 2 * np.pi * panels.frequency * (doppler_shift(rv) - panels.shift)
    cos, sin = transfer * xp.cos(phase), transfer * xp.sin(phase)
    moved = xp.concat([even * cos - odd * sin, even * sin + odd * cos], axis=1)
    return (panels.sampling @ moved).reshape(-1, len(rv))


def star_depths(forward: Forward, values: Array, coefficients: Sequence[Array]) -> list[Array]:
    """Each star's part of 1 − flux, as (pixels, batch), given its (batch, terms) coefficients."""
    xp = values.__array_namespace__()
    depths = []
    for star, terms in zip(forward.stars, coefficients, strict=True):
        widths = values[:, star.places.vsini], values[:, star.places.vmacro]
        parts = [
            _panel_depth(
                panels,
                terms.T,
                stellar_transfer(panels.frequency, *widths, forward.limb_darkening),
                values[:, star.places.rv[exposure]],
            )
            for exposure, panels in enumerate(star.panels)
        ]
        depths.append(xp.concat(parts)[star.slots])
    if forward.light_ratio is None:
        return depths
    ratio = forward.tilt * values[:, forward.light_ratio]
    return [depths[0] / (1 + ratio), depths[1] * ratio / (1 + ratio)]


def predict(forward: Forward, values: Array) -> Array:
    """Normalised flux (pixels, batch) for (batch, parameters), in JAX."""
    coefficients = [star.coefficients(values[:, star.places.labels]) for star in forward.stars]
    return 1 - sum(star_depths(forward, values, coefficients))


@jax.jit
def _call(function: Callable[[Array], Array], points: Array) -> Array:
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise round to 10 bits
        return function(points)


def in_batches(function: Callable[[Array], Array], points: np.ndarray, size: int) -> np.ndarray:
    """Run a `jax.tree_util.Partial` on any number of points, compiled for one batch size."""
    padded = np.pad(points.astype(np.float32), [(0, -len(points) % size), (0, 0)], mode="edge")
    pending = [_call(function, batch) for batch in padded.reshape(-1, size, points.shape[1])]
    return np.concatenate(pending)[: len(points)]


def coefficients_at(forward: Forward, values: np.ndarray) -> list[np.ndarray]:
    """Each star's (batch, terms) coefficients, in NumPy."""
    return [
        in_batches(star.coefficients, values[:, star.places.labels], _SMALL_BATCH)
        for star in forward.stars
    ]
