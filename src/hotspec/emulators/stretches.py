"""The parts of a grid's spectra that are to be emulated, read a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hotspec.emulators.tiles import between
from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid, Segment
from hotspec.lines import Range, find_line

_BLOCK = 8_000_000  # fluxes read at a time
_ROOM = 1100 / 299_792  # beside a catalogue line: a shift and a rotation of 500 km/s, and a little


@dataclass(frozen=True)
class Stretch:
    """Consecutive pixels of a grid's segment, which become the emulator's segment `name`."""

    name: str
    segment: Segment
    pixels: slice

    @property
    def wavelength(self) -> np.ndarray:
        return self.segment.wavelength[self.pixels]

    def part(self, pixels: slice) -> Self:
        start = self.pixels.start
        return type(self)(self.name, self.segment, slice(start + pixels.start, start + pixels.stop))

    def depth(self, rows: np.ndarray) -> np.ndarray:
        """1 - flux of some models, which ascend. HDF5 is slow to pick scattered rows itself."""
        chosen, start = [], 0
        for block in self.depths():
            chosen.append(block[rows[(rows >= start) & (rows < start + len(block))] - start])
            start += len(block)
        return np.vstack(chosen)

    def depths(self) -> Iterator[np.ndarray]:
        """1 - flux of every model, a block of rows at a time."""
        rows = 64 * max(1, _BLOCK // (64 * len(self.wavelength)))
        for start in range(0, len(self.segment.group["flux"]), rows):
            try:
                yield 1 - self.segment.flux(slice(start, start + rows), self.pixels)
            except OSError as error:
                raise HotspecError(f"The grid is damaged ({error}); copy it again.") from None


def chosen_stretches(grid: Grid, lines: Sequence[str | Range] | None) -> list[Stretch]:
    """The grid's segments or, given `lines`, the segments, catalogue lines and ranges named."""
    whole = {n: Stretch(n, s, slice(0, len(s.wavelength))) for n, s in grid.segments.items()}
    ends = {name: (own.wavelength[0], own.wavelength[-1]) for name, own in whole.items()}
    chosen = {}
    for line in (find_line(spec, ends) for spec in lines or ()):
        if line.name in whole:
            chosen[line.name] = whole[line.name]
            continue
        room = 0 if line.exact else _ROOM * line.centre
        name = max(ends, key=lambda n: min(line.lower - ends[n][0], ends[n][1] - line.upper))
        own = between(whole[name].wavelength, line.lower, line.upper)
        if own.stop - own.start < 2:
            raise HotspecError(
                f"{grid.path} does not cover {line.name}; choose a line that it has."
            )
        pixels = between(whole[name].wavelength, line.lower - room, line.upper + room)
        label = line.name.replace(":", "-")  # a name with a colon would be read as a range
        chosen[label] = Stretch(label, grid.segments[name], pixels)
    return list((chosen or whole).values())
