import numpy as np
import pytest
from scipy.stats import truncnorm

from hotspec import HotspecError
from hotspec.grids.domain import Constraint, Domain
from hotspec.model.parameters import build_space
from hotspec.model.priors import Prior
from hotspec.model.velocities import mass_ratio, velocities_vary

DOMAIN = Domain(
    {"teff": (15e3, 40e3), "logg": (2.5, 4.5), "n": (7, 9)},
    (Constraint({"logg": 1, "teff": -5e-5}, 1.75),),
)


def test_names_for_a_binary_seen_twice():
    space = build_space(DOMAIN, stars=2, exposures=2, tie=["abundances"])
    assert " ".join(space.names) == (
        "teff_1 logg_1 n vsini_1 vmacro_1 rv_1_a rv_1_b "
        "teff_2 logg_2 vsini_2 vmacro_2 rv_2_a rv_2_b light_ratio"
    )


def test_a_bare_name_reaches_both_stars_and_a_full_one_overrides_it():
    space = build_space(DOMAIN, stars=2, fix={"LOGG_2": 4.2}, prior={"logg": "3.5:4"})
    priors = dict(zip(space.names, space.priors, strict=True))
    assert (priors["logg_1"], priors["logg_2"]) == (Prior(3.5, 4), Prior(4.2, 4.2))


@pytest.mark.parametrize("spec", ["16000+-2000", "16000 ± 2000", "1.6e4+/-2e3"])
def test_a_gaussian_prior_is_cut_at_the_domain(spec):
    prior = build_space(DOMAIN, prior={"teff": spec}).priors[0]
    expected = truncnorm(-0.5, 12, 16_000, 2000)
    assert prior.log_peak == pytest.approx(expected.logpdf(16_000))
    assert prior.quantile(np.array([0.1, 0.9])) == pytest.approx(expected.ppf([0.1, 0.9]))


def test_draws_respect_the_cut():
    space = build_space(DOMAIN)
    teff, logg = space.draw(np.random.default_rng(0), 500).T[:2]
    assert len(teff) == 500
    assert np.all(logg >= 1.75 + teff / 20_000)
    assert space.uncut_fraction == pytest.approx(1 - 1.25 / 4, abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": {"tef": 2e4}}, "Unknown parameter 'tef'"),
        ({"fix": {"light": 0.5}}, "Unknown parameter"),
        ({"fix": {"teff": 9e4}}, "between 15000 and 40000"),
        ({"prior": {"teff": "1e4:2e4"}}, "outside the domain"),
        ({"prior": {"teff": "3e4:2e4"}}, "LO below HI"),
        ({"prior": {"teff": "2e4"}}, "MEAN\\+-SD"),
        ({"prior": {"vsini": "20+-0"}}, "positive SD"),
        ({"fix": {"teff": 39e3, "logg": 2.6}}, "outside the domain"),
        ({"fix": {"n": 8}, "prior": {"n": (7, 8)}}, "choose one"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(HotspecError, match=message):
        build_space(DOMAIN, **options)


def test_velocities_vary_only_beyond_errors_and_calibration():
    noise, fwhm = np.random.default_rng(0).normal(0, 0.1, (500, 3)), np.full(3, 10.0)
    assert not velocities_vary(noise + np.array([0, 0.8, -0.5]), fwhm)
    assert velocities_vary(noise + np.array([0, 6, -2]), fwhm)


def test_mass_ratio_of_an_orbit():
    phase = np.sin(np.array([[0.3, 1.9, 4.0]]))
    assert mass_ratio(12 + 60 * phase, 12 - 100 * phase) == pytest.approx(0.6)
