"""What a grid holds, as a table, as JSON and as a plot of its coverage."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from hotspec.errors import HotspecError
from hotspec.files import FilePath
from hotspec.grids.domain import Domain
from hotspec.grids.grid import Grid, Label
from hotspec.results import panels
from hotspec.results.panels import Axis, Panel
from hotspec.results.plain import plain
from hotspec.results.wording import axis_label, printable, unit_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hotspec.grids.collect import Findings

_MOST_NAMED = 10
_MOST_DOTS = 3000


@dataclass(frozen=True)
class GridSummary:
    file: str
    description: str
    resolving_power: float | None
    labels: dict[str, Label]
    domain: Domain
    segments: dict[str, dict[str, Any]]
    findings: "Findings | None" = None

    @property
    def models(self) -> int:
        return len(next(iter(self.labels.values())).values)

    @property
    def warnings(self) -> list[str]:
        if self.findings is None:
            return []
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.findings.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        by_lack: dict[tuple[str, ...], list[str]] = {}
        for line, names in self.findings.lines_left_out.items():
            by_lack.setdefault(tuple(names), []).append(line)
        return [
            *(f"Left out {_some(names)}: {reason}" for reason, names in by_reason.items()),
            *(f"Kept {_some(names)}: {doubt}" for doubt, names in self.findings.doubtful.items()),
            *(
                f"Left out {', '.join(lines)}: missing from {_some(list(names))}"
                for names, lines in by_lack.items()
            ),
        ]

    def to_dict(self) -> dict[str, Any]:
        labels = {
            name: {"role": label.role, "unit": label.unit, **_extent(label.values)}
            for name, label in self.labels.items()
        }
        summary = {
            "file": self.file,
            "description": self.description,
            "models": self.models,
            "resolving_power": self.resolving_power,
            "labels": labels,
            "bounds": self.domain.bounds,
            "cuts": [str(cut) for cut in self.domain.constraints],
            "segments": self.segments,
        }
        return plain(summary | (asdict(self.findings) if self.findings else {}))

    def __rich__(self) -> Group:
        labels = Table("label", "role", "values", "unit", box=None, pad_edge=False)
        for name, label in self.labels.items():
            extent = _extent(label.values)
            ends = dict.fromkeys(f"{extent[end]:.6g}" for end in ("min", "max") if end in extent)
            values = " to ".join(ends) or _some(extent["values"])
            labels.add_row(*_texts(name, label.role, values, unit_text(label.unit)))
        segments = Table("segment", "Å", "pixels", box=None, pad_edge=False)
        for name, one in self.segments.items():
            span = f"{one['lower']:.1f} to {one['upper']:.1f}"
            segments.add_row(*_texts(name, span, f"{one['pixels']:,}"))
        smoothed = f", R {self.resolving_power:,.0f}" if self.resolving_power else ""
        heading = [f"{self.file}: {self.models:,} models{smoothed}", self.description]
        cuts = [f"cut: {cut}" for cut in self.domain.constraints]
        return Group(*_texts(*filter(None, heading)), "", labels, *_texts(*cuts), "", segments)

    def plot_coverage(self) -> "Figure":
        """The models in every pair of free labels, and the spread of each label alone."""
        from hotspec.results import plots

        names = self.domain.names
        if not names:
            raise HotspecError(f"No label of {self.file} is free, so there is nothing to plot.")
        axes = [
            Axis.around(self.domain.bounds[name], label=axis_label(name, self.labels[name].unit))
            for name in names
        ]
        values = [self.labels[name].values for name in names]
        shown = np.random.default_rng(0).permutation(self.models)[:_MOST_DOTS]
        style = "point" if self.models < 200 else "speck"
        rows = []
        for row, (name, y) in enumerate(zip(names, axes, strict=True)):
            pairs = [
                Panel("", x, y, [panels.dots(across[shown], values[row][shown], style)])
                for x, across in zip(axes[:row], values, strict=False)
            ]
            counts, edges = np.histogram(values[row], 16, self.domain.bounds[name])
            bars = panels.band(edges.repeat(2)[1:-1], 0, counts.repeat(2), "density")
            rows.append([*pairs, Panel(name, y, Axis(0, 1.1 * counts.max()), [bars])])
        return plots.draw_corner(rows, title=f"{self.file}: {self.models:,} models")


def summarise_grid(path: FilePath, findings: "Findings | None" = None) -> GridSummary:
    """Describe a grid file, without reading its spectra."""
    with Grid(path) as grid:
        segments = {
            name: {
                "lower": segment.wavelength[0],
                "upper": segment.wavelength[-1],
                "pixels": len(segment.wavelength),
                "continuum": "continuum" in segment.group,
            }
            for name, segment in grid.segments.items()
        }
        facts = grid.description, grid.resolving_power, grid.labels, grid.domain
        return GridSummary(str(path), *facts, segments, findings)


def _extent(values: np.ndarray) -> dict[str, Any]:
    if values.dtype.kind in "fiu":
        return {"min": values.min(), "max": values.max()}
    return {"values": np.unique(values).tolist()}


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED:,} more (see --json)" * (len(names) > _MOST_NAMED)
    return ", ".join(map(str, names[:_MOST_NAMED])) + rest


def _texts(*cells: str) -> list[Text]:
    return [Text(printable(cell)) for cell in cells]
