"""What `hotspec check` found: an emulator's flux errors on unseen models."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from hotspec.emulators.flux_errors import VSINI, Tally
from hotspec.errors import unknown_name
from hotspec.files import FilePath, atomic_output
from hotspec.results import check_panels
from hotspec.results.pages import render
from hotspec.results.plain import plain
from hotspec.results.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1
HEADINGS = ("", "mean error", f"at {VSINI:g} km/s", "rms", "largest", "in 1σ")


class Profile(NamedTuple):
    """One model's line, true and emulated."""

    line: str
    rank: str
    row: int
    wavelength: np.ndarray
    true: np.ndarray
    emulated: np.ndarray
    sigma: np.ndarray | None


@dataclass(frozen=True)
class FluxErrors:
    """Absolute errors in normalised flux, over models and pixels."""

    lower: float
    upper: float
    pixels: int
    mae: float
    mae_broadened: float
    rms: float
    max_error: float
    within_one_sigma: float | None
    """None if the emulator states no error."""

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "FluxErrors":
        pixels = sum(len(tally.wavelength) for tally in tallies)
        count = pixels * tallies[0].by_model.shape[1]
        mae, broadened = np.sum([tally.by_model.sum(axis=1) for tally in tallies], axis=0) / count
        with_sigma = sum(tally.with_sigma for tally in tallies)
        return cls(
            lower=float(min(tally.wavelength[0] for tally in tallies)),
            upper=float(max(tally.wavelength[-1] for tally in tallies)),
            pixels=pixels,
            mae=float(mae),
            mae_broadened=float(broadened),
            rms=(sum(tally.squares for tally in tallies) / count) ** 0.5,
            max_error=max(tally.largest for tally in tallies),
            within_one_sigma=sum(t.within for t in tallies) / with_sigma if with_sigma else None,
        )

    def cells(self) -> list[str]:
        errors = self.mae, self.mae_broadened, self.rms, self.max_error
        within = "–" if self.within_one_sigma is None else f"{self.within_one_sigma:.0%}"
        return [*(f"{x:.2e}" for x in errors), within]


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """`overall` and `lines` hold the errors; the other fields are for the plots."""

    grid: str
    emulator: str
    rows: np.ndarray
    """The grid's rows that were compared."""
    labels: dict[str, np.ndarray]
    segments: list[Tally]
    windows: dict[str, Tally]
    profiles: list[Profile]
    eigenvalues: list[np.ndarray]
    warnings: list[str]

    @property
    def overall(self) -> FluxErrors:
        return FluxErrors.of(self.segments)

    @property
    def lines(self) -> dict[str, FluxErrors]:
        return {name: FluxErrors.of([tally]) for name, tally in self.windows.items()}

    @property
    def title(self) -> str:
        return f"Emulator {self.emulator} on {len(self.rows):,} models of {self.grid}"

    def to_dict(self) -> dict[str, Any]:
        summary = {"grid": self.grid, "emulator": self.emulator, "models": len(self.rows)}
        summary |= {"vsini": VSINI, "warnings": self.warnings}
        return plain(summary | {"overall": self.overall, "lines": self.lines})

    def plot(self, name: str) -> "Figure":
        """One of "plane", "profiles", "wavelength" and, for an emulator with a PCA, "scree"."""
        from hotspec.results.plots import draw_panels

        figures = check_panels.figures(self)
        if name not in figures:
            raise unknown_name("plot", name, figures)
        return draw_panels(figures[name], title=self.title, columns=3)

    def save(self, folder: FilePath, *, overwrite: bool = False) -> Path:
        """Write check.json, report.html and a PNG file of each plot."""
        import matplotlib.pyplot as plt

        figures = check_panels.figures(self)
        with atomic_output(folder, overwrite=overwrite) as draft:
            draft.mkdir()
            summary = self.to_dict() | {"format": "hotspec-check", "version": VERSION}
            (draft / "check.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
            page = render("check.html", check=self, plots=figures, headings=HEADINGS, vsini=VSINI)
            (draft / "report.html").write_text(page, "utf-8", errors="replace")
            for name in figures:
                figure = self.plot(name)
                figure.savefig(draft / f"{name}.png", dpi=130)
                plt.close(figure)
        return Path(folder)

    def __repr__(self) -> str:
        return f"<{self.title}: mean absolute error {self.overall.mae:.2e}>"

    def __rich__(self) -> Group:
        table = Table(*HEADINGS, box=box.HORIZONTALS, border_style="dim")
        for name, errors in self.lines.items():
            table.add_row(Text(printable(name)), *errors.cells())
        table.add_section()
        table.add_row("all pixels", *self.overall.cells(), style="bold")
        return Group(Text(printable(self.title), "bold"), table)
