"""One simulated star gives its clean answer in every file form, and with every blemish."""

import numpy as np
import pytest
from simulated_stars import star
from spectrum_forms import BLEMISHES, FORMS

import hotspec

TOLERANCES = {"teff": 300, "logg": 0.06, "rv": 1.5}


def measured(source):
    result = hotspec.fit(source, resolution=20_000, min_ess=100)
    assert result.status == "ok", result.warnings
    return {name: np.median(result.samples[name]) for name in TOLERANCES}


@pytest.fixture(scope="module")
def columns():
    clean = star(until=6750)
    return clean.wavelength, clean.flux, clean.error


@pytest.fixture(scope="module")
def clean(columns):
    return {name: pytest.approx(v, abs=TOLERANCES[name]) for name, v in measured(columns).items()}


@pytest.mark.parametrize("form", FORMS)
def test_form(form, columns, clean, tmp_path):
    assert measured(FORMS[form](tmp_path, *columns)) == clean


@pytest.mark.parametrize("blemish", BLEMISHES)
def test_blemish(blemish, columns, clean):
    assert measured(BLEMISHES[blemish](*columns, np.random.default_rng(0))) == clean


@pytest.mark.parametrize("counts", [1, 3000])
def test_gaps_that_hold_noise_instead_of_zeros(counts, columns, clean):
    wavelength, flux, error = columns
    gaps = (abs(wavelength - 4560) < 12) | (abs(wavelength - 5040) < 40) | (wavelength > 6665)
    unlit = np.where(gaps, np.random.default_rng(0).normal(0, error), flux)
    assert measured((wavelength, counts * unlit, counts * error)) == clean
