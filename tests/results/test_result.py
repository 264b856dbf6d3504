import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_up_results import made_up_result
from rich.console import Console

from hotspec.results.estimates import Estimate
from hotspec.results.wording import quote, spreadsheet_text


def test_the_summary_is_strict_json_with_percentiles_and_flags():
    result = made_up_result(findings={"scatter": np.float32("nan"), "count": np.int64(3)})
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (summary["status"], summary["method"], summary["min_ess"]) == ("ok", "ensemble", 812)
    assert summary["findings"] == {"scatter": None, "count": 3}
    teff = summary["parameters"]["teff"]
    expected = np.percentile(result.outcome.samples[:, 0], [16, 50, 84])
    assert [teff["lower"], teff["value"], teff["upper"]] == pytest.approx(expected)
    flags = {name: one["flag"] for name, one in summary["parameters"].items()}
    assert (flags["si"], flags["he"]) == ("measured", "fixed")
    assert (flags["fe"], flags["vmacro"]) == ("unconstrained", "upper-limit")


def test_samples_skip_the_fixed_parameters_column():
    result = made_up_result()
    assert np.array_equal(result.samples["he"], np.full(2000, 0.1))
    assert np.array_equal(result.samples["si"], result.outcome.samples[:, 2])


def test_problems_and_non_convergence_are_suspect_but_remarks_are_not():
    assert made_up_result(remarks=("Hα is filled in.",)).status == "ok"
    assert made_up_result(problems=("Poor fit.",)).status == "suspect"
    stuck = made_up_result(outcome={"converged": False, "message": "Stuck."}, remarks=("Note.",))
    assert (stuck.status, stuck.warnings) == ("suspect", ["Stuck.", "Note."])


def test_optimisers_quote_their_best_point_and_label_their_intervals():
    best = np.array([22100, 3.9, 7.5, 7.5, 200, 0, -10])
    result = made_up_result(outcome={"intervals": "covariance", "best": best, "ess": None})
    assert result.estimates["teff"].value == 22100
    assert result.estimates["vmacro"].lower == 0
    assert result.min_ess is None and "covariance" in repr(result)
    bounds = np.array(
        [best - [500, 0.1, 0.1, 1, 5, 0, 1], best + np.array([300, 0.1, 0.1, 1, 5, 9, 1])]
    )
    cut = made_up_result(outcome={"intervals": "chi2-cut", "best": best, "interval_bounds": bounds})
    assert (cut.estimates["teff"].lower, cut.estimates["teff"].upper) == (21600, 22400)
    assert (cut.estimates["vmacro"].limit, cut.estimates["fe"].flag) == (9, "unconstrained")
    assert "χ²-cut" in repr(cut) and cut.to_dict()["intervals"] == "chi2-cut"


def test_tables():
    result = made_up_result()
    assert result.to_table().loc["loggf"]["value"] == result.derived["loggf"].value
    lines = result.abundance_table()
    assert list(lines["line"]) == ["SIII4128", "SIIII4552", "SIIII4567"]
    assert lines["equivalent_width"].quantity.to_value("Angstrom")[0] == pytest.approx(0.0225)
    assert len(made_up_result(abundances=()).abundance_table()) == 0


def test_the_terminal_shows_limits_and_systematics_and_names_as_text():
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(made_up_result(name="[red]x[/] \x1b[2J", problems=("Poor fit.",)))
    text = capture.get()
    rows = {row.split()[0]: " ".join(row.split()[1:]) for row in text.splitlines() if row.strip()}
    assert rows["teff"] == "21990 ± 250 ± 500 K"
    assert rows["vmacro"] == "< 7.6 km/s upper limit"
    assert rows["warning:"] == "Poor fit."
    assert "[red]x[/]" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((21853.2, 21600, 22110), "21850 ± 260"),
        ((7.1234, 7.10, 7.19), "7.123 +0.067 -0.023"),
        ((-0.001, -0.5, 0.5), "0.00 ± 0.50"),
        ((1.0, 0.9001, 1.0999), "1.00 ± 0.10"),
    ],
)
def test_values_are_rounded_to_their_errors(numbers, text):
    assert quote("x", Estimate(*numbers, "measured")).text == text


def test_formulas_stay_text_in_a_spreadsheet():
    names = ["=1+1", " @a", "-2+3", "BD+60 2522"]
    assert list(map(spreadsheet_text, names)) == ["'=1+1", "' @a", "'-2+3", "BD+60 2522"]


def test_summarising_and_saving_import_no_slow_library(tmp_path):
    script = f"""
import sys
from made_up_results import made_up_result
made_up_result().save({str(tmp_path)!r})
print([name for name in ("matplotlib", "astropy", "jax") if name in sys.modules])
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True
    )
    assert run.stdout.strip() == b"[]", run.stderr
