from dataclasses import replace

import numpy as np
import pytest
from browser import inspect_page
from made_up_results import made_up_result

from hotspec.results.report import report_page

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(1)>\"'{{7*7}}$x^$"


def test_the_page_in_a_browser(tmp_path):
    result = made_up_result(name=HOSTILE, problems=(HOSTILE,), findings={HOSTILE: [HOSTILE * 5]})
    lines = (replace(result.lines[0], name=HOSTILE), *result.lines[1:])
    replace(result, lines=lines, radius=(7, 1)).save(tmp_path)
    for seen in inspect_page(tmp_path / "report.html"):
        assert (seen["overflow"], seen["active"]) == (0, 0)
        assert seen["requests"] == seen["links"] == []
        # Windows with their residuals, one element, the corner's triangle, and the traces.
        assert seen["plots"] == seen["drawn"] == 2 * 6 + 1 + 28 + 8
        assert seen["heading"] == f"{HOSTILE} suspect"


def test_the_page_says_what_was_assumed_and_left_out():
    page = report_page(made_up_result(), {"numpy": "2.1"})
    for text in ("interstellar band", "4427.0–4431.0", "barycentric", "checked, not fitted", "2.1"):
        assert text in page


@pytest.mark.filterwarnings("error")
def test_a_failed_fit_still_gets_a_page():
    result = made_up_result()
    line = result.lines[0]
    lines = (
        replace(line, used=np.zeros_like(line.used)),
        replace(line, flux=line.flux * np.nan, band=line.band * np.nan, error=line.error * np.inf),
    )
    stuck = {"samples": result.outcome.samples[:1], "converged": False, "ess": np.full(7, np.nan)}
    stuck["trace_score"] = np.full((250, 8), -np.inf)
    page = report_page(made_up_result(lines=lines, outcome=stuck), {})
    assert "did not converge" in page and "nan" not in page


def test_the_notebook_table_escapes_names():
    table = made_up_result(name=HOSTILE)._repr_html_()
    assert "<script" not in table and "upper limit" in table
