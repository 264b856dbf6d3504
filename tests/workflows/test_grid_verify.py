import json

import fastwind_stand_in as stand_in
import numpy as np
import pytest

from hotspec.inference.target import Outcome
from hotspec.results import Result
from hotspec.results.records import ExposureInfo, LineFit, Parameter

RECIPE = """
[labels]
teff = [31000, 38000]
logq = [-14, -13]
logg = 3.5
[design]
models = 5
[fastwind]
microturbulence = [5, 15]
"""


def window(name, centre, teff=33_000, vmicro=7.5, rv=60, resolution=10_000):
    """The stand-in's Gaussian through a Gaussian instrument, worked out by hand."""
    wavelength = centre + np.arange(-4, 6, 0.05)
    velocity = (wavelength / centre - 1) * 3e5 - rv
    width = np.hypot(30 + vmicro, 3e5 / resolution / 1.6651)
    flux = 1 - teff / 1e5 * (30 + vmicro) / width * np.exp(-((velocity / width) ** 2))
    error = np.full(len(flux), 0.01)
    return LineFit(name, 0, wavelength, flux, error, flux + 0.02, error, error > 0)


@pytest.fixture
def arguments(tmp_path):
    fixed = {"logg": 3.9, "vmicro": 7.5, "si": 7.5, "vsini": 0.0, "vmacro": 0.0, "rv": 60.0}
    parameters = [Parameter(name, "", value, value, value) for name, value in fixed.items()]
    draws = 33_000 + np.linspace(-100, 100, 201)[:, None]
    Result(
        (Parameter("teff", "K", 31_000, 38_000), *parameters),
        Outcome("auto", draws, draws[100], converged=True, evaluations=201),
        lines=(window("HEI4471", 4471.5), window("HBETA", 4861.3)),
        exposures=(ExposureInfo("star", "", "R 10,000", "barycentric"),),
    ).save(tmp_path / "fit", report=False)
    (tmp_path / "grid.toml").write_text(RECIPE)
    fastwind = stand_in.install(tmp_path / "nlte")
    folders = tmp_path / "fit", tmp_path / "grid.toml", "--out", tmp_path / "out"
    return "grid", "verify", *folders, "--fastwind", fastwind


def test_the_code_runs_at_the_fit_and_is_laid_over_the_data(cli, arguments, tmp_path):
    status, out, err = cli(*arguments, "--fix", "logq=-13.5", "--json")
    found = json.loads(out)
    assert status == 0
    assert "no si" in err
    labels = [found["labels"][name] for name in ("teff", "logg", "vmicro", "logq")]
    assert labels == [33_000, 3.9, 7.5, -13.5]
    (line,) = found["lines"]  # the code has no Hβ
    assert line["chi2_per_pixel"] == pytest.approx({"emulator": 4, "code": 0}, abs=0.01)
    assert (tmp_path / "out/comparison.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in cli(*arguments)[2]


def test_a_missing_label_and_a_failed_model_are_named(cli, arguments, tmp_path):
    assert "--fix logq=VALUE" in cli(*arguments)[2]
    assert not (tmp_path / "out").exists()
    status, _, err = cli(*arguments, "--fix", f"logq=-13,teff={stand_in.DIVERGES}")
    assert status == 1
    assert "not converged" in err
