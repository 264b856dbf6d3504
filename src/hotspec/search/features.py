"""The feature vectors of the clustered search: each line resampled on equally spaced points."""

from collections.abc import Sequence

import numpy as np

from hotspec.broadening import doppler_shift, interpolation_matrix, to_velocity, to_wavelength
from hotspec.lines import Line, Range
from hotspec.model.rebin import Pixels
from hotspec.search.index import GridIndex
from hotspec.search.windows import Nuisance, pixels_around, segment_lines

POINTS = 161
ISOSCELES_LINES = {
    "HGAMMA": (4333.0, 4348.0),
    "HEI4471": (4463.0, 4479.0),
    "SIIII4552": (4545.0, 4560.0),
    "HBETA": (4852.0, 4870.0),
    "HALPHA": (6553.0, 6571.0),
    "HEI6678": (6670.0, 6685.0),
}
_NARROWEST = 7.5  # Å on each side of a catalogue line
_ONE_LINE = 300.0  # Å; a wider segment is not one profile, and 161 points would not describe it


def feature_lines(index: GridIndex, specs: Sequence[str | Range]) -> list[Line]:
    """The lines that `specs` name. By default the segments; in a long one, the usual six."""
    lines = []
    for line in segment_lines(index, specs):
        usual = [
            Line(name, lower, upper, exact=True)
            for name, (lower, upper) in ISOSCELES_LINES.items()
            if line.lower <= lower and upper <= line.upper
        ]
        lines += usual if usual and not specs and line.upper - line.lower > _ONE_LINE else [line]
    return lines


class Features:
    """Unbroadened line depths about the grid's mean, for its models or for a star."""

    def __init__(self, index: GridIndex, lines: Sequence[Line]) -> None:
        self._index, self._parts = index, []
        for line in sorted(lines, key=lambda line: line.centre):
            half = max((line.upper - line.lower) / 2, 0 if line.exact else _NARROWEST)
            for span in index.spans:
                ends = np.clip([line.centre - half, line.centre + half], *span.wavelength[[0, -1]])
                if ends[0] < ends[1]:
                    points = to_velocity(np.linspace(ends[0], ends[1], POINTS))
                    near = pixels_around(span, points[0], points[-1], 0)
                    terms = (
                        index.basis(span, near)
                        @ interpolation_matrix(span.velocity[near], points).T
                    )
                    self._parts.append((line.name, points, span.tiles_of(near), terms))
        self.tiles = [tiles for _, _, tiles, _ in self._parts]
        self.ranges = to_wavelength([points[[0, -1]] for _, points, _, _ in self._parts])

    def of_models(self, rows: np.ndarray) -> np.ndarray:
        parts = [self._index.coefficients(t, rows)[0] @ terms[1:] for *_, t, terms in self._parts]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def of_star(self, pixels: Pixels, nuisance: Nuisance) -> np.ndarray:
        """At rest and with its continuum at 1. Where it has no data, the mean stands in."""
        parts = []
        for name, points, _, terms in self._parts:
            at = points + doppler_shift(nuisance.rv + nuisance.shifts.get(name, 0.0))
            flux = np.interp(at, pixels.centre, pixels.flux, left=np.nan, right=np.nan)
            parts.append(np.nan_to_num(1 - flux / (1 + nuisance.offsets.get(name, 0.0)) - terms[0]))
        return np.concatenate(parts, dtype=np.float32)
