"""The figures of a survey's page, for whatever labels its emulator has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hotspec.model.parameters import ABUNDANCES, OWN_PARAMETERS
from hotspec.results import panels
from hotspec.results.panels import Axis, Panel
from hotspec.results.wording import axis_label

if TYPE_CHECKING:
    from astropy.table import Table

_MOST_DOTS = 4000  # in a panel; more would only make the page heavy
_MOST_TIPS = 300
_MOST_BARS = 100
_TREND_BINS = 8
_FEWEST_IN_BIN = 5


@dataclass(frozen=True)
class Quantity:
    """One value for each star, and for each companion; NaN where there is none to show."""

    label: str
    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


class Sample:
    """The stars of a results table. Each component of a binary counts as a star."""

    def __init__(self, table: "Table") -> None:
        self._table = table
        units: Mapping[str, str] = table.meta["units"]
        self._suffixes = ["", *(s for s in ("_1", "_2") if f"vsini{s}" in units)]
        self.units = {name.removesuffix("_1"): unit for name, unit in units.items()}
        names = list(self.units)
        self.labels = [name for name in names[: names.index("vsini")] if name not in OWN_PARAMETERS]
        self.names = np.tile(table["name"].value, len(self._suffixes))
        self.ok = np.tile(table["status"].value == "ok", len(self._suffixes))

    def _stacked(self, name: str, field: str, missing: object = np.nan) -> np.ndarray:
        table = self._table
        keys = [f"{name}{suffix}{field}" for suffix in self._suffixes]
        gap = np.full(len(table), missing)
        return np.concatenate([table[k].value if k in table.columns else gap for k in keys])

    def quantity(self, name: str, *, measured: bool = False) -> Quantity:
        """No unconstrained values; with `measured`, only ok stars, and no limits or fixed ones."""
        value, lower, upper = (self._stacked(name, field) for field in ("", "_lower", "_upper"))
        flag = self._stacked(name, "_flag", "")
        value[~self.ok | (flag != "measured") if measured else flag == "unconstrained"] = np.nan
        return Quantity(axis_label(name, self.units[name]), value, lower, upper)


def figures(table: "Table") -> dict[str, list[Panel]]:
    sample = Sample(table)
    labels = sorted(sample.labels, key=lambda name: (name != "teff", name != "logg"))
    first, second = [*labels, "vsini"][:2]
    elements = [name for name in labels if name in ABUNDANCES and name != first]
    across = sample.quantity(first)
    trends = [_trend(sample, n, across, sample.quantity(n, measured=True)) for n in elements]
    if "n" in elements:
        nitrogen = sample.quantity("n", measured=True)
        trends.append(_trend(sample, "n, vsini", sample.quantity("vsini"), nitrogen))
    if {"c", "n", "o"} <= {*elements}:
        trends.append(_trend(sample, "CNO", _ratio(sample, "o"), _ratio(sample, "c")))
    others = [name for name in (*labels, "vsini", "vmacro", "rv") if name not in elements]
    spreads = [_histogram(sample, name) for name in others if name in sample.units]
    found = {"kiel": [_kiel(sample, first, second)], "trends": trends, "spreads": spreads}
    return {name: shown for name, some in found.items() if (shown := [p for p in some if p])}


def _ratio(sample: Sample, element: str) -> Quantity:
    nitrogen, other = (sample.quantity(name, measured=True) for name in ("n", element))
    value = nitrogen.value - other.value
    # The table has no covariances, so a ratio has no error bar.
    return Quantity(f"log N/{element.upper()}", value, value, value)


def _dots(
    sample: Sample, x: Quantity, y: Quantity, some: np.ndarray, style: str, label: str = ""
) -> list[panels.Mark]:
    """The stars `some`, evenly thinned if they are many, and with error bars if they are few."""
    everyone = np.count_nonzero(np.isfinite(x.value + y.value))
    shown = some[:: -(-everyone // _MOST_DOTS)]
    tips = sample.names[shown].tolist() if everyone <= _MOST_TIPS else []
    marks = [panels.dots(x.value[shown], y.value[shown], style, label, tips=tips)]
    if everyone <= _MOST_BARS:
        marks.insert(0, panels.error_bars(x.value[shown], y.lower[shown], y.upper[shown], "chain"))
        level = panels.error_bars(y.value[shown], x.lower[shown], x.upper[shown])
        marks.insert(0, panels.curve(level.y, level.x, "chain"))
    return marks if len(shown) else []


def _kiel(sample: Sample, across: str, up: str) -> Panel | None:
    x, y = sample.quantity(across), sample.quantity(up)
    known = np.isfinite(x.value + y.value)
    if not known.any():
        return None
    many = known.sum() > _MOST_TIPS
    marks = [
        *_dots(sample, x, y, np.flatnonzero(known & ~sample.ok), "second", "suspect"),
        *_dots(sample, x, y, np.flatnonzero(known & sample.ok), "speck" if many else "point", "ok"),
    ]
    axes = [Axis.around(one.lower[known], one.upper[known], label=one.label) for one in (x, y)]
    axes = [
        axis.reversed() if name in ("teff", "logg") else axis
        for axis, name in zip(axes, (across, up), strict=True)
    ]
    title = "Kiel diagram" if (across, up) == ("teff", "logg") else f"{up} against {across}"
    return Panel(title, axes[0], axes[1], marks, f"stars: {known.sum():,}")


def _trend(sample: Sample, title: str, x: Quantity, y: Quantity) -> Panel | None:
    some = np.flatnonzero(np.isfinite(x.value + y.value))
    if not len(some):
        return None
    marks = _dots(sample, x, y, some, "speck" if len(some) > _MOST_BARS else "point")
    if (count := min(_TREND_BINS, len(some) // _FEWEST_IN_BIN)) > 2:
        groups = np.array_split(some[np.argsort(x.value[some])], count)
        medians = [[np.median(one.value[group]) for group in groups] for one in (x, y)]
        marks.append(panels.curve(medians[0], medians[1], "model"))
    across = Axis.around(x.value[some], label=x.label)
    ends = (y.lower[some], y.upper[some]) if len(some) <= _MOST_BARS else (y.value[some],)
    note = f"median {np.median(y.value[some]):.3g} of {len(some):,}"
    across = across.reversed() if x.label.startswith("teff") else across
    return Panel(title, across, Axis.around(*ends, label=y.label), marks, note)


def _histogram(sample: Sample, name: str) -> Panel | None:
    quantity = sample.quantity(name)
    values = quantity.value[
        sample.ok & (quantity.upper > quantity.lower) & ~np.isnan(quantity.value)
    ]
    if len(values) < 2 * _FEWEST_IN_BIN:
        return None
    counts, edges = np.histogram(values, min(int(2 * len(values) ** 0.4), 40))
    bars = panels.area(edges.repeat(2), np.pad(counts.repeat(2), 1), "density")
    x, y = Axis.around(edges, label=quantity.label), Axis(0, 1.08 * counts.max(), "stars")
    return Panel(name, x, y, [bars], f"median {np.median(values):.{5 if name == 'teff' else 3}g}")
