import numpy as np
import pytest
from astropy.table import Table
from browser import inspect_page

from hotspec.results import survey_panels, survey_rows
from hotspec.results.survey_page import write_page

USUAL = ("teff", "logg", "c", "n", "o", "vsini", "rv")


def made_up_table(count, names=USUAL, name="<script>alert(1)</script>"):
    rng = np.random.default_rng(0)

    def row(index):
        own = {"file": f"#{index}.fits", "name": name}
        if index % 10 == 9:
            return own | survey_rows.failed_row(name, f"/data/#{index}.fits: Too short; mend it.")
        values = zip(names, rng.uniform(7, 9, len(names)), strict=True)
        quantities = {key: ["", x, x - 0.1, x + 0.1, "measured"] for key, x in values}
        status = "suspect" if index % 10 == 8 else "ok"
        return own | {"status": status, "message": "", "seconds": 1.0, "quantities": quantities}

    table = survey_rows.results_table(map(row, range(count)), count, names, Table())
    table.meta |= {"title": name, "warnings": [], "settings": {}, "option_columns": []}
    return table


def test_the_page_fits_any_screen_and_names_stay_text(tmp_path):
    write_page(made_up_table(30), tmp_path)
    for seen in inspect_page(tmp_path / "report.html"):
        assert (seen["overflow"], seen["requests"], seen["active"]) == (0, [], 0)
        assert seen["plots"] == seen["drawn"] == 10 and seen["heading"].startswith("<script>")


def test_a_large_survey_has_a_light_page_that_groups_its_reasons(tmp_path):
    write_page(made_up_table(20_000), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page) < 1e6 and '2,000</td><td><span class="flag">failed' in page


@pytest.mark.parametrize(
    ("names", "title", "stars"),
    [
        (("mass", "age", "vsini"), "age against mass", 9),
        (("logq", "vsini"), "vsini against logq", 9),
        (("teff_1", "logg_1", "vsini_1", "teff_2", "logg_2", "vsini_2"), "Kiel diagram", 18),
    ],
)
def test_the_diagram_shows_whatever_labels_there_are(names, title, stars):
    (panel,) = survey_panels.figures(made_up_table(10, names))["kiel"]
    assert panel.title == title
    assert sum(len(mark.x) for mark in panel.marks if mark.kind == "dots") == stars


def test_trends_leave_out_limits_and_suspect_stars():
    table = made_up_table(10)
    table["n_flag"][0] = "fixed"
    trend = next(one for one in survey_panels.figures(table)["trends"] if one.title == "n")
    assert trend.marks[-1].y.tolist() == table["n"][1:8].tolist()


def test_a_table_written_in_blocks_reads_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(survey_rows, "_BLOCK", 4)
    table = made_up_table(10)
    survey_rows.write_tables(table, tmp_path)
    for name in ("results.ecsv", "results.csv"):
        saved = Table.read(tmp_path / name, encoding="utf-8-sig")
        np.testing.assert_array_equal(saved["teff"][:9], table["teff"][:9])
        assert len(saved) == 10 and saved["file"][9].endswith("#9.fits")
