"""Figures of the data beside the model: each window, and the abundance from each line."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.lines import canonical_name, find_line
from hotspec.results import panels
from hotspec.results.panels import Axis, Panel
from hotspec.results.records import LineAbundance, LineFit
from hotspec.results.wording import quote

if TYPE_CHECKING:
    from hotspec.results.result import Result

_WIDE_WINDOW = 25.0  # Å


def line_panels(result: "Result", names: Sequence[str] | None = None) -> list[Panel]:
    """A panel for every window, or for those that hold the named lines."""
    lines = sorted(result.lines, key=lambda line: (line.exposure, line.wavelength[0]))
    if names is not None:
        wanted = [names] if isinstance(names, str) else names
        chosen = {index for name in wanted for index in _windows_with(name, lines)}
        lines = [lines[index] for index in sorted(chosen)]
    if not lines:
        raise HotspecError("There is no line to plot; name at least one that was fitted.")
    return [_line_panel(line, several=len(result.exposures) > 1) for line in lines]


def _windows_with(name: str, lines: Sequence[LineFit]) -> list[int]:
    """A crowded window's name lists only some of its lines; the others are found by wavelength."""
    key = canonical_name(name)
    held = [[canonical_name(part) for part in line.name.split(" + ")] for line in lines]
    found = [index for index, parts in enumerate(held) if key in parts]
    if not found:
        centre = find_line(name).centre
        found = [i for i, x in enumerate(lines) if x.wavelength[0] <= centre <= x.wavelength[-1]]
    if not found:
        raise unknown_name("fitted line", name, dict.fromkeys(parts[0] for parts in held))
    return found


def _line_panel(line: LineFit, *, several: bool) -> Panel:
    x = Axis.around(line.wavelength, label="wavelength (Å)", margin=0)
    residual = line.flux - line.model
    # A cosmic ray that was set aside must not squash the line, but a long stretch must show.
    size = np.abs(residual)
    seen = line.used | ~(size > 2 * np.sort(size)[int(0.8 * len(size))])
    y = Axis.around(line.flux[seen], line.model, 1, label="flux", margin=0.08)
    reach = 1.15 * np.fmax.reduce(np.r_[size[seen], 2 * np.median(line.error[seen])])
    strip = Axis.around([-reach, reach], label="residual", margin=0)
    steps = np.diff(line.wavelength)
    gaps = np.flatnonzero(steps > 5 * np.median(np.r_[steps, 0])) + 1
    noise = np.interp(line.wavelength, line.wavelength[seen], line.error[seen])
    wavelength, model, band, noise = np.insert(
        [line.wavelength, line.model, line.band, noise], gaps, np.nan, axis=1
    )

    def data(values: np.ndarray, axis: Axis) -> list[panels.Mark]:
        kept = np.insert(np.where(line.used, values, np.nan), gaps, np.nan)
        inset = 0.03 * (axis.stop - axis.start)
        aside = values[~line.used].clip(axis.start + inset, axis.stop - inset)
        return [
            panels.curve(wavelength, kept, "data"),
            panels.dots(line.wavelength[~line.used], aside, "aside"),
        ]

    marks = [
        panels.band(wavelength, model - band, model + band, "band"),
        *data(line.flux, y),
        panels.curve(wavelength, model, "model" if line.fitted else "checked"),
    ]
    below = [
        panels.band(wavelength, -noise, noise, "noise"),
        panels.band(wavelength, -band, band, "band"),
        *data(residual, strip),
    ]
    notes = [f"exposure {line.exposure + 1}"] if several else []
    notes += [] if line.fitted else ["checked, not fitted"]
    wide = x.stop - x.start > _WIDE_WINDOW and len(wavelength) > 200
    return Panel(line.name, x, y, marks, ", ".join(notes), Panel("", x, strip, below), wide=wide)


def abundance_panels(result: "Result") -> list[Panel]:
    """Abundance against line strength for each element: a slope means a wrong microturbulence."""
    elements: dict[str, list[LineAbundance]] = {}
    for line in sorted(result.abundances, key=lambda line: line.ion):
        if np.isfinite([line.abundance, line.error, line.equivalent_width]).all():
            elements.setdefault(line.ion.partition(" ")[0], []).append(line)
    return [_abundance_panel(result, element, lines) for element, lines in elements.items()]


def _abundance_panel(result: "Result", element: str, lines: list[LineAbundance]) -> Panel:
    width, value, error = np.array([(x.equivalent_width, x.abundance, x.error) for x in lines]).T
    marks = [panels.error_bars(width, value - error, value + error)]
    ions = dict.fromkeys(line.ion for line in lines)
    for ion, style in zip(ions, cycle(("point", "second", "third", "fourth"))):
        own = [index for index, line in enumerate(lines) if line.ion == ion]
        tips = [f"{lines[i].line}: {value[i]:.2f} ± {error[i]:.2f}" for i in own]
        marks.append(panels.dots(width[own], value[own], style, ion, tips=tips))
    # The bar of one very weak line must not set the range.
    typical = np.minimum(error, 2 * np.median(error))
    shown, note = [value - typical, value + typical], ""
    if adopted := result.estimates.get(element.lower()):
        marks.insert(0, panels.band([-np.inf, np.inf], adopted.lower, adopted.upper, "band"))
        shown.append(np.array([adopted.lower, adopted.upper]))
        note = f"whole fit: {quote(element, adopted).text}"
    x = Axis.around(width, 0, label="equivalent width (mÅ)")
    return Panel(element, x, Axis.around(*shown, label="abundance"), marks, note)
