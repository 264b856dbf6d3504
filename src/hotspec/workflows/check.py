"""Check an emulator against models that it has not seen."""

from collections.abc import Sequence

import numpy as np

from hotspec.emulators import Emulator, load_emulator
from hotspec.emulators.flux_errors import Comparison, Tally, Window
from hotspec.files import FilePath
from hotspec.grids.grid import Grid
from hotspec.lines import Range
from hotspec.results.check import Check, Profile

_PROFILED_LINES = 6
_USUAL_LINES = ("HGAMMA", "HEI4471", "SIIII4552")


def check(
    grid: FilePath,
    *,
    emulator: FilePath | Emulator | None = None,
    lines: Sequence[str | Range] = (),
) -> Check:
    """The flux errors of an emulator on every model of `grid`, overall and line by line.

    `lines` are names or ranges; by default they are the grid's segments, or the catalogue's lines
    if it has one whole spectrum.
    """
    loaded = load_emulator(emulator)
    with Grid(grid) as opened:
        comparison = Comparison(opened, loaded)
        windows = comparison.windows([lines] if isinstance(lines, str) else lines)
        segments, tallies = comparison.measure(windows)
        measured = list(zip(windows, tallies, strict=True))
        if not lines and len(measured) > _PROFILED_LINES:
            worst = max(measured, key=lambda pair: pair[1].by_pixel[0].mean())
            measured = [pair for pair in measured if pair[0].name in _USUAL_LINES or pair is worst]
        return Check(
            grid=opened.path.name,
            emulator=loaded.source,
            rows=comparison.rows,
            labels=dict(zip(loaded.domain.names, comparison.labels.T, strict=True)),
            segments=segments,
            windows={window.name: tally for window, tally in zip(windows, tallies, strict=True)},
            profiles=[
                profile
                for window, tally in measured[:_PROFILED_LINES]
                for profile in _profiles(comparison, window, tally)
            ],
            eigenvalues=[tile.eigenvalues for tile in loaded.tiles],
            warnings=comparison.remarks(),
        )


def _profiles(comparison: Comparison, window: Window, tally: Tally) -> list[Profile]:
    order = np.argsort(tally.by_model[0])
    found = []
    for rank, index in (
        ("best", order[0]),
        ("median", order[len(order) // 2]),
        ("worst", order[-1]),
    ):
        true, emulated, sigma = comparison.spectra(window.stretch, slice(index, index + 1))
        own = 0, window.pixels
        stated = None if sigma is None else sigma[own]
        row = int(comparison.rows[index])
        found.append(
            Profile(window.name, rank, row, tally.wavelength, true[own], emulated[own], stated)
        )
    return found
