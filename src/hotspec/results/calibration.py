"""What `hotspec calibrate` found: how well fits recover models whose parameters are known."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table as TerminalTable
from rich.text import Text

from hotspec.errors import unknown_name
from hotspec.files import FilePath, atomic_output
from hotspec.results import calibration_panels
from hotspec.results.calibration_scores import WRONG_MODE, Recovery, Score
from hotspec.results.pages import render
from hotspec.results.plain import plain
from hotspec.results.wording import printable, unit_text

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure

VERSION = 1
FILES = (
    "calibration.json", "recovery.ecsv", "models.ecsv", "report.html", "scores.png", "recovery.png"
)  # fmt: skip
HEADINGS = ("", "bias_z", "s_z", "cov68", "cov95", "RMSE", "bias", "scale", "unit")
_MOST_NAMED = 12


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """`parameters` holds the recovery table; suspect fits count in it, and failed ones cannot."""

    grid: str
    emulator: str
    settings: dict[str, Any]
    units: dict[str, str]
    fits: dict[int, dict[str, Any]]
    """What `score_fit` gave, by the grid's row."""
    failures: dict[int, str]
    remarks: list[str]

    @cached_property
    def scores(self) -> dict[str, Score]:
        """For each parameter, arrays over the `fits`."""
        each = [fit["scores"] for fit in self.fits.values()]
        return {
            name: Score._make(map(np.array, zip(*(one[name] for one in each), strict=True)))
            for name in each[0]
        }

    @cached_property
    def parameters(self) -> dict[str, Recovery]:
        return {name: Recovery.of(scores) for name, scores in self.scores.items()}

    @property
    def suspect(self) -> list[int]:
        return [row for row, fit in self.fits.items() if fit["status"] != "ok"]

    @cached_property
    def wrong_mode(self) -> dict[int, list[str]]:
        """The rows whose fit is ok and yet excludes the truth, with the parameters that do."""
        missed = {
            row: [name for name, own in fit["scores"].items() if abs(Score(*own).z) > WRONG_MODE]
            for row, fit in self.fits.items()
            if fit["status"] == "ok"
        }
        return {row: names for row, names in missed.items() if names}

    @property
    def warnings(self) -> list[str]:
        found = list(self.remarks)
        if any(fit["intervals"] == "chi2-cut" for fit in self.fits.values()):
            found.append("This method has no posterior; both coverages are those of its χ² cut.")
        for rows, what in (
            (self.wrong_mode, f"Ok, yet over {WRONG_MODE:g}σ from the truth"),
            (self.suspect, "Suspect"),
            (self.failures, "Failed"),
        ):
            if rows:
                named = ", ".join(map(str, list(rows)[:_MOST_NAMED]))
                more = f" and {len(rows) - _MOST_NAMED} more" * (len(rows) > _MOST_NAMED)
                found.append(f"{what}: row{'s' * (len(rows) > 1)} {named}{more}.")
        return found

    @property
    def counts(self) -> dict[str, int]:
        suspect = len(self.suspect)
        found = {"ok": len(self.fits) - suspect, "suspect": suspect, "failed": len(self.failures)}
        return found | {"wrong_mode": len(self.wrong_mode)}

    @property
    def models(self) -> int:
        return len(self.fits) + len(self.failures)

    @property
    def title(self) -> str:
        return f"Recovery of {self.models:,} models of {self.grid}"

    @property
    def facts(self) -> list[str]:
        """The experiment and its outcome, in a few words each."""
        known = self.settings
        width = f"FWHM {known['fwhm']:g} Å" if "fwhm" in known else f"R {known['resolution']:,.0f}"
        setup = [f"emulator {self.emulator}", width, f"S/N {known['snr']:g}"]
        setup += [f"lines off by {100 * known['line_error']:g}%"] * bool(known["line_error"])
        return setup + [f"{n} {kind.replace('_', ' ')}" for kind, n in self.counts.items()]

    @property
    def footnote(self) -> str:
        count = len(self.fits)
        return (
            f"Honest errors give bias_z 0 ± {count**-0.5:.2f}, s_z and scale 1 ± "
            f"{(2 * count) ** -0.5:.2f}, cov68 0.68 ± {(0.68 * 0.32 / count) ** 0.5:.2f} and "
            f"cov95 0.95 ± {(0.95 * 0.05 / count) ** 0.5:.2f}."
        )

    def cells(self) -> dict[str, list[str]]:
        """The recovery table as text, under `HEADINGS`."""
        return {
            name: [*recovery.cells(), unit_text(self.units.get(name, ""))]
            for name, recovery in self.parameters.items()
        }

    def to_dict(self) -> dict[str, Any]:
        rows = {"suspect": self.suspect, "failed": [*self.failures]}
        summary = {
            "grid": self.grid,
            "emulator": self.emulator,
            "models": self.models,
            "counts": self.counts,
            "rows": rows | {"wrong_mode": [*self.wrong_mode]},
            "warnings": self.warnings,
            "parameters": self.parameters,
            "fit_seconds": sum(fit["seconds"] for fit in self.fits.values()),
            "settings": self.settings,
        }
        return plain(summary)

    def to_table(self) -> "Table":
        """The recovery table, with a row for each parameter."""
        from astropy.table import Table

        rows = [
            {"name": name, **vars(recovery), "unit": self.units.get(name, "")}
            for name, recovery in self.parameters.items()
        ]
        return Table(rows=rows, meta={"grid": self.grid, "emulator": self.emulator})

    def model_table(self) -> "Table":
        """A row for each model: truth, posterior mean and width, normal score and coverage."""
        from astropy.table import Table

        rows: list[dict[str, Any]] = [
            {"row": n, "status": "failed", "message": why} for n, why in self.failures.items()
        ]
        for row, fit in self.fits.items():
            own = {"row": row, "status": fit["status"], "message": fit["message"]}
            own |= {"wrong_mode": row in self.wrong_mode, "min_ess": fit["min_ess"] or np.nan}
            own["seconds"] = fit["seconds"]
            for name, values in fit["scores"].items():
                own |= {f"{name}_{key}": x for key, x in Score(*values)._asdict().items()}
            rows.append(own)
        return Table(rows=sorted(rows, key=lambda one: one["row"]), names=list(rows[-1]))

    def plot(self, name: str = "scores") -> "Figure":
        """Either "scores", the normal scores, or "recovery", each error against the truth."""
        from hotspec.results.plots import draw_panels

        figures = calibration_panels.figures(self)
        if name not in figures:
            raise unknown_name("plot", name, figures)
        return draw_panels(figures[name], title=self.title, columns=4)

    def save(self, folder: FilePath, *, overwrite: bool = False) -> Path:
        """Write the summary, both tables, both plots and a report."""
        import matplotlib.pyplot as plt

        figures = calibration_panels.figures(self)
        with atomic_output(Path(folder), overwrite=overwrite) as draft:
            draft.mkdir()
            summary = self.to_dict() | {"format": "hotspec-calibration", "version": VERSION}
            (draft / "calibration.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
            self.to_table().write(draft / "recovery.ecsv")
            self.model_table().write(draft / "models.ecsv")
            page = render("calibration.html", found=self, plots=figures, headings=HEADINGS)
            (draft / "report.html").write_text(page, "utf-8", errors="replace")
            for name in figures:
                plt.close(figure := self.plot(name))
                figure.savefig(draft / f"{name}.png", dpi=110)
        return Path(folder)

    def __repr__(self) -> str:
        return f"<{self.title}: {', '.join(self.facts)}>"

    def __rich__(self) -> Group:
        table = TerminalTable(box=box.HORIZONTALS, border_style="dim", padding=(0, 1, 0, 0))
        for heading in HEADINGS:
            table.add_column(heading, justify="left" if heading in ("", "unit") else "right")
        for name, cells in self.cells().items():
            table.add_row(*(Text(printable(cell)) for cell in (name, *cells)))
        above = Text(printable(self.title), "bold"), Text(printable(", ".join(self.facts)))
        return Group(*above, table, Text(self.footnote, "dim"))
