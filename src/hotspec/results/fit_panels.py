"""Figures of the data beside the model: each window, and the abundance from each line."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.lines import canonical_name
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
        members = [{canonical_name(part) for part in line.name.split(" + ")} for line in lines]
        wanted = {canonical_name(name) for name in ([names] if isinstance(names, str) else names)}
        if unknown := wanted.difference(*members):
            raise unknown_name("fitted line", min(unknown), sorted(set().union(*members)))
        lines = [line for line, held in zip(lines, members, strict=True) if held & wanted]
    if not lines:
        raise HotspecError("There is no line to plot; name at least one that was fitted.")
    return [_line_panel(line, several=len(result.exposures) > 1) for line in lines]


def _line_panel(line: LineFit, *, several: bool) -> Panel:
    wavelength, used = line.wavelength, line.used
    x = Axis.around(wavelength, label="wavelength (Å)", margin=0)
    # A cosmic ray that was set aside must not squash the line.
    seen = used if used.any() else ~used
    y = Axis.around(line.flux[seen], line.model, 1, label="flux", margin=0.08)
    residual = line.flux - line.model
    reach = 1.15 * np.fmax.reduce(np.r_[np.abs(residual[seen]), 2 * np.median(line.error[seen])])
    strip = Axis.around([-reach, reach], label="residual", margin=0)
    steps = np.diff(wavelength)
    gaps = np.flatnonzero(steps > 5 * np.median(np.r_[steps, 0])) + 1

    def data(values: np.ndarray, axis: Axis) -> list[panels.Mark]:
        kept = np.insert(np.where(used, values, np.nan), gaps, np.nan)
        inset = 0.03 * (axis.stop - axis.start)
        aside = values[~used].clip(axis.start + inset, axis.stop - inset)
        return [
            panels.curve(np.insert(wavelength, gaps, np.nan), kept, "data"),
            panels.dots(wavelength[~used], aside, "aside"),
        ]

    marks = [
        panels.band(wavelength, line.model - line.band, line.model + line.band, "band"),
        *data(line.flux, y),
        panels.curve(wavelength, line.model, "model" if line.fitted else "checked"),
    ]
    noise = np.where(seen, line.error, np.nan)
    below = [
        panels.band(wavelength, -noise, noise, "noise"),
        panels.band(wavelength, -line.band, line.band, "band"),
        *data(residual, strip),
    ]
    notes = [f"exposure {line.exposure + 1}"] * several + ["checked, not fitted"] * (
        not line.fitted
    )
    wide = bool(np.ptp(wavelength) > _WIDE_WINDOW and len(wavelength) > 200)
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
    tips = [f"{line.line}: {line.abundance:.2f} ± {line.error:.2f}" for line in lines]
    marks = [
        panels.error_bars(width, value - error, value + error),
        panels.dots(width, value, "point", tips=tips),
    ]
    # The bar of one very weak line must not set the range.
    typical = np.minimum(error, 2 * np.median(error))
    shown, note = [value - typical, value + typical], ""
    if adopted := result.estimates.get(element.lower()):
        marks.insert(0, panels.band([-np.inf, np.inf], adopted.lower, adopted.upper, "band"))
        shown.append(np.array([adopted.lower, adopted.upper]))
        note = f"whole fit: {quote(element, adopted).text}"
    x = Axis.around(width, 0, label="equivalent width (mÅ)")
    return Panel(element, x, Axis.around(*shown, label="abundance"), marks, note)
