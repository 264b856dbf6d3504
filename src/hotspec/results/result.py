"""The result of a fit. Its tables, figures and files load their libraries only when asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hotspec.files import FilePath
from hotspec.inference.target import Outcome
from hotspec.results.derived import derive
from hotspec.results.estimates import Estimate, estimate_fixed, estimate_free
from hotspec.results.plain import plain
from hotspec.results.records import Exclusion, ExposureInfo, LineAbundance, LineFit, Parameter

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure
    from rich.console import RenderableType


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a fit found, and all that is needed to show, repeat or continue it."""

    parameters: tuple[Parameter, ...]
    """Fixed ones too. The free ones, in order, are the columns of `outcome.samples`."""
    outcome: Outcome
    lines: tuple[LineFit, ...] = ()
    abundances: tuple[LineAbundance, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    exposures: tuple[ExposureInfo, ...] = ()
    problems: tuple[str, ...] = ()
    """Why the result is suspect."""
    remarks: tuple[str, ...] = ()
    """Warnings that leave it ok."""
    findings: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """Every option, under the names of `hotspec.fit`'s keywords."""
    seconds: float = 0.0
    radius: tuple[float, float] | None = None
    """Value and error, R☉."""
    luminosity: tuple[float, float] | None = None
    """Value and error, log10 L/L☉."""
    vinf: tuple[float, float] | None = None
    """Value and error, km/s."""

    @property
    def status(self) -> str:
        """Either "ok", or "suspect" with the reasons first among `warnings`."""
        return "suspect" if self.doubts else "ok"

    @property
    def doubts(self) -> list[str]:
        """The warnings that make the result suspect."""
        unconverged = self.outcome.message or f"The method {self.method} did not converge."
        return [*self.problems] if self.outcome.converged else [*self.problems, unconverged]

    @property
    def warnings(self) -> list[str]:
        return [*self.doubts, *self.remarks]

    @property
    def method(self) -> str:
        return self.outcome.method

    @property
    def name(self) -> str:
        """The star's name, from its spectra."""
        return ", ".join(dict.fromkeys(one.name for one in self.exposures if one.name)) or "Star"

    @property
    def min_ess(self) -> float | None:
        """The smallest effective sample size; None for an optimiser."""
        ess = self.outcome.ess
        return None if ess is None or not len(ess) else float(np.nan_to_num(ess).min())

    @property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.fixed is None)

    @cached_property
    def samples(self) -> dict[str, np.ndarray]:
        """Equally weighted draws of each parameter; constant for a fixed one."""
        draws = np.array(self.outcome.samples.T, dtype=float, order="C")
        columns = iter(draws)
        return {
            one.name: next(columns) if one.fixed is None else np.full(draws.shape[1], one.fixed)
            for one in self.parameters
        }

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Value, intervals and flag of each parameter."""
        columns = iter(range(len(self.parameters)))
        return {
            one.name: estimate_free(one, self.outcome, next(columns))
            if one.fixed is None
            else estimate_fixed(one.fixed, one.unit)
            for one in self.parameters
        }

    @cached_property
    def derived(self) -> dict[str, Estimate]:
        """Flux-weighted gravity and, given a size, masses, corrected gravity and mass-loss rate."""
        known = {"radius": self.radius, "luminosity": self.luminosity, "vinf": self.vinf}
        given = {name: pair for name, pair in known.items() if pair is not None}
        seed, intervals = self.settings.get("seed") or 0, self.outcome.intervals
        return derive(self.samples, self.estimates, given, intervals=intervals, seed=seed)

    def to_dict(self) -> dict[str, Any]:
        """The summary, as strict JSON holds it."""
        outcome, evidence = self.outcome, self.outcome.log_evidence
        summary = {
            "status": self.status,
            "warnings": self.warnings,
            "method": self.method,
            "min_ess": None if self.min_ess is None else int(self.min_ess),
            "seconds": round(self.seconds, 3),
            "parameters": self.estimates,
            "derived": self.derived,
            "intervals": outcome.intervals,
            "converged": outcome.converged,
            "evaluations": outcome.evaluations,
            "log_evidence": evidence and {"value": evidence[0], "error": evidence[1]},
            "findings": self.findings,
            "exposures": self.exposures,
            "lines": [
                {
                    "name": line.name,
                    "exposure": line.exposure,
                    "lower": line.wavelength[0],
                    "upper": line.wavelength[-1],
                    "fitted": line.fitted,
                }
                for line in self.lines
            ],
            "exclusions": self.exclusions,
            "abundances": self.abundances,
            "settings": self.settings,
        }
        return plain(summary)

    def to_table(self) -> "Table":
        """One row for each parameter, then for each derived value."""
        from hotspec.results import tables

        return tables.summary_table(self)

    def abundance_table(self) -> "Table":
        """The abundance from each line alone, by element and wavelength."""
        from hotspec.results import tables

        return tables.abundance_table(self)

    def plot_fit(self, lines: Sequence[str] | None = None) -> "Figure":
        """Data, model, uncertainty band and residuals in every window, or in the named ones."""
        from hotspec.results import fit_panels, plots

        return plots.draw_panels(fit_panels.line_panels(self, lines), title=self.name)

    def plot_corner(self, names: Sequence[str] | None = None) -> "Figure":
        """Every pair of the free parameters, or of the named ones."""
        from hotspec.results import draw_panels, plots

        return plots.draw_corner(draw_panels.corner_panels(self, names), title=self.name)

    def plot_trace(self) -> "Figure":
        """Each parameter along the chains; for `genetic`, fitness against each parameter."""
        from hotspec.results import draw_panels, plots

        return plots.draw_panels(draw_panels.trace_panels(self), title=self.name)

    def save(self, folder: FilePath, *, overwrite: bool = False, report: bool = True) -> Path:
        """Write the summary, draws, settings and report into a folder, all or nothing."""
        from hotspec.results import storage

        return storage.save(self, folder, overwrite=overwrite, report=report)

    def __rich__(self) -> "RenderableType":
        from hotspec.results import terminal

        return terminal.summary(self)

    def __repr__(self) -> str:
        from hotspec.results import terminal

        return terminal.as_text(self)

    def _repr_html_(self) -> str:
        from hotspec.results import report

        return report.notebook_table(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and _same(self, other)


def _same(one: Any, other: Any) -> bool:
    if is_dataclass(one) and type(one) is type(other):
        return all(_same(getattr(one, f.name), getattr(other, f.name)) for f in fields(one))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    first, second = np.asarray(one), np.asarray(other)
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def load_result(folder: FilePath) -> Result:
    """The result that `Result.save` or `hotspec fit --out` wrote into a folder."""
    from hotspec.results import storage

    return Result(**storage.read_fields(folder))
