"""The report of a fit: one self-contained HTML page."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hotspec.results import draw_panels, fit_panels
from hotspec.results.pages import render
from hotspec.results.tables import by_ion
from hotspec.results.wording import footnotes, quote, rounded, run_facts, unit_text

if TYPE_CHECKING:
    from hotspec.results.result import Result


def _table_values(result: "Result") -> dict[str, Any]:
    sections = [
        [(quote(name, estimate), estimate) for name, estimate in estimates.items()]
        for estimates in (result.estimates, result.derived)
    ]
    return {
        "result": result,
        "sections": sections,
        "facts": run_facts(result),
        "footnotes": footnotes(result),
        "rounded": rounded,
    }


def notebook_table(result: "Result") -> str:
    """The verdict and the table, without styles of their own."""
    return render("estimates.html", **_table_values(result), notebook=True)


def report_page(result: "Result", versions: Mapping[str, str]) -> str:
    """The whole page."""
    return render(
        "report.html",
        **_table_values(result),
        notebook=False,
        lines=fit_panels.line_panels(result) if result.lines else [],
        abundances=by_ion(result.abundances),
        abundance_panels=fit_panels.abundance_panels(result),
        corner=draw_panels.corner_panels(result) if result.free else [],
        traces=draw_panels.trace_panels(result) if result.outcome.trace is not None else [],
        versions=versions,
        unit_text=unit_text,
    )
