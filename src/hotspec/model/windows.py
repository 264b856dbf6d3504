"""Which lines are fitted, and the windows that hold them, with no pixel in two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hotspec.broadening import to_velocity, to_wavelength
from hotspec.lines import CATALOGUE, Line, Range, find_line
from hotspec.model.lattice import Lattice

WIND_LINES = ("HALPHA", "HEII4685")
"""Checked but not fitted, when the emulator has no wind."""

_NOT_DEFAULT = frozenset({
    # Their Stark broadening is known only roughly, and MAUI leaves them out too.
    "HEI4009", "HEI4120", "HEI4143", "HEI4437",
    # Pumped by far-ultraviolet lines, so they depend on wind and blanketing more than on the star.
    "CIII4649", "CIII5695", "NIII4634", "NIII4640", "NIV4057",
})  # fmt: skip
_WIDEST = 5000.0  # km/s; one continuum and one model error should not serve a wider window


@dataclass(frozen=True)
class Window:
    """A range of c ln λ in the star's frame."""

    lower: float
    upper: float
    lines: tuple[Line, ...]

    @property
    def name(self) -> str:
        names = [line.name for line in sorted(self.lines, key=lambda ln: ln.lower - ln.upper)]
        return " + ".join(names[:3]) + (f" + {len(names) - 3} more" if len(names) > 3 else "")


def resolve_line(spec: str | Range, lattice: Lattice) -> Line:
    """The line a user means. A grid's own line spans its profile, and is widened like any other."""
    segments = {
        name: lattice.profiles.get(name, (axis[0], axis[-1]))
        for name, axis in lattice.emulator.segments.items()
    }
    line = find_line(spec, segments)
    return replace(line, exact=False) if line.name in lattice.profiles else line


def default_lines(lattice: Lattice) -> list[Line]:
    """Each line of a per-line grid, and the catalogue's diagnostics within wider segments."""
    emulator = lattice.emulator
    left_out = _NOT_DEFAULT | set(WIND_LINES if emulator.notes.wind_free else ())
    lines: list[Line] = []
    for name, axis in emulator.segments.items():
        listed = [
            line
            for line in CATALOGUE.values()
            if axis[0] < line.centre < axis[-1] and line.name not in left_out
        ]
        lines += (
            listed if listed and name not in lattice.profiles else [resolve_line(name, lattice)]
        )
    return list(dict.fromkeys(lines))


def trusted(lines: Sequence[Line], lattice: Lattice, labels: Mapping[str, float]) -> list[Line]:
    """Without the narrow lines that the emulator's notes call faulty at these labels."""
    faults = lattice.emulator.notes.untrusted_at(labels)
    lower, upper = np.reshape([(fault.lower, fault.upper) for fault in faults], (-1, 2)).T

    def spoilt(line: Line) -> bool:
        overlap = np.minimum(upper, line.upper) - np.maximum(lower, line.lower)
        return bool(np.any(overlap > (line.upper - line.lower) / 2))

    return [line for line in lines if not spoilt(line)]


def make_windows(
    lines: Sequence[Line], lattice: Lattice, *, margin: float, reach: float
) -> list[Window]:
    """Widen the lines by `margin`, join those that overlap, and keep to what the emulator covers.

    Pixels within `reach` of an edge beyond which the flux is not known are left out.
    """
    groups: list[list[tuple[float, float, Line]]] = []
    for lower, upper, line in sorted(((*_extent(ln, margin), ln) for ln in set(lines)), key=_order):
        if groups and lower < max(end for _, end, _ in groups[-1]):
            groups[-1].append((lower, upper, line))
        else:
            groups.append([(lower, upper, line)])
    windows = []
    for group in groups:
        for span in lattice.spans:
            lower = max(group[0][0], span.lower + (reach if span.open_below else -reach))
            upper = max(end for _, end, _ in group)
            upper = min(upper, span.upper + (-reach if span.open_above else reach))
            ends = to_wavelength([max(lower, span.lower), min(upper, span.upper)])
            held = tuple(ln for *_, ln in group if ln.upper > ends[0] and ln.lower < ends[1])
            if lower < upper and held:
                windows += _split(Window(lower, upper, held), max(_WIDEST, 6 * margin))
    return _without_overlap(windows)


def _extent(line: Line, margin: float) -> tuple[float, float]:
    lower, upper = to_velocity([line.lower, line.upper])
    half = (upper - lower) / 2
    widening = 0.0 if line.exact else float(np.hypot(half, margin) - half + min(half, margin) / 2)
    return lower - widening, upper + widening


def _order(entry: tuple[float, float, Line]) -> tuple[float, float, str]:
    return entry[0], entry[1], entry[2].name


def _split(window: Window, widest: float) -> list[Window]:
    """Cut a long window where it is farthest from any line's core, near its middle."""
    width = window.upper - window.lower
    if width <= widest:
        return [window]
    tried = window.lower + width * np.linspace(0.25, 0.75, 101)
    named = (line for line in (*CATALOGUE.values(), *window.lines) if not line.exact)
    lower, upper = to_velocity([(line.lower, line.upper) for line in named]).T[..., None]
    clearance = np.maximum(lower - tried, tried - upper).min(axis=0)
    cut = float(tried[np.argmax(np.minimum(clearance, width) - 0.05 * np.abs(tried - tried[50]))])
    at = to_wavelength(cut)
    below = tuple(line for line in window.lines if line.lower < at)
    above = tuple(line for line in window.lines if line.upper > at)
    halves = Window(window.lower, cut, below), Window(cut, window.upper, above)
    return [part for half in halves if half.lines for part in _split(half, widest)]


def _without_overlap(windows: list[Window]) -> list[Window]:
    """Windows that spill past the edges of neighbouring segments meet half way."""
    for index, (left, right) in enumerate(pairwise(list(windows))):
        if left.upper > right.lower:
            middle = (left.upper + right.lower) / 2
            windows[index] = replace(windows[index], upper=middle)
            windows[index + 1] = replace(right, lower=middle)
    return windows
