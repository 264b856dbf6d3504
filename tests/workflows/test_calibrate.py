import json

import numpy as np
import pytest
from astropy.table import Table

from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid
from hotspec.workflows import calibrate as workflow
from hotspec.workflows.calibrate import calibrate
from hotspec.workflows.grid_example import emulated_grid

OPTIONS = {"resolution": 2000, "snr": 150, "workers": 1, "prior": {"vsini": "100:140"}}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibrate") / "grid.h5"
    emulated_grid(path, models=6, lines=["4300:4600"])
    return path


@pytest.fixture
def fitted(monkeypatch):
    """The spectra that have been fitted."""
    spectra, fit = [], workflow.fit
    monkeypatch.setattr(workflow, "fit", lambda one, **k: spectra.append(one) or fit(one, **k))
    return spectra


def test_models_are_recovered_and_a_longer_run_resumes(grid, tmp_path, fitted):
    options = {"out": tmp_path, "rv": 30, "fix": {"vmacro": 20}, **OPTIONS}
    first = calibrate(grid, models=2, **options)
    found = calibrate(grid, models=3, **options)
    assert len(fitted) == 3 and all(found.fits[row] == own for row, own in first.fits.items())

    table = Table.read(tmp_path / "models.ecsv")
    with Grid(grid) as opened:
        np.testing.assert_array_equal(
            table["teff_true"], opened.labels["teff"].values[[*found.fits]]
        )
    assert np.all(np.abs(table["vsini_true"] - 120) < 20) and len({*table["vsini_true"]}) == 3
    assert {*table["rv_true"]} == {30} and "vmacro" not in found.parameters
    assert found.parameters["teff"].rmse < 1500 and found.parameters["rv"].rmse < 15
    assert not found.wrong_mode and "rv do not follow the prior" in found.warnings[0]
    with pytest.raises(HotspecError, match=r"line_error was 0\.0, is now 0\.1"):
        calibrate(grid, line_error=0.1, **options)


def test_the_command_and_wrong_physics(cli, grid, fitted):
    options = "--resolution", 2000, "--snr", 150, "--prior", "vsini=100:140", "--workers", 1
    status, out, _ = cli("calibrate", grid, "--rows", 4, "--line-error", 0.3, "--json", *options)
    wrong, right = json.loads(out), calibrate(grid, models=[4], **OPTIONS)
    assert (status, wrong["models"], wrong["parameters"]["teff"]["s_z"]) == (0, 1, None)
    assert wrong["parameters"].keys() == right.parameters.keys()
    # Noise and broadening are the same, so that only the lines differ.
    change = np.abs(fitted[0].flux - fitted[1].flux)
    assert change.max() > 0.01 and np.median(change) < 0.5 / 150


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"snr": 0}, "S/N"),
        ({"resolution": 3}, "resolving power"),
        ({"line_error": 10}, "fraction"),
        ({"vsini": 600}, "outside its prior"),
        ({"models": [6]}, "Row 6"),
        ({"models": 0}, "No models"),
        ({"binary": True}, "does not apply"),
        ({"prior": {"teff": "35000:39000"}}, "No model lies within"),
    ],
)
def test_mistakes_are_refused_before_any_work(grid, tmp_path, options, cause):
    with pytest.raises(HotspecError, match=cause):
        calibrate(grid, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
