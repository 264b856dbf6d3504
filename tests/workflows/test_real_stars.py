"""Published spectra against published parameters (Urbaneja 2026, Tables 6 and 7)."""

import functools

import numpy as np
import pytest

import hotspec


@pytest.fixture(scope="module")
def fit(shared):
    return functools.cache(
        lambda name, **options: hotspec.fit(shared / "spectra" / name, **options)
    )


def assert_near(result, **expected):
    assert result.status == "ok", result.warnings
    medians = {name: np.median(result.samples[name]) for name in expected}
    assert medians == {name: pytest.approx(v, abs=within) for name, (v, within) in expected.items()}


def test_gamma_peg(fit):
    result = fit("exStar.norm", resolution=42_000)
    assert_near(result, teff=(21_700, 700), logg=(3.94, 0.2))
    assert_near(result, n=(7.82, 0.2), o=(8.81, 0.2), mg=(7.56, 0.2), si=(7.61, 0.2))
    assert result.samples["teff"].std() >= 100


def test_10_lac(fit):
    result = fit("6_HD 214680_O9V.dat", resolution=85_000)
    assert_near(result, teff=(35_400, 1800), logg=(3.99, 0.2), rv=(-10.5, 3))
    assert result.samples["teff"].std() >= 100


def test_raw_and_normalised_files_of_one_exposure_agree(fit):
    results = [fit(f"exStar.{kind}", resolution=42_000) for kind in ("norm", "fits", "dat")]
    for name, within in {"teff": 300, "logg": 0.06}.items():
        assert np.ptp([np.median(result.samples[name]) for result in results]) < within


def test_fluxed_spectra_of_low_resolution(fit):
    miles = fit("MILES_res2.50_star_m0011V.fits", fwhm=2.5)
    assert_near(miles, teff=(21_700, 1200), logg=(3.94, 0.3))
    stelib = fit("STELIB_v3.2_HD036512.fits", resolution=2000)
    assert_near(stelib, teff=(33_100, 1500), logg=(4.12, 0.3))


def test_an_o8_dwarf_with_broad_lines(fit):
    assert_near(fit("5_HD 41161_O8Vn.dat", resolution=85_000), teff=(35_000, 2500), logg=(3.9, 0.3))


@pytest.mark.parametrize(
    ("name", "resolution", "reason"),
    [
        ("HD46223_O4V.dat", 2500, "upper end"),
        ("HD21291_20151224_192940_N_V46000.fits", None, "poor"),
        ("1_HD 192639_O7.5Iabf.dat", 85_000, "wind"),
        ("BLOeM_1-100_01_Combined.fits", 6200, "floor"),
        ("hermes_spec.fits", None, "--binary"),
    ],
)
def test_stars_beyond_the_emulator_are_suspect(fit, name, resolution, reason):
    result = fit(name, resolution=resolution)
    assert result.status == "suspect"
    assert reason in " ".join(result.warnings)
