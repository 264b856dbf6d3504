"""A grid's segments as spectra that share no wavelength, cut into tiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
from scipy import sparse

from hotspec.broadening import interpolation_matrix, to_velocity
from hotspec.emulators.overlap import Overlaps
from hotspec.grids.grid import Grid, Rows, Segment

_TILE_PIXELS = 1024


@dataclass(frozen=True, eq=False)
class Span:
    """One segment, or several that overlap, combined as an emulator combines them."""

    wavelength: np.ndarray
    segments: dict[str, Segment]
    blends: tuple[sparse.csr_array, ...]
    """For each of several segments, the matrix from its depth to its part of the span's."""
    first_tile: int

    @cached_property
    def velocity(self) -> np.ndarray:
        return to_velocity(self.wavelength)

    @cached_property
    def widths(self) -> np.ndarray:
        """Of the pixels, in km/s. Norms are integrals over velocity, however uneven the axis."""
        return np.gradient(self.velocity)

    @cached_property
    def tiles(self) -> dict[int, slice]:
        """The pixels of each tile, by its number in the whole grid."""
        count = -(-len(self.wavelength) // _TILE_PIXELS)
        edges = np.linspace(0, len(self.wavelength), count + 1).astype(int).tolist()
        return {self.first_tile + i: slice(*ends) for i, ends in enumerate(pairwise(edges))}

    def tiles_of(self, pixels: slice) -> slice:
        held = [n for n, t in self.tiles.items() if t.start < pixels.stop and t.stop > pixels.start]
        return slice(held[0], held[-1] + 1)

    def depth(self, rows: Rows, pixels: slice = slice(None)) -> np.ndarray:
        """1 − flux in float64, read from the grid. An array of `rows` must ascend."""
        segments = list(self.segments.values())
        if not self.blends:
            return np.subtract(1, segments[0].flux(rows, pixels), dtype=float)
        parts = (
            np.subtract(1, segment.flux(rows), dtype=float) @ blend[pixels].T
            for segment, blend in zip(segments, self.blends, strict=True)
        )
        return reduce(np.add, parts)


def overlapping(grid: Grid) -> list[list[str]]:
    """The names of the segments, by wavelength, in groups that overlap."""
    groups: list[list[str]] = []
    end = 0.0
    for name, segment in sorted(grid.segments.items(), key=lambda item: item[1].wavelength[0]):
        if segment.wavelength[0] > end:
            groups.append([])
        groups[-1].append(name)
        end = max(end, segment.wavelength[-1])
    return groups


def make_spans(grid: Grid, mean_depths: Mapping[str, np.ndarray]) -> list[Span]:
    """The spans of a grid. `mean_depths` tell which overlapping segments hold the same lines."""
    spans: list[Span] = []
    for names in overlapping(grid):
        segments = {name: grid.segments[name] for name in names}
        wavelength = np.unique(np.concatenate([s.wavelength for s in segments.values()]))
        blends = _blends(segments, mean_depths, wavelength) if len(names) > 1 else ()
        spans.append(Span(wavelength, segments, tuple(blends), sum(len(s.tiles) for s in spans)))
    return spans


def _blends(
    segments: Mapping[str, Segment], mean_depths: Mapping[str, np.ndarray], wavelength: np.ndarray
) -> Sequence[sparse.csr_array]:
    overlaps = Overlaps({name: (s.wavelength, mean_depths[name]) for name, s in segments.items()})
    blends = []
    for name, segment in segments.items():
        inside = (wavelength >= segment.wavelength[0]) & (wavelength <= segment.wavelength[-1])
        share = np.zeros(len(wavelength))
        share[inside] = overlaps.share(name, wavelength[inside])
        blend = sparse.diags_array(share) @ interpolation_matrix(segment.wavelength, wavelength)
        blend.eliminate_zeros()  # so that a NaN spoils only the pixels that it is part of
        blends.append(blend)
    return blends
