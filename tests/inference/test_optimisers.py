from dataclasses import replace

import numpy as np
import pytest
from inference_targets import KNOWN, correlated, make_target
from scipy import stats

from hotspec.errors import HotspecError
from hotspec.inference import run

OPTIMISERS = ["least-squares", "nelder-mead", "genetic"]


@pytest.mark.parametrize("method", OPTIMISERS)
@pytest.mark.parametrize("name", KNOWN)
def test_finds_the_mode_from_elsewhere_through_rounding(method, name):
    known = KNOWN[name]()
    target = known.target
    elsewhere = np.clip(target.start + 1.5 * known.sd, target.lower, target.upper)
    outcome = run(method, replace(target, start=elsewhere), seed=0)
    found, highest = target.log_posterior(np.array([outcome.best, target.start]))
    assert outcome.converged, outcome.message
    assert found > highest - 0.1
    assert np.isfinite(target.log_posterior(outcome.samples)).all()


@pytest.mark.parametrize("method", ["least-squares", "nelder-mead"])
@pytest.mark.parametrize("name", ["correlated", "bounded", "ridge"])
def test_the_covariance_is_that_of_a_gaussian_posterior(method, name):
    known = KNOWN[name]()
    outcome = run(method, replace(known.target, precision=3 * known.target.precision), seed=0)
    assert outcome.intervals == "covariance"
    np.testing.assert_allclose(outcome.samples.std(axis=0), known.sd, rtol=0.06)


@pytest.mark.parametrize("method", OPTIMISERS)
def test_a_mode_on_a_cut(method):
    def residuals(x, xp):
        return (x - 0.7) / 0.1

    target = make_target(residuals, [0, 0], [1, 1], [0.5, 0.5], allowed=lambda x: x.sum(1) <= 1)
    np.testing.assert_allclose(run(method, target, seed=0).best, 0.5, atol=0.03)


def test_without_residuals_least_squares_points_to_nelder_mead():
    known = correlated(3)
    target = replace(known.target, residuals=None)
    with pytest.raises(HotspecError, match="nelder-mead"):
        run("least-squares", target, seed=0)
    samples = run("nelder-mead", target, seed=0).samples
    np.testing.assert_allclose(samples.std(axis=0), known.sd, rtol=0.06)


def test_genetic_intervals_are_specfanns_cut():
    known, data_points, floor = correlated(2), 502, 1000
    target = replace(
        known.target,
        data_points=data_points,
        chi2=lambda x: floor + np.sum(known.target.residuals(x) ** 2, axis=1),
    )
    outcome = run("genetic", target, seed=0, settings={"population": 200, "generations": 60})
    assert outcome.intervals == "chi2-cut"
    assert outcome.trace.shape == (60, 200, 2)
    models = outcome.trace.reshape(-1, 2)
    chi2 = target.chi2(models)
    np.testing.assert_allclose(outcome.trace_score.ravel(), chi2 / 500, rtol=1e-4)
    passed = models[stats.chi2.sf(500 * chi2 / chi2.min(), 500) > 0.32]
    np.testing.assert_allclose(outcome.interval_bounds, [passed.min(0), passed.max(0)])
    reach = np.sqrt(floor * (stats.chi2.isf(0.32, 500) / 500 - 1))
    np.testing.assert_allclose(np.ptp(passed, axis=0) / 2, reach * known.sd, rtol=0.1)


def test_genetic_searches_the_whole_box():
    def residuals(x, xp):
        return xp.concatenate([xp.sin(np.pi * x) / 0.2, x / 0.5], axis=1)

    outcome = run("genetic", make_target(residuals, [-4] * 3, [6] * 3, [3, 3, 3]), seed=0)
    np.testing.assert_allclose(outcome.best, 0, atol=0.03)


def test_genetic_admits_to_missing_a_better_fit():
    def needle(x, xp):
        return xp.minimum(xp.abs(x - 0.9) / 1e-7, 3 + xp.abs(x - 0.2))

    outcome = run("genetic", make_target(needle, [0], [1], [0.9]), seed=0)
    assert not outcome.converged
    assert "below the best fit known" in outcome.message
