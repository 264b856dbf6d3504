"""The end of the chain on real FASTWIND models: train, then fit unseen ones."""

import pytest
from wind_stars import TRAIN, wind_star

from hotspec.emulators import load_emulator
from hotspec.workflows.fit import fit
from hotspec.workflows.train import train


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    file = tmp_path_factory.mktemp("winds") / "emulator.h5"
    train(TRAIN, file)
    return load_emulator(file)


@pytest.mark.parametrize("row", [0, 2, 4, 5])
def test_a_wind_that_fills_halpha_is_measured(emulator, row):
    spectrum, truth = wind_star(row)
    result = fit(spectrum, emulator=emulator, seed=0)
    logq = result.estimates["logq"]
    assert truth["logq"] > -13.1
    assert (result.status, logq.flag) == ("ok", "measured")
    assert logq.upper - logq.lower < 0.2
    for name in ("logq", "teff", "logg"):
        found = result.estimates[name]
        assert abs(found.value - truth[name]) < 3 * (found.upper - found.lower) / 2


def test_a_wind_that_does_not_show_is_an_upper_limit(emulator):
    spectrum, truth = wind_star(7)
    result = fit(spectrum, emulator=emulator, seed=0)
    logq = result.estimates["logq"]
    assert (result.status, logq.flag) == ("ok", "upper-limit")
    assert truth["logq"] < logq.limit < -13.4


def test_wind_labels_take_priors_like_any_other(emulator):
    spectrum, truth = wind_star(2)
    options = {"fix": {"beta": truth["beta"]}, "prior": {"logq": "-13.5:-12.5"}}
    result = fit(spectrum, emulator=emulator, seed=0, **options)
    assert result.estimates["beta"].flag == "fixed"
    assert result.estimates["logq"].value == pytest.approx(truth["logq"], abs=0.05)
    assert "logq" in result.to_dict()["parameters"]
