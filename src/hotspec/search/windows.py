"""Which pixels of the star are compared with which part of the grid, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from hotspec.broadening import broaden, doppler_shift, kernel_reach, to_velocity, to_wavelength
from hotspec.errors import HotspecError
from hotspec.lines import Line, Range, find_line
from hotspec.model.rebin import Pixels
from hotspec.search.index import GridIndex
from hotspec.search.spans import Span

_FEWEST_PIXELS = 2
_WIDEST, _MOST_TILES = 10_000.0, 8  # km/s and tiles in a line that is left whole
_BATCH_VALUES = 2**14  # fluxes broadened at once; more would not stay in the processor's cache


@dataclass(frozen=True, kw_only=True)
class Nuisance:
    """All that separates a model from the star besides its labels. Velocities are in km/s."""

    rv: float = 0.0
    vsini: float = 0.0
    vmacro: float = 0.0
    shifts: Mapping[str, float] = field(default_factory=dict)
    """By line; added to `rv`."""
    offsets: Mapping[str, float] = field(default_factory=dict)
    """By line; the star's continuum lies at 1 + offset."""


@dataclass(frozen=True)
class Stretch:
    """A line, or a piece of a long range, in c ln λ at rest. It has one shift and one offset."""

    name: str
    line: Line
    span: Span
    lower: float
    upper: float


def segment_lines(index: GridIndex, specs: Sequence[str | Range] = ()) -> list[Line]:
    """The lines that `specs` name; by default, the grid's own segments."""
    ends = {n: (s.wavelength[0], s.wavelength[-1]) for n, s in index.grid.segments.items()}
    if not specs:
        return [Line(name, lower, upper, exact=True) for name, (lower, upper) in ends.items()]
    return list(dict.fromkeys(find_line(spec, ends) for spec in specs))


def make_stretches(index: GridIndex, lines: Sequence[Line]) -> list[Stretch]:
    """The parts of `lines` that the grid covers. Long ones are cut at the centres of tiles."""
    stretches: list[Stretch] = []
    for line in lines:
        pieces = []
        for span in index.spans:
            lower, upper = np.clip(to_velocity([line.lower, line.upper]), *span.velocity[[0, -1]])
            cuts = [span.velocity[(tile.start + tile.stop) // 2] for tile in span.tiles.values()]
            cuts = [cut for cut in cuts if lower < cut < upper]
            is_long = upper - lower > _WIDEST or len(cuts) > _MOST_TILES
            if lower < upper:
                edges = [lower, *(cuts if is_long else []), upper]
                pieces += [Stretch(line.name, line, span, *ends) for ends in pairwise(edges)]
        if not pieces:
            raise HotspecError(
                f"{index.grid.path} does not cover {line.name}; choose a line that it has."
            )
        stretches += pieces if len(pieces) == 1 else map(_named_by_range, pieces)
    return sorted(stretches, key=lambda stretch: stretch.lower + stretch.upper)


def _named_by_range(piece: Stretch) -> Stretch:
    lower, upper = to_wavelength([piece.lower, piece.upper])
    return replace(piece, name=f"{lower:.1f}:{upper:.1f}")


@dataclass(frozen=True, eq=False)
class Window:
    """The pixels of the star in one stretch, and the operator that takes a model to them."""

    stretch: Stretch
    data: Pixels
    model_pixels: slice
    sigma: float
    rv: float
    vsini: float
    vmacro: float
    continuum: float

    @property
    def span(self) -> Span:
        return self.stretch.span

    @property
    def tiles(self) -> slice:
        return self.span.tiles_of(self.model_pixels)

    @property
    def depth(self) -> np.ndarray:
        return 1 - self.data.flux / self.continuum

    @property
    def weight(self) -> np.ndarray:
        return self.continuum / self.data.error

    def under(self, nuisance: Nuisance) -> "Window":
        """The same pixels with other velocities and another continuum."""
        return replace(self, **_motion(self.stretch, nuisance))

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.observe(np.eye(self.model_pixels.stop - self.model_pixels.start))

    def observe(self, depth: np.ndarray) -> np.ndarray:
        """Depths (models, model pixels), broadened, shifted and averaged over the star's pixels."""
        if len(depth) > depth.shape[1]:
            return depth @ self._matrix
        wavelength = self.span.wavelength[self.model_pixels]
        edges = to_wavelength(self.data.lower), to_wavelength(self.data.upper)
        motion = {"rv": self.rv, "vsini": self.vsini, "vmacro": self.vmacro, "sigma": self.sigma}
        batches = np.array_split(depth, min(len(depth), -(-depth.size // _BATCH_VALUES)))
        return np.vstack([broaden(wavelength, batch, edges, **motion) for batch in batches])


def _motion(stretch: Stretch, nuisance: Nuisance) -> dict[str, Any]:
    return {
        "rv": nuisance.rv + nuisance.shifts.get(stretch.name, 0.0),
        "vsini": nuisance.vsini,
        "vmacro": nuisance.vmacro,
        "continuum": 1 + nuisance.offsets.get(stretch.name, 0.0),
    }


def make_windows(
    index: GridIndex, stretches: Sequence[Stretch], pixels: Pixels, nuisance: Nuisance
) -> list[Window]:
    """A window for each stretch that has data. No pixel is in two."""
    centre = pixels.centre
    owner, clearance = np.full(len(pixels), -1), np.full(len(pixels), -np.inf)
    drafts = []
    for number, stretch in enumerate(stretches):
        shift = doppler_shift(_motion(stretch, nuisance)["rv"])
        sigma = float(np.interp((stretch.lower + stretch.upper) / 2 + shift, centre, pixels.sigma))
        reach = kernel_reach(nuisance.vsini, nuisance.vmacro, sigma)
        widening = 0.0 if stretch.line.exact else reach
        lower, upper = stretch.lower - widening + shift, stretch.upper + widening + shift
        # Nothing is known beyond an end at which the profile has not reached the continuum.
        known = stretch.span.velocity[[0, -1]] + index.open_ends[stretch.span] * [reach, -reach]
        near = slice(*np.searchsorted(centre, [lower, upper]))
        inside = np.minimum(centre[near] - lower, upper - centre[near])
        won = inside > clearance[near]
        won &= (pixels.lower[near] >= known[0] + shift) & (pixels.upper[near] <= known[1] + shift)
        owner[near][won], clearance[near][won] = number, inside[won]
        drafts.append((near, shift, sigma, reach))
    windows = []
    for number, (stretch, (near, shift, sigma, reach)) in enumerate(
        zip(stretches, drafts, strict=True)
    ):
        data = pixels[near][owner[near] == number]
        if len(data) >= _FEWEST_PIXELS:
            ends = data.lower[0] - shift, data.upper[-1] - shift
            model_pixels = pixels_around(stretch.span, *ends, 1.5 * reach)
            windows.append(Window(stretch, data, model_pixels, sigma, **_motion(stretch, nuisance)))
    if not windows:
        raise HotspecError(
            f"No usable pixel of the spectrum lies within the lines of {index.grid.path}, clear of "
            "their edges; check the wavelengths, lines, masks and broadening."
        )
    return windows


def pixels_around(span: Span, lower: float, upper: float, margin: float) -> slice:
    """The span's pixels from `lower` to `upper`, with `margin` km/s and a few more on each side."""
    start, stop = np.searchsorted(span.velocity, [lower - margin, upper + margin]).tolist()
    return slice(max(start - 16, 0), min(stop + 16, len(span.velocity)))
