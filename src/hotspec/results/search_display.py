"""A search result for people: tables for the terminal, and panels of the models over the data."""

from collections.abc import Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from hotspec.errors import HotspecError, unknown_name
from hotspec.lines import canonical_name
from hotspec.results import panels
from hotspec.results.panels import Axis, Panel
from hotspec.results.wording import describe, printable
from hotspec.search.selection import Spread

if TYPE_CHECKING:
    from hotspec.results.search import ComparedLine, Match, SearchResult

_LISTED = 8  # of a long list; the JSON has them all
_MODEL_STYLES = ("model", "outline", "checked")


def _table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    """As wide as its cells: a number that is folded or cut would be misread."""
    top, *cells = ([Text(printable(describe(cell))) for cell in row] for row in [headings, *rows])
    widths = [max(cell.cell_len for cell in column) for column in zip(top, *cells, strict=True)]
    table = Table(box=box.HORIZONTALS, border_style="dim", pad_edge=False)
    table.width, table.padding = sum(widths) + 2 * len(widths), (0, 1, 0, 0)
    for heading, width in zip(top, widths, strict=True):
        table.add_column(heading, justify="right", width=width)
    for row in cells:
        table.add_row(*row)
    return table


def _ranking(result: "SearchResult", matches: Sequence["Match"]) -> Table:
    best, named = result.matches[0].chi2, matches[0].name is not None
    labels = sorted(result.units, key=lambda label: (label != "teff", label != "logg"))
    rows = [
        [str(m.index), *[m.name] * named, f"{m.chi2 - best:z.2f}", *map(m.labels.get, labels)]
        for m in matches
    ]
    return _table(["row", *["name"] * named, "Δχ²", *labels], rows)


def _spread(result: "SearchResult") -> Table:
    rows = [
        [name, *(vars(found).values() if isinstance(found, Spread) else ["", found, ""])]
        for name, found in result.acceptable.labels.items()
    ]
    with_units = [[*row, result.units[row[0]]] for row in rows]
    return _table(["", "least", "median", "most", "unit"], with_units)


def _listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def _footnotes(result: "SearchResult") -> list[str]:
    nuisance = result.nuisance
    speeds = [
        f"{name} {getattr(nuisance, name):z.1f} ({'fitted' if name in result.fitted else 'given'})"
        for name in ("rv", "vsini", "vmacro")
    ]
    lists = {
        "Velocities, km/s": speeds,
        "Shifts, km/s": [f"{name} {value:+z.1f}" for name, value in nuisance.shifts.items()],
        "Continuum offsets": [f"{name} {value:+z.3f}" for name, value in nuisance.offsets.items()],
        "Lines": [line.name for line in result.lines],
        "Set aside": list(dict.fromkeys(cut.reason for cut in result.set_aside)),
        "Left out as impossible": [f"row {row} ({why})" for row, why in result.impossible.items()],
    }
    notes = [f"{title}: {_listed(items)}." for title, items in lists.items() if items]
    return [*notes, f"The radial velocity is {result.frame}."]


def summary(result: "SearchResult") -> Group:
    """The ranking and its circumstances. Warnings are left to the caller."""
    best, acceptable = result.matches[0].chi2, result.acceptable
    facts = f"{result.method} search of {result.models:,} models, {result.seconds:.2f} s"
    parts: list[RenderableType] = [
        Text.assemble(
            (printable(result.name or "spectrum"), "bold"),
            f": best χ² {best:.1f} on {result.pixels:,} pixels",
            (f" ({facts})", "dim"),
        ),
        _ranking(result, result.matches),
    ]
    for label, groups in result.best_per.items():
        leaders = [match for matches in groups.values() for match in matches]
        parts += [Text(printable(f"Best for each {label}")), _ranking(result, leaders)]
    if result.clusters:
        rows = [[c.number, c.distance, f"{c.models:,}", c.searched] for c in result.clusters]
        parts.append(_table(["cluster", "distance", "models", "searched"], rows))
    within = f"within Δχ² = {acceptable.chi2 - best:.1f}"
    if acceptable.count > 1:
        parts += [Text(f"{acceptable.count:,} acceptable models, {within}"), _spread(result)]
    else:
        parts.append(Text(f"No other model is {within}: the grid's spacing sets the precision."))
    return Group(*parts, Text("\n".join(map(printable, _footnotes(result))), "dim"))


def as_text(result: "SearchResult") -> str:
    text = StringIO()
    Console(file=text, width=120, color_system=None, force_jupyter=False).print(
        summary(result), crop=False
    )
    lines = [*text.getvalue().splitlines(), *(f"warning: {one}" for one in result.warnings)]
    return "\n".join(printable(line.rstrip()) for line in lines)


def line_panels(result: "SearchResult", names: Sequence[str] | None) -> list[Panel]:
    lines = {canonical_name(line.name): line for line in result.lines}
    chosen = result.lines
    if names is not None:
        wanted = [canonical_name(name) for name in ([names] if isinstance(names, str) else names)]
        if not wanted:
            raise HotspecError("There is no line to plot; name at least one that was compared.")
        if unknown := set(wanted).difference(lines):
            raise unknown_name("compared line", min(unknown), lines)
        chosen = [lines[name] for name in wanted]
    keys = [f"row {match.index}" for match in result.matches]
    return [_line_panel(line, keys if line is chosen[0] else [""] * len(keys)) for line in chosen]


def _line_panel(line: "ComparedLine", keys: Sequence[str]) -> Panel:
    steps = np.diff(line.wavelength)
    gaps = np.flatnonzero(steps > 5 * np.median(steps)) + 1

    def curve(values: np.ndarray, style: str, key: str = "") -> panels.Mark:
        x, y = (np.insert(column, gaps, np.nan) for column in (line.wavelength, values))
        return panels.curve(x, y, style, key)

    x = Axis.around(line.wavelength, label="wavelength (Å)", margin=0)
    y = Axis.around(line.flux, line.models, label="flux", margin=0.08)
    models = [curve(*drawn) for drawn in zip(line.models, _MODEL_STYLES, keys, strict=False)]
    residual = line.flux - line.models[0]
    below = [
        panels.band(line.wavelength, -line.error, line.error, "noise"),
        curve(residual, "data"),
    ]
    strip = Panel("", x, Axis.around(residual, -residual, label="residual"), below)
    return Panel(line.name, x, y, [curve(line.flux, "data"), *models[::-1]], below=strip)
