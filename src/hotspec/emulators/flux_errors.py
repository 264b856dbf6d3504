"""An emulator's flux errors on the models of a grid, measured a block of models at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hotspec.broadening import broaden, even_axis, instrument_sigma, interpolation_matrix
from hotspec.emulators.emulator import Emulator
from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid
from hotspec.lines import CATALOGUE, Line, Range, canonical_name, find_line
from hotspec.progress import progress_bar

VSINI = 30.0  # km/s, as in SpecFANN's tests

_BLOCK_VALUES = 2_000_000
_BLOCK_ROWS = 2048
_SPARE_PIXELS = 100  # on each side of a part, for interpolating and blurring


@dataclass(frozen=True)
class Stretch:
    """Pixels of a grid's segment that one of the emulator's segments covers."""

    name: str
    in_grid: str
    in_emulator: str
    pixels: slice
    wavelength: np.ndarray


class Window(NamedTuple):
    name: str
    stretch: Stretch
    pixels: slice
    """Within the stretch."""


class Tally:
    """Sums of errors: over pixels for each model, and over models for each pixel."""

    def __init__(self, models: int, wavelength: np.ndarray) -> None:
        self.wavelength = wavelength
        self.by_model = np.zeros((2, models))
        """Absolute errors, unbroadened and broadened."""
        self.by_pixel = np.zeros((2, len(wavelength)))
        self.squares = self.largest = 0.0
        self.within = self.with_sigma = 0

    def add(self, rows: slice, errors: np.ndarray, within: np.ndarray | None) -> None:
        """`errors` are absolute, as (2, models, pixels)."""
        self.by_model[:, rows] += errors.sum(axis=2)
        self.by_pixel += errors.sum(axis=1)
        self.squares += float(np.square(errors[0]).sum())
        self.largest = max(self.largest, float(errors[0].max()))
        if within is not None:
            self.within += int(np.count_nonzero(within))
            self.with_sigma += within.size


class Comparison:
    """A grid beside an emulator: the models and pixels that both have."""

    def __init__(self, grid: Grid, emulator: Emulator) -> None:
        self.grid, self.emulator = grid, emulator
        names = emulator.domain.names
        numeric = {name for name, one in grid.labels.items() if one.values.dtype.kind in "fiu"}
        if missing := [name for name in names if name not in numeric]:
            raise HotspecError(
                f"{grid.path} has no label {', '.join(missing)}, which the emulator needs; "
                "give the grid's own emulator with --emulator."
            )
        labels = grid.label_matrix(names)
        self.rows = np.flatnonzero(emulator.domain.contains(labels))
        self.labels = labels[self.rows]
        self.stretches = _stretches(grid, emulator)
        if not len(self.rows) or not self.stretches:
            what = "wavelength" if len(self.rows) else "model"
            raise HotspecError(
                f"No {what} of {grid.path} lies inside the emulator; "
                "give the grid's own emulator with --emulator."
            )

    def remarks(self) -> list[str]:
        """What was left out or changed to make the two comparable."""
        grid, emulator, found = self.grid, self.emulator, []
        if outside := len(grid) - len(self.rows):
            found.append(f"{outside} models lie outside the emulator's domain, and were left out.")
        if extra := [name for name in grid.domain.names if name not in emulator.domain.bounds]:
            found.append(f"The emulator has no label {', '.join(extra)}; it counts as error.")
        compared = {stretch.in_grid for stretch in self.stretches}
        if absent := [name for name in grid.segments if name not in compared]:
            found.append(f"The emulator does not have the segments {', '.join(absent)}.")
        if grid.resolving_power != emulator.resolving_power:
            found.append("The resolving powers differ; the sharper spectra were degraded.")
        if not all(map(self._shares_pixels, self.stretches)):
            found.append("The pixels differ; interpolating onto the grid's counts as error.")
        return found

    def windows(self, lines: Sequence[str | Range] = ()) -> list[Window]:
        """The lines named; or else each segment, or the catalogue's lines in a whole spectrum."""
        ends = {one.name: (one.wavelength[0], one.wavelength[-1]) for one in self.stretches}
        whole = len(ends) == 1 and canonical_name(self.stretches[0].name) not in CATALOGUE
        if lines or not whole:
            wanted = [find_line(spec, ends) for spec in lines or ends]
        else:
            wanted = list(CATALOGUE.values())
        found = {line.name: self._window(line) for line in wanted}
        if lines and (absent := [name for name, window in found.items() if window is None]):
            raise HotspecError(
                f"Grid and emulator share no pixel of {', '.join(absent)}; choose other --lines."
            )
        return [window for window in found.values() if window is not None]

    def _window(self, line: Line) -> Window | None:
        named = [stretch for stretch in self.stretches if stretch.name == line.name]
        choices = [
            Window(line.name, stretch, _between(stretch.wavelength, line.lower, line.upper))
            for stretch in named or self.stretches
        ]
        best = max(choices, key=lambda window: window.pixels.stop - window.pixels.start)
        return best if best.pixels.stop > best.pixels.start else None

    def _emulated_pixels(self, stretch: Stretch) -> tuple[str | Range, np.ndarray]:
        """What to ask the emulator for, and its wavelengths: of a whole spectrum, only a part."""
        own = self.emulator.segments[stretch.in_emulator]
        if len(self.emulator.segments) > 1:
            return stretch.in_emulator, own
        inside = _between(own, *stretch.wavelength[[0, -1]])
        own = own[max(inside.start - _SPARE_PIXELS, 0) : inside.stop + _SPARE_PIXELS]
        return (float(own[0]), float(own[-1])), own

    def _shares_pixels(self, stretch: Stretch) -> bool:
        _, own = self._emulated_pixels(stretch)
        nearest = own.take(own.searchsorted(stretch.wavelength * (1 - 1e-9)), mode="clip")
        return np.allclose(nearest, stretch.wavelength, rtol=1e-8, atol=0)

    def spectra(
        self, stretch: Stretch, models: slice | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """True flux, emulated flux and its stated error, for some of the models in `rows`."""
        rows, emulator, wavelength = self.rows[models], self.emulator, stretch.wavelength
        unbroken = rows[-1] - rows[0] == len(rows) - 1
        segment = self.grid.segments[stretch.in_grid]
        true = segment.flux(slice(rows[0], rows[-1] + 1) if unbroken else rows, stretch.pixels)
        if len(bad := rows[~np.isfinite(true).all(axis=1)]):
            raise HotspecError(
                f"Segment {stretch.in_grid} of {self.grid.path} is not finite in row "
                f"{', '.join(map(str, bad[:10]))}; compute again or remove such models."
            )
        labels = dict(zip(emulator.domain.names, self.labels[models].T, strict=True))
        line, own = self._emulated_pixels(stretch)
        _, flux = emulator.predict(line=line, **labels)
        try:
            sigma = emulator.predict_error(line=line, **labels)[1]
        except HotspecError:  # An imported emulator states none.
            sigma = None
        powers = self.grid.resolving_power, emulator.resolving_power
        if blur := float(instrument_sigma(powers[0] or np.inf, powers[1])):
            flux, sigma = broaden(own, flux, own, sigma=blur), None
        if blur := float(instrument_sigma(powers[1] or np.inf, powers[0])):
            true = broaden(wavelength, true, wavelength, sigma=blur)
        if not np.array_equal(own, wavelength):
            matrix = interpolation_matrix(own, wavelength)
            flux, sigma = (matrix @ flux.T).T, None if sigma is None else (matrix @ sigma.T).T
        return true, flux, sigma

    def measure(self, windows: Sequence[Window]) -> tuple[list[Tally], list[Tally]]:
        """A tally for each stretch, and one for each window."""
        count, done = len(self.rows), 0
        wholes = [Window(one.name, one, slice(None)) for one in self.stretches]
        tallies = [
            (one, Tally(count, one.stretch.wavelength[one.pixels])) for one in [*wholes, *windows]
        ]
        total = count * sum(len(stretch.wavelength) for stretch in self.stretches)
        with progress_bar("Comparing", total) as advance:
            for stretch in self.stretches:
                rotate = _rotation(stretch.wavelength, count)
                width = len(stretch.wavelength) + len(self._emulated_pixels(stretch)[1])
                step = int(np.clip(_BLOCK_VALUES // width, 1, _BLOCK_ROWS))
                for models in (slice(start, start + step) for start in range(0, count, step)):
                    true, flux, sigma = self.spectra(stretch, models)
                    # Broadening is linear, so only the difference needs it.
                    miss = flux - true
                    errors = np.abs([miss, rotate(miss)])
                    within = None if sigma is None else errors[0] <= sigma
                    for (_, own, pixels), tally in tallies:
                        if own is stretch:
                            inside = None if within is None else within[:, pixels]
                            tally.add(models, errors[..., pixels], inside)
                    advance(done := done + miss.size)
        found = [tally for _, tally in tallies]
        return found[: len(wholes)], found[len(wholes) :]


def _rotation(wavelength: np.ndarray, models: int) -> Callable[[np.ndarray], np.ndarray]:
    """Broadening by `VSINI`; as one matrix where that is less work than a transform a model."""
    # The transform's even axis can have far more points than the segment.
    step = max(_BLOCK_VALUES // (2 * len(even_axis(wavelength)[0])), 1)

    def rotate(rows: np.ndarray) -> np.ndarray:
        blocks = np.split(rows, range(step, len(rows), step))
        return np.vstack([broaden(wavelength, one, wavelength, vsini=VSINI) for one in blocks])

    if len(wavelength) > min(models, _BLOCK_ROWS):
        return rotate
    matrix = rotate(np.eye(len(wavelength)))
    return lambda rows: rows @ matrix


def _between(wavelength: np.ndarray, lower: float, upper: float) -> slice:
    return slice(*wavelength.searchsorted([lower * (1 - 1e-9), upper * (1 + 1e-9)]).tolist())


def _stretches(grid: Grid, emulator: Emulator) -> list[Stretch]:
    """Segments are paired by name; failing that, a whole spectrum is paired with every segment."""
    emulated = {canonical_name(name): name for name in emulator.segments}
    pairs = [
        (name, name, emulated[key])
        for name in grid.segments
        if (key := canonical_name(name)) in emulated
    ]
    if not pairs and 1 in (len(grid.segments), len(emulated)):
        pairs = [
            (first if len(emulated) == 1 else second, first, second)
            for first in grid.segments
            for second in emulator.segments
        ]
    found = []
    for name, in_grid, in_emulator in pairs:
        wavelength = grid.segments[in_grid].wavelength
        pixels = _between(wavelength, *emulator.segments[in_emulator][[0, -1]])
        if pixels.stop - pixels.start > 1:
            found.append(Stretch(name, in_grid, in_emulator, pixels, wavelength[pixels]))
    return sorted(found, key=lambda stretch: stretch.wavelength[0])
