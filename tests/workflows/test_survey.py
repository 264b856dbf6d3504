import csv
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import hotspec
from hotspec.emulators import Notes, replace_notes
from hotspec.emulators.storage import BUILT_IN
from hotspec.errors import HotspecError
from hotspec.results.spectrum_file import write_spectrum
from hotspec.workflows.survey import survey

OPTIONS = {"resolution": 2000, "lines": "4300:4600", "seed": 3}


def write_star(path, teff):
    star = hotspec.synth(teff=teff, logg=4.0, vsini=120, resolution=2000, snr=150, seed=1)
    write_spectrum(star, path, {}, overwrite=True)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    write_star(folder / "a.csv", 22_000)
    write_star(folder / "b.csv", 23_000)
    (folder / "broken.csv").write_text("Not a spectrum.\n")
    rows = ["b.csv,=1+1,,x", "broken.csv,,,", "a.csv,../<script>,3.9,", "gone.csv,,,", "b.csv,,,"]
    rows += ["a.csv,,high,", ",nameless,,"]
    (folder / "stars.csv").write_text("\n".join(["file,name,fix_logg,teff", *rows]))
    table = survey(folder / "stars.csv", out=folder / "out", workers=1, **OPTIONS)
    return folder, table


@pytest.fixture
def again(first_run, tmp_path):
    """A copy of that survey, and a function that runs it again."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    shared = {"out": tmp_path / "out", "workers": 1, **OPTIONS}
    return lambda **options: survey(tmp_path / "stars.csv", **shared | options)


def test_each_row_is_the_fit_of_its_file_or_the_reason(first_run):
    folder, table = first_run
    assert table.colnames[:3] == ["file", "status", "message"] and table.meta["fitted_now"] == 2
    assert np.flatnonzero(table["status"] == "failed").tolist() == [1, 3, 5, 6]
    for row, cause in ((1, "broken.csv"), (3, "not exist"), (5, "'high'"), (6, "no file")):
        assert cause in table["message"][row] and np.isnan(table["teff"][row])
    alone = hotspec.fit(folder / "b.csv", **OPTIONS).estimates["teff"]
    for row in table[0], table[4]:
        assert [*row["teff", "teff_lower", "teff_upper"]] == [alone.value, alone.lower, alone.upper]
    assert table["teff"][0] == pytest.approx(23_000, rel=0.05) and table["teff"].unit == "K"
    assert (table["logg"][2], table["logg_flag"][2]) == (3.9, "fixed")
    assert table["input_teff"][0] == "x" and table["name"][4] == "b"


def test_the_files_hold_the_table_and_names_stay_text(first_run):
    folder, table = first_run
    saved = Table.read(folder / "out/results.ecsv")
    assert saved.colnames == table.colnames and saved["name"][0] == "=1+1"
    np.testing.assert_array_equal(saved["teff_lower"], table["teff_lower"])
    with (folder / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["name"], rows[1]["teff"]) == ("'=1+1", "")
    assert float(rows[0]["rv"]) == table["rv"][0]
    page = (folder / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page


def test_a_second_run_fits_only_what_is_new_changed_or_mended(again, first_run, tmp_path):
    assert again().meta["fitted_now"] == 0
    write_star(tmp_path / "a.csv", 24_000)
    shutil.copy(tmp_path / "b.csv", tmp_path / "broken.csv")
    with (tmp_path / "stars.csv").open("a") as file:
        file.write("\nb.csv,,4.1,\n")
    table, before = again(), first_run[1]
    assert table.meta["fitted_now"] == 3 and table["seconds"][0] == before["seconds"][0]
    assert table["teff"][1] == before["teff"][0] and table["logg"][7] == 4.1
    assert table["teff"][2] > before["teff"][2] + 1000


def test_other_settings_or_another_emulator_are_not_mixed_in(again, tmp_path):
    with pytest.raises(HotspecError, match="seed was 3, is now 4"):
        again(seed=4)
    replace_notes(shutil.copy(BUILT_IN, tmp_path / "other.h5"), Notes())
    with pytest.raises(HotspecError, match="emulator was"):
        again(emulator=tmp_path / "other.h5")
    (tmp_path / "stars.csv").write_text("file\nb.csv\n")
    assert again(seed=4, overwrite=True).meta["fitted_now"] == 1


def test_reports_can_be_asked_for_later_and_stay_in_their_folder(again, first_run, tmp_path):
    (tmp_path / "stars.csv").write_text("file,name,fix_logg\na.csv,../<script>,3.9\n")
    (row,) = again(reports=True)
    (folder,) = (tmp_path / "out/stars").iterdir()
    assert row["folder"] == f"stars/{folder.name}" and folder.name.startswith("script-")
    result = hotspec.load_result(folder)
    assert result.name == "../<script>"
    assert result.estimates["teff"].value == row["teff"] == first_run[1]["teff"][2]
    assert f'href="{row["folder"]}/report.html"' in (tmp_path / "out/report.html").read_text(
        "utf-8"
    )
    assert again(draws=True).meta["fitted_now"] == 0


def test_a_killed_worker_and_a_killed_client_change_nothing(first_run, tmp_path):
    resilience = runpy.run_path(Path(__file__).parents[2] / "benchmarks/survey.py")["resilience"]
    rows = [{"file": str(first_run[0] / "b.csv"), **OPTIONS, "seed": seed} for seed in range(6)]
    stars = Table(rows=rows)
    stars.write(tmp_path / "stars.ecsv")
    survey(stars, out=tmp_path / "plain", workers=1)
    plain = Table.read(tmp_path / "plain/results.ecsv")
    found = resilience(tmp_path / "stars.ecsv", tmp_path / "disturbed", plain)
    assert (found["exit_status"], found["columns_that_differ"]) == (0, [])
    assert found["every_star_once"] and len({*plain["teff"]}) == 6
    assert found["finished_before_the_restart"] + found["fitted_after_it"] == 6


def test_the_command_fails_only_without_any_result(cli, first_run, tmp_path):
    (tmp_path / "README").write_text("Some words.\n")
    arguments = "survey", tmp_path, "--out", tmp_path / "out", "--workers", 1, "--json"
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1) and "README" in err
    assert np.isnan(Table.read(tmp_path / "out/results.ecsv")["teff"][0])
    shutil.copy(first_run[0] / "b.csv", tmp_path)
    status, out, _ = cli(*arguments, "--resolution", 2000, "--lines", "4300:4600")
    assert (status, json.loads(out)["rows"], json.loads(out)["counts"]["failed"]) == (0, 2, 1)


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("file\na.fits\n")
    with pytest.raises(HotspecError, match="already exists"):
        survey(["a.fits"], out=tmp_path)
    with pytest.raises(HotspecError, match="would replace"):
        survey(tmp_path / "results.csv", out=tmp_path, overwrite=True)
    assert (tmp_path / "results.csv").read_text() == "file\na.fits\n"
