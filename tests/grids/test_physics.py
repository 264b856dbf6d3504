import astropy.constants as const
import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotspec.errors import HotspecError
from hotspec.grids import physics

RULES = {"radius_from": "unevolved", "vinf_from": "smooth", "mass_loss_from": "label"}


def luminosity(teff, radius):
    return (4 * np.pi * (radius * u.R_sun) ** 2 * const.sigma_sb * (teff * u.K) ** 4).to(u.L_sun)


def mass(logg, radius):
    return (10**logg * u.cm / u.s**2 * (radius * u.R_sun) ** 2 / const.G).to(u.M_sun)


@pytest.mark.parametrize(
    ("gravity", "supergiant", "mbol"),
    [(3.0, False, -2.98), (2.0, False, -6.74), (1.5, True, -7.89), (1.19, True, -9.3963)],
)
def test_radius_gives_the_relations_bolometric_magnitude(gravity, supergiant, mbol):
    radius = physics.fglr_radius(20_000, gravity + 4 * np.log10(2), supergiant=supergiant)
    assert 4.74 - 2.5 * np.log10(luminosity(20_000, radius).value) == pytest.approx(mbol, abs=1e-3)


@given(teff=st.floats(15_000, 40_000), logg=st.floats(3.5, 4.4), logq=st.floats(-15, -12))
def test_a_completed_model_agrees_with_astropy(teff, logg, logq):
    found = physics.complete({"teff": teff, "logg": logg, "logq": logq}, **RULES)
    radius = found["radius"]
    opacity = const.sigma_T / const.m_p * 1.2 / 1.4
    eddington = 4 * np.pi * const.G * mass(logg, radius) * const.c / opacity
    gamma = float(luminosity(teff, radius) / eddington)
    escape = np.sqrt(2 * const.G * mass(logg, radius) * (1 - gamma) / (radius * u.R_sun))
    ratio = np.clip(1.25 + (teff - 17_000) * 1.75 / 6000, 1.25, 3)
    assert found["vinf"] == pytest.approx(ratio * escape.to_value("km/s"), rel=1e-3)
    back = physics.complete({"teff": teff, "logg": logg, "mdot": found["mdot"]}, **RULES)
    assert back["logq"] == pytest.approx(logq)


def test_the_steps_of_kudritzki_and_puls():
    ratios = physics.terminal_ratio(np.array([10_000, 10_001, 20_999, 21_000]), smooth=False)
    assert ratios.tolist() == [1.0, 1.4, 1.4, 2.65]


@pytest.mark.parametrize(("teff", "expected"), [(40_000, -6.697), (20_000, -6.688)])
@pytest.mark.parametrize("metallicity", [1, 0.5])
def test_vink_at_the_point_where_only_its_constant_is_left(teff, expected, metallicity):
    radius = float(np.sqrt(1e5 * u.L_sun / luminosity(teff, 1)))
    logg = np.log10(30 / mass(0, radius).value)
    gamma = 7.66e-5 * 0.325 * 1e5 / 30
    escape = np.sqrt(2 * const.G * 30 * u.M_sun * (1 - gamma) / (radius * u.R_sun))
    mdot = physics.vink_mass_loss(teff, logg, radius, 2 * escape.to_value("km/s"), metallicity)
    assert np.log10(mdot) == pytest.approx(expected + 0.85 * np.log10(metallicity), abs=2e-3)


@pytest.mark.parametrize("wind", [{}, {"logq": -13, "mdot": 1e-6}])
def test_the_wind_is_stated_once(wind):
    with pytest.raises(HotspecError, match="exactly one"):
        physics.complete({"teff": 3e4, "logg": 4} | wind, **RULES)
