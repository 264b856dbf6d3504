"""The result of searching a grid."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hotspec.files import FilePath, atomic_output
from hotspec.model.prepare import SetAside
from hotspec.results.plain import plain
from hotspec.search.clustered import Cluster
from hotspec.search.selection import Spread
from hotspec.search.windows import Nuisance

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure
    from rich.console import RenderableType


@dataclass(frozen=True)
class Match:
    """One model: its row in the grid, from 0, and its χ² against the star."""

    index: int
    chi2: float
    labels: dict[str, Any]
    name: str | None


@dataclass(frozen=True)
class Acceptable:
    """The models with χ² up to `chi2`: how many, and the spread of each label among them."""

    chi2: float
    count: int
    labels: dict[str, Spread | dict[str, int]]


@dataclass(frozen=True, eq=False)
class ComparedLine:
    """The pixels that were compared in one window, with its continuum offset divided out."""

    name: str
    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    models: np.ndarray
    """The first few matches at these pixels, best first."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SearchResult:
    """The best models first, and how they were compared with the star."""

    name: str
    grid: str
    method: str
    matches: list[Match]
    best_per: dict[str, dict[Any, list[Match]]]
    """By label, then by its value."""
    acceptable: Acceptable
    nuisance: Nuisance
    fitted: list[str]
    """The fields of `nuisance` that were fitted."""
    frame: str
    lines: list[ComparedLine]
    set_aside: list[SetAside]
    impossible: dict[int, str]
    """The rows that were left out, with the reason."""
    clusters: list[Cluster]
    """Nearest first; empty for an exact search."""
    models: int
    """How many were candidates."""
    rescored: int
    """How many were read from the grid and compared in full."""
    units: dict[str, str]
    warnings: list[str]
    seconds: float

    @property
    def pixels(self) -> int:
        return sum(len(line.flux) for line in self.lines)

    def to_dict(self) -> dict[str, Any]:
        """The document that `hotspec search --json` prints."""
        best_per = {
            label: [{"value": value, "matches": matches} for value, matches in groups.items()]
            for label, groups in self.best_per.items()
        }
        lines = [
            {
                "name": line.name,
                "lower": line.wavelength[0],
                "upper": line.wavelength[-1],
                "pixels": len(line.flux),
                "chi2": np.sum(((line.flux - line.models[0]) / line.error) ** 2),
            }
            for line in self.lines
        ]
        reshaped = {
            "pixels": self.pixels,
            "best_per": best_per,
            "lines": lines,
            "set_aside": [cut._asdict() for cut in self.set_aside],
            "impossible": [{"index": row, "reason": why} for row, why in self.impossible.items()],
            "seconds": round(self.seconds, 3),
        }
        return plain(vars(self) | reshaped)

    def to_table(self) -> "Table":
        """One row for each match: `index`, `chi2`, `name` if models have names, and the labels."""
        from astropy.table import Table

        columns: dict[str, list[Any]] = {
            key: [getattr(match, key) for match in self.matches]
            for key in ("index", "chi2", "name")
            if getattr(self.matches[0], key) is not None
        }
        for label in self.units:
            key = f"label_{label}" if label in columns else label
            columns[key] = [match.labels[label] for match in self.matches]
        return Table(columns, meta={"star": self.name, "grid": self.grid, "pixels": self.pixels})

    def plot_fit(self, lines: Sequence[str] | None = None) -> "Figure":
        """The best three models over the data, in every window or in the named ones."""
        from hotspec.results import plots, search_display

        return plots.draw_panels(search_display.line_panels(self, lines), title=self.name)

    def save(self, folder: FilePath, *, overwrite: bool = False) -> Path:
        """Write search.json, ranking.ecsv and fit.png into a folder, all or nothing."""
        import matplotlib.pyplot as plt

        with atomic_output(folder, overwrite=overwrite) as draft:
            draft.mkdir()
            (draft / "search.json").write_text(
                json.dumps({"version": 1} | self.to_dict(), indent=2)
            )
            self.to_table().write(draft / "ranking.ecsv")
            figure = self.plot_fit()
            figure.savefig(draft / "fit.png")
            plt.close(figure)
        return Path(folder)

    def __rich__(self) -> "RenderableType":
        from hotspec.results import search_display

        return search_display.summary(self)

    def __repr__(self) -> str:
        from hotspec.results import search_display

        return search_display.as_text(self)
