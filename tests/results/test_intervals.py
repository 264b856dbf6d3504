import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from hotspec.results.intervals import Marginal, highest_density, interval_flag


def exact_interval(distribution, mass):
    def width(tail):
        return distribution.ppf(tail + mass) - distribution.ppf(tail)

    tail = optimize.minimize_scalar(width, bounds=(0, 1 - mass), method="bounded").x
    return distribution.ppf([tail, tail + mass])


@pytest.mark.parametrize("mass", [0.5, 0.68, 0.95])
@pytest.mark.parametrize(
    "distribution", [stats.norm(3, 2), stats.gamma(3), stats.halfnorm(), stats.beta(4, 1.5)]
)
def test_matches_the_exact_interval(distribution, mass):
    draws = distribution.rvs(100_000, random_state=1)
    found = highest_density(draws, mass, *distribution.support())
    assert found == pytest.approx(exact_interval(distribution, mass), abs=0.06 * draws.std())


def test_a_pile_against_a_bound_reaches_it():
    draws = np.abs(np.random.default_rng(0).normal(size=400))
    assert highest_density(draws, 0.68, 0, 50)[0] == 0
    assert highest_density(50 - draws, 0.95, 0, 50)[1] == 50


def test_a_flat_posterior_gives_a_central_interval_that_covers():
    rng = np.random.default_rng(0)
    found = np.array([highest_density(rng.random(400).repeat(5), 0.68, 0, 1) for _ in range(200)])
    assert np.mean(np.diff(found)) == pytest.approx(0.68, abs=0.01)
    assert np.mean(np.abs(found.mean(axis=1) - 0.5) < 0.08) > 0.9


def plateau(rng, count):
    tried = rng.uniform(0, 10, 20 * count)
    return tried[rng.random(len(tried)) < stats.norm.sf(tried, 5, 0.5)][:count]


@pytest.mark.parametrize(
    ("draw", "flag"),
    [
        (lambda rng, n: np.abs(rng.normal(0, 0.01, n)), "upper-limit"),
        (lambda rng, n: np.abs(rng.normal(0, 2.5, n)), "upper-limit"),
        (lambda rng, n: rng.exponential(0.3, n), "upper-limit"),
        (plateau, "upper-limit"),
        (lambda rng, n: 10 - plateau(rng, n), "lower-limit"),
        (lambda rng, n: rng.uniform(0, 10, n), "unconstrained"),
        (lambda rng, n: rng.normal(0.03, 0.01, n), "measured"),
        (lambda rng, n: rng.normal(5, 1.5, n).clip(0, 10), "measured"),
    ],
)
def test_flags_hold_with_400_distinct_draws(draw, flag):
    rng = np.random.default_rng(2)
    flags = [Marginal(draw(rng, 400).repeat(4), 0, 10).flag() for _ in range(200)]
    assert flags.count(flag) >= 199


def test_flags_of_a_cut():
    cuts = [(0, 3), (2, 3), (7, 10), (0.1, 9.9)]
    flags = ["upper-limit", "measured", "lower-limit", "unconstrained"]
    assert [interval_flag(cut, 0, 10) for cut in cuts] == flags


@given(st.lists(st.floats(-1e5, 1e5, width=32), min_size=1, max_size=60), st.floats(0.1, 0.99))
def test_any_draws_give_an_interval_with_about_that_mass(values, mass):
    draws = np.array(values)
    lower, upper = highest_density(draws, mass, -1e5, 1e5)
    assert -1e5 <= lower <= upper <= 1e5
    assert np.sum((draws >= lower) & (draws <= upper)) >= mass * len(draws) - 2
    levels = [0, mass, 1]
    assert Marginal(draws).quantiles(levels) == pytest.approx(np.quantile(draws, levels), abs=1e-6)
