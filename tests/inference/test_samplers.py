"""The harness that every sampler passes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from inference_targets import KNOWN, assert_recovers, by_quadrature, make_target

from hotspec.errors import HotspecError
from hotspec.inference import run

SAMPLERS = ("auto", "metropolis", "ensemble", "nuts", "nested")
SETTINGS = {"nested": {"live_points": 300}, "nuts": {"max_evaluations": 150_000}}
CASES = [(method, name) for method in SAMPLERS for name in ("correlated", "bounded", "banana")]
CASES += [(method, name) for method in SAMPLERS[:3] for name in ("ridge", "plateau")]


@cache
def known(name):
    return KNOWN[name]()


@pytest.mark.parametrize(("method", "name"), CASES)
def test_recovers_a_known_distribution(method, name):
    settings = SETTINGS.get(method)
    outcome = run(method, known(name).target, seed=1, settings=settings)
    assert_recovers(outcome, known(name))
    assert outcome.method == method
    assert outcome.r_hat.max() < 1.05
    steps = outcome.trace.reshape(-1, outcome.trace.shape[2])
    exact = known(name).target.log_posterior(steps)
    np.testing.assert_allclose(outcome.trace_score.ravel(), exact, atol=0.02)
    if method == "nested":
        value, error = outcome.log_evidence
        assert abs(value - known(name).log_evidence) < 4 * error < 0.2


@pytest.mark.parametrize("method", ["auto", "metropolis", "ensemble", "nested"])
@pytest.mark.parametrize("factor", [0.01, 25])
def test_a_wrong_start_and_curvature_cost_only_time(method, factor):
    right = known("ridge")
    wrong = replace(
        right.target, precision=factor * right.target.precision, start=np.array([42, 24])
    )
    settings = SETTINGS.get(method)
    assert_recovers(run(method, wrong, seed=2, settings=settings), right)


def two_modes():
    def residuals(x, xp):
        return xp.stack([(xp.abs(x[:, 0]) - 3) / 0.1, (x[:, 1] - x[:, 0]) / 0.2], axis=1)

    return by_quadrature(make_target(residuals, [-5, -5], [5, 5], [3, 3]), 500)


@pytest.mark.parametrize("prior_share", [0.5, 1])
def test_nested_sampling_finds_a_mode_that_it_was_not_told_of(prior_share):
    both = two_modes()
    outcome = run(
        "nested", both.target, seed=0, settings={"prior_share": prior_share, "live_points": 500}
    )
    assert np.mean(outcome.samples[:, 0] < 0) == pytest.approx(0.5, abs=0.08)
    assert outcome.log_evidence[0] == pytest.approx(both.log_evidence, abs=0.15)


@pytest.mark.parametrize("method", ["metropolis", "ensemble"])
def test_a_fixed_number_of_steps_is_taken_whatever_the_quality(method):
    size = {"walkers" if method == "ensemble" else "chains": 14}
    outcome = run(method, known("correlated").target, seed=0, settings={"steps": 100, **size})
    assert outcome.samples.shape == (80 * 14, 4)
    assert not outcome.converged
    assert "effective sample size" in outcome.message


def test_one_long_chain_as_maui_runs_it():
    settings = {"chains": 1, "steps": 12_000}
    outcome = run("metropolis", known("ridge").target, seed=0, min_ess=200, settings=settings)
    assert_recovers(outcome, known("ridge"), min_ess=200)


def test_too_few_walkers_are_refused():
    with pytest.raises(HotspecError, match="give 8 or more"):
        run("ensemble", known("correlated").target, seed=0, settings={"walkers": 6})


@pytest.mark.parametrize("numpy_only", [False, True])
def test_nuts_without_gradients_says_so(numpy_only):
    from jax.tree_util import Partial

    traceable = Partial(lambda points: np.asarray(points)[:, 0]) if numpy_only else None
    with pytest.raises(HotspecError, match="needs gradients"):
        run("nuts", replace(known("ridge").target, traceable=traceable), seed=0)
