import csv

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from hotspec.errors import HotspecError
from hotspec.workflows.fit_options import FitOptions, overridden
from hotspec.workflows.survey_stars import as_keywords, read_catalogue
from hotspec.workflows.survey_table import typed

GAIA = 5853498713190525696
CLEAN = f"""file,name,resolution,fix_logg,Gaia
a.fits|b.fits,007,2000|42000,,{GAIA}
c d.fits,,1800,4.25,
"""
FORMS = {
    "clean": CLEAN.encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": CLEAN.replace(",", ";").replace("4.25", "4,25").replace("1800", "1.800").encode(),
    "titled": f"My file list\n# name, file\n,,,,\n{CLEAN},,,,\n\n".encode(),
    "typed": CLEAN.replace("file,", " File ,").replace("fix_logg", "Fix LOGG").encode(),
    "padded": CLEAN.replace("\n", ",,\n").replace(",1800", ', "1,800"').encode(),
    "commented header": f"# {CLEAN}".encode(),
    "spaces": (
        f"The file of stars\nfile  name resolution fix_logg Gaia\n"
        f'a.fits|b.fits 007 2000|42000 - {GAIA}\n"c d.fits" "" 1.8e3 4.25\n'
    ).encode(),
}


def read(source):
    return read_catalogue(source, None, ())


def assert_is_the_clean_table(found, folder):
    first, second = found.stars
    assert (first.file, first.name, second.name) == ("a.fits|b.fits", "007", "")
    assert first.paths == (folder / "a.fits", folder / "b.fits")
    assert second.paths == (folder / "c d.fits",)
    first, second = (FitOptions.gather(**as_keywords(star.options)) for star in found.stars)
    assert (first.resolution, first.fix) == ((2000, 42000), {})
    assert (second.resolution, second.fix) == (1800, {"logg": 4.25})
    assert found.carried["Gaia"].tolist() == [GAIA, None] and not found.remarks


@pytest.mark.parametrize("form", FORMS)
def test_text_as_people_save_it(form, tmp_path):
    (tmp_path / "stars.csv").write_bytes(FORMS[form])
    assert_is_the_clean_table(read(tmp_path / "stars.csv"), tmp_path)


@pytest.mark.parametrize("suffix", ["ecsv", "fits"])
def test_typed_tables_keep_their_columns(suffix, tmp_path):
    table = Table({"FILE": ["a.fits|b.fits", "c d.fits"], "name": ["007", ""]})
    table["fix_logg"] = [np.nan, 4.25]
    table["resolution"] = ["2000|42000", "1800"]
    table["Gaia"] = MaskedColumn([GAIA, 0], mask=[False, True], unit="m")
    table.write(tmp_path / f"stars.{suffix}")
    found = read(tmp_path / f"stars.{suffix}")
    assert_is_the_clean_table(found, tmp_path)
    assert found.carried["Gaia"].unit == "m"


@given(st.lists(st.text('ab1 ,;"é\t=', min_size=1).map("x{}x".format), min_size=1, max_size=5))
def test_any_names_survive_a_csv_file(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("names") / "stars.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("name", "file"), *((name, name) for name in names)])
    assert [(star.name, star.file) for star in read(path).stars] == [(n, n) for n in names]


def test_files_are_sought_beside_the_table_and_then_here(tmp_path, monkeypatch):
    (tmp_path / "lists").mkdir()
    for name in ("both", "lists/both", "here"):
        (tmp_path / name).touch()
    (tmp_path / "lists/stars.txt").write_text("file\nboth|here\n")
    monkeypatch.chdir(tmp_path)
    assert read("lists/stars.txt").stars[0].paths == (tmp_path / "lists/both", tmp_path / "here")


def test_a_folder_is_listed_without_hidden_files_or_results(tmp_path):
    names = "b a night/c .hidden .git/d old/journal.jsonl old/results.csv a-hotspec/draws.h5"
    for name in [*names.split(), "journal.jsonl", "results.csv", "stars/x/summary.json"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = read_catalogue(tmp_path, tmp_path, ("results.csv", "stars"))
    assert [star.file for star in found.stars] == ["a", "b", "night/c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4000 1.0\n4001 0.9\n", "No column is named file"),
        ("file,name\n", "no rows"),
        ('file,name\na.fits,"HD 1\nb.fits,HD 2\n', "unexpected end"),
        ("file,name\na.fits,HD 1, north\n", "more cells than the header"),
        ("file,seed,Seed\na.fits,1,2\n", "both seed and Seed"),
        ("file;fix_teff\na.fits;25,000\n", "decimals or thousands"),
        ("# %ECSV 1.0\nfile\na\n", "not a table of stars"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "stars.csv").write_text(text)
    with pytest.raises(HotspecError, match=cause):
        read(tmp_path / "stars.csv")


def test_what_is_passed_over_is_mentioned(tmp_path):
    (tmp_path / "stars.csv").write_text("file,resolutoin,ra\na,2000,1\n#b,2000,2\n")
    skipped, misspelt = read(tmp_path / "stars.csv").remarks
    assert "skipped: 1" in skipped and "if it means resolution" in misspelt


def test_carried_text_becomes_numbers_only_without_loss():
    assert typed(["1,5", "2"]).tolist() == [1.5, 2]
    for cells in (["007", "8"], ["1" * 25], ["1,234"], ["B2", "3"]):
        assert typed(cells).tolist() == cells


def test_a_star_overrides_the_survey_parameter_by_parameter():
    shared = {"resolution": 2000, "fix": {"he": 0.1, "rv": 0}, "prior": {"teff": "2e4:3e4"}}
    own = as_keywords({"fwhm": 2.5, "prior_rv": "10+-5", "fix": "teff=25000, Si=7.5"})
    merged = FitOptions.gather(**overridden(shared, own))
    assert (merged.resolution, merged.fwhm, merged.prior) == (None, 2.5, {"rv": "10+-5"})
    assert merged.fix == {"he": 0.1, "teff": 25000, "si": 7.5}
