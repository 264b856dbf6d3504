import json
import tomllib
from dataclasses import replace

import h5py
import numpy as np
import pytest
from astropy.table import Table
from made_up_results import made_up_result

from hotspec import HotspecError
from hotspec.results import load_result
from hotspec.results.records import LineAbundance


@pytest.mark.parametrize(
    "changes",
    [
        {"radius": (7.0, 0.5), "problems": ("Poor fit: χ² is 9.",)},
        {"lines": (), "abundances": (), "exposures": (), "findings": {"scatter": float("nan")}},
        {"outcome": {"trace": None, "ess": None, "log_evidence": (-5.0, 0.1), "state": {}}},
    ],
)
def test_a_saved_result_loads_equal(tmp_path, changes):
    result = made_up_result(**changes)
    loaded = load_result(result.save(tmp_path / "fit"))
    assert loaded == result and loaded.to_dict() == result.to_dict()
    assert loaded != replace(result, outcome=replace(result.outcome, best=np.zeros(7)))


def test_other_programs_can_read_the_files(tmp_path):
    result = made_up_result(name='γ "Peg": #1\n', remarks=("Hα: 'filled'",))
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary.items() >= result.to_dict().items()
    assert summary["seed"] == 7 and summary["versions"]["numpy"] == np.__version__
    settings = tomllib.loads((tmp_path / "settings.toml").read_text())
    assert settings == {"resolution": 42000, "fix": {"he": 0.1}, "seed": 7}
    for name, table in (("summary", result.to_table()), ("abundances", result.abundance_table())):
        read = Table.read(tmp_path / f"{name}.ecsv")
        assert read.colnames == table.colnames and read.meta["star"] == result.name
        for column in table.colnames:
            np.testing.assert_array_equal(read[column], table[column])
            assert read[column].unit == table[column].unit
    with h5py.File(tmp_path / "draws.h5") as file:
        column = list(file["samples"].attrs["names"]).index("rv")
        assert np.array_equal(file["samples"][:, column], result.samples["rv"])


def test_a_line_named_as_a_formula_stays_text(tmp_path):
    made_up_result(abundances=(LineAbundance("=1+1", "N II", 1, 1, 1, 1),)).save(tmp_path)
    assert Table.read(tmp_path / "abundances.ecsv")["line"][0] == "'=1+1"


def test_nothing_is_overwritten_unasked_and_no_stale_report_stays(tmp_path):
    first, second = made_up_result(), made_up_result(seconds=9.0)
    first.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HotspecError, match="already exists"):
        second.save(tmp_path)
    with pytest.raises(HotspecError, match="is a file"):
        second.save(tmp_path / "notes.txt", overwrite=True)
    assert load_result(tmp_path) == first
    second.save(tmp_path, overwrite=True, report=False)
    assert load_result(tmp_path) == second
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "report.html").exists()


def test_a_failed_save_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        made_up_result(outcome={"state": {"bad": np.array([object()])}}).save(tmp_path / "fit")
    assert not list(tmp_path.iterdir())


def test_missing_damaged_and_newer_results_are_refused(tmp_path):
    with pytest.raises(HotspecError, match="holds no draws"):
        load_result(tmp_path)
    made_up_result().save(tmp_path, report=False)
    with h5py.File(tmp_path / "draws.h5", "r+") as file:
        del file["samples"]
    with pytest.raises(HotspecError, match="damaged"):
        load_result(tmp_path)
    with h5py.File(tmp_path / "draws.h5", "r+") as file:
        file.attrs["version"] = 99
    with pytest.raises(HotspecError, match="upgrade"):
        load_result(tmp_path)
