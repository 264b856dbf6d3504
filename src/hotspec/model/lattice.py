"""An emulator's tiles on one evenly spaced velocity axis, and the ranges that they cover."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotspec.broadening import even_axis, interpolation_matrix, to_velocity
from hotspec.emulators import Emulator
from hotspec.lines import Range

_ONE_LINE = 300.0  # Å; a segment narrower than this is taken to be the profile of one line
_CONTINUUM = 0.01  # a profile has reached the continuum where no model is deeper than this


class Span(NamedTuple):
    """A covered range of c ln λ. Beyond an open end, nothing is known of the flux."""

    lower: float
    upper: float
    open_below: bool
    open_above: bool


class Lattice:
    """Holds each tile's mean and basis, times its share, at the points `origin + i * step`."""

    def __init__(self, emulator: Emulator) -> None:
        self.emulator = emulator
        self._axes = {name: to_velocity(axis) for name, axis in emulator.segments.items()}
        self._even: dict[int, tuple[int, np.ndarray]] = {}
        axes = [even_axis(axis) for axis in emulator.segments.values()]
        self.origin = min(axis[0] for axis, _ in axes)
        self.step = float(min(np.ptp(axis) / (len(axis) - 1) for axis, _ in axes))
        self._native = len(axes) == 1 and axes[0][1] is None
        self.sizes = np.array([len(tile.basis) for tile in emulator.tiles])
        self._firsts, self._stops = np.array([self._extent(i) for i in range(len(self.sizes))]).T

    def position(self, velocity: np.ndarray) -> np.ndarray:
        return (velocity - self.origin) / self.step

    def velocity(self, position: np.ndarray) -> np.ndarray:
        return self.origin + position * self.step

    def tiles_between(self, start: int, stop: int) -> list[int]:
        return np.flatnonzero((self._firsts < stop) & (self._stops > start)).tolist()

    def _extent(self, index: int) -> tuple[int, int]:
        tile = self.emulator.tiles[index]
        if self._native:
            return tile.pixels.start, tile.pixels.stop
        # Interpolation spreads a tile as far as its neighbours' nearest pixels.
        ends = self._axes[tile.segment][max(tile.pixels.start - 1, 0) : tile.pixels.stop + 1]
        return int(np.floor(self.position(ends[0]))), int(self.position(ends[-1])) + 1

    def tile(self, index: int) -> tuple[int, np.ndarray]:
        """The first lattice point of a tile, and its (1 + terms, points) mean and basis."""
        if index not in self._even:
            tile = self.emulator.tiles[index]
            rows = np.vstack([tile.mean, tile.basis])
            rows = rows * self.emulator.shares[tile.segment][tile.pixels]
            if not self._native:
                points = self.velocity(np.arange(self._firsts[index], self._stops[index]))
                weights = interpolation_matrix(self._axes[tile.segment], points)[:, tile.pixels]
                rows = (weights @ rows.T).T
            self._even[index] = int(self._firsts[index]), rows.astype(np.float32)
        return self._even[index]

    @cached_property
    def _deepest(self) -> dict[str, np.ndarray]:
        """For one-line segments, the largest departure from the continuum across the domain."""
        domain = self.emulator.domain
        labels = np.random.default_rng(0).uniform(
            domain.lower, domain.upper, (64, len(domain.names))
        )
        batch = dict(zip(domain.names, labels[domain.contains(labels)][:16].T, strict=True))
        return {
            name: np.abs(1 - self.emulator.predict(line=name, **batch)[1]).max(axis=0)
            for name, axis in self.emulator.segments.items()
            if np.ptp(axis) < _ONE_LINE
        }

    @cached_property
    def profiles(self) -> dict[str, Range]:
        """For one-line segments, the wavelengths between which the line is seen."""
        seen = {
            name: self.emulator.segments[name][depth >= 0.02 * depth.max()]
            for name, depth in self._deepest.items()
        }
        return {name: (float(axis[0]), float(axis[-1])) for name, axis in seen.items()}

    @cached_property
    def spans(self) -> list[Span]:
        """The covered ranges, with overlapping segments joined."""
        spans: list[Span] = []
        for name, axis in sorted(self._axes.items(), key=lambda item: item[1][0]):
            ends = self._deepest[name][[0, -1]] if name in self._deepest else np.ones(2)
            span = Span(axis[0], axis[-1], *(ends > _CONTINUUM))
            if not spans or span.lower > spans[-1].upper + 2 * self.step:
                spans.append(span)
            elif span.upper > spans[-1].upper:
                spans[-1] = spans[-1]._replace(upper=span.upper, open_above=span.open_above)
        return spans


_RECENT: dict[str, Lattice] = {}


def lattice_of(emulator: Emulator) -> Lattice:
    """The emulator's lattice; the last one is kept, since a survey asks for it with every star."""
    if emulator.fingerprint not in _RECENT:
        _RECENT.clear()
        _RECENT[emulator.fingerprint] = Lattice(emulator)
    return _RECENT[emulator.fingerprint]
