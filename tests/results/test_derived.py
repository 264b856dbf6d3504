import numpy as np
import pytest
from astropy import constants, units
from made_up_results import made_up_result

from hotspec.inference.target import Outcome
from hotspec.results import Result
from hotspec.results.records import Parameter

STAR = {"teff": (35000, 300), "logg": (3.6, 0.02), "vsini": (250, 5)}


def result_of(gaussians, **known):
    means, widths = np.array(list(gaussians.values()), float).T
    samples = np.random.default_rng(0).normal(means, widths, (20_000, len(means)))
    parameters = tuple(Parameter(name, "", -1e6, 1e6) for name in gaussians)
    return Result(parameters, Outcome("auto", samples, means, True, 1), **known)


def error_of(estimate):
    return (estimate.upper - estimate.lower) / 2


def test_from_a_radius_against_astropy():
    derived = result_of(STAR, radius=(15, 1)).derived
    radius, gravity = 15 * units.R_sun, 10**3.6 * units.cm / units.s**2
    luminosity = 4 * np.pi * radius**2 * constants.sigma_sb * (35000 * units.K) ** 4
    corrected = gravity + (250 * units.km / units.s) ** 2 / radius
    expected = {
        "loggf": 3.6 - 4 * np.log10(3.5),
        "luminosity": np.log10(luminosity.to_value("L_sun")),
        "mass": (gravity * radius**2 / constants.G).to_value("M_sun"),
        "logg_corrected": np.log10(corrected.cgs.value),
        "mass_corrected": (corrected * radius**2 / constants.G).to_value("M_sun"),
    }
    assert {name: one.value for name, one in derived.items()} == pytest.approx(expected, rel=3e-3)
    by_hand = np.hypot(2 / 15, 4 * 300 / 35000) / np.log(10)
    assert error_of(derived["luminosity"]) == pytest.approx(by_hand, rel=0.03)


def test_systematic_errors_are_carried_through():
    loggf = made_up_result().derived["loggf"]
    assert loggf.systematic == pytest.approx(np.hypot(0.1, 4 * np.log10(22500 / 22000)), 1e-3)


def test_a_luminosity_gives_the_radius_back():
    luminosity = result_of(STAR, radius=(15, 0)).derived["luminosity"].value
    derived = result_of(STAR, luminosity=(luminosity, 0.05)).derived
    assert derived["radius"].value == pytest.approx(15, rel=2e-3)
    assert "luminosity" not in derived


def test_mass_loss_rate_takes_vinf_from_the_user_a_parameter_or_the_escape_speed():
    windy = STAR | {"logq": (-12.5, 0.05)}
    expected = pytest.approx(-12.5 + 1.5 * np.log10(15 * 2000), abs=0.005)
    assert result_of(windy, radius=(15, 1), vinf=(2000, 50)).derived["logmdot"].value == expected
    fitted = result_of(windy | {"vinf": (2000, 50), "radius": (15, 1)})
    assert fitted.derived["logmdot"].value == expected
    vinf = result_of(windy, radius=(15, 0)).derived["vinf"]
    escape = np.sqrt(2 * 10**3.6 * 15 * 6.957e10 * (1 - 0.243)) / 1e5
    assert vinf.value == pytest.approx(3 * escape, rel=0.01)
    assert error_of(vinf) == pytest.approx(0.2 * vinf.value, rel=0.05)


def test_no_mass_loss_rate_past_the_eddington_limit():
    derived = result_of(STAR | {"logg": (2, 0.02), "logq": (-12, 0.1)}, radius=(15, 1)).derived
    assert "mass" in derived and "logmdot" not in derived


def test_a_limit_on_the_wind_is_a_limit_on_the_mass_loss_rate():
    samples = -14 + np.abs(np.random.default_rng(0).normal(0, 0.3, (2000, 1)))
    outcome = Outcome("auto", samples, samples[0], True, 1)
    result = Result((Parameter("logq", "", -14, -12),), outcome, radius=(10, 1), vinf=(2000, 100))
    assert result.derived["logmdot"].flag == "upper-limit"


def test_a_cut_is_carried_through_as_a_range():
    samples = np.column_stack([np.full(11, 1e4), np.linspace(3.8, 4.1, 11)])
    bounds = samples[[0, -1]]
    outcome = Outcome("genetic", samples, samples[2], True, 1, "", "chi2-cut", bounds)
    parameters = Parameter("teff", "K", 5e3, 5e4), Parameter("logg", "", 2, 5)
    loggf = Result(parameters, outcome).derived["loggf"]
    assert (loggf.lower, loggf.value, loggf.upper) == pytest.approx((3.8, 3.86, 4.1))


def test_each_star_of_a_binary_and_the_size_is_the_first_ones():
    stars = {"teff_1": (28000, 100), "teff_2": (20000, 100), "logg": (4, 0.01), "rv_2_a": (0, 1)}
    derived = result_of(stars, radius=(7, 0.1)).derived
    assert set(derived) == {"loggf_1", "luminosity_1", "mass_1", "loggf_2"}
    assert derived["loggf_2"].value == pytest.approx(4 - 4 * np.log10(2), abs=1e-3)


def test_labels_of_any_name_derive_nothing():
    assert result_of({"alpha": (1, 0.1)}, radius=(7, 0.1)).derived == {}
