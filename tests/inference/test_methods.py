import inspect
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from inference_targets import assert_recovers, correlated

from hotspec.errors import HotspecError
from hotspec.inference import METHODS, Outcome, run, validate
from hotspec.inference.methods import SETTINGS

KNOWN = correlated(3)
SHORT = {name: {"max_evaluations": 600} for name in METHODS} | {
    "least-squares": {},
    "nelder-mead": {"max_evaluations": 100},
    "nested": {"max_evaluations": 600, "live_points": 300},
}


@pytest.mark.parametrize("method", METHODS)
def test_the_table_of_settings_matches_the_method(method):
    function = import_module(f"hotspec.inference.{method.replace('-', '_')}").run
    parameters = inspect.signature(function).parameters.values()
    assert {p.name for p in parameters if p.default is not p.empty} == set(SETTINGS[method])


@pytest.mark.parametrize("method", METHODS)
def test_a_short_run_repeats_with_its_seed_and_can_be_continued(method):
    away = [9, -9, 9] if method in ("least-squares", "nelder-mead") else 0
    target = replace(KNOWN.target, start=KNOWN.mean + KNOWN.sd * away)
    first = run(method, target, seed=3, min_ess=900, settings=SHORT[method])
    if method != "nuts":  # to save a compilation; its randomness comes through the same loop
        again = run(method, target, seed=3, min_ess=900, settings=SHORT[method])
        np.testing.assert_array_equal(first.samples, again.samples)
    assert first.converged == (method == "least-squares") == (not first.message)
    assert all(value.dtype.kind in "fiu" for value in first.state.values())
    rest = run(method, target, seed=3, min_ess=900, resume=first)
    assert rest.converged
    assert rest.evaluations > first.evaluations
    if rest.intervals == "posterior":
        assert_recovers(rest, KNOWN, min_ess=900)
    else:
        assert np.all(np.abs(rest.best - KNOWN.mean) < 0.5 * KNOWN.sd)


@pytest.mark.parametrize("method", ["auto", "metropolis", "ensemble", "genetic"])
def test_continuing_a_finished_run_costs_next_to_nothing(method):
    first = run(method, KNOWN.target, seed=0)
    assert run(method, KNOWN.target, seed=0, resume=first).evaluations - first.evaluations < 70
    assert not np.array_equal(first.samples, run(method, KNOWN.target, seed=1).samples)


def test_only_the_same_method_and_posterior_can_be_continued():
    first = run("auto", KNOWN.target, seed=0)
    with pytest.raises(HotspecError, match="used the method auto"):
        run("metropolis", KNOWN.target, seed=0, resume=first)
    sharper = replace(KNOWN.target, log_likelihood=lambda x: KNOWN.target.log_likelihood(x) - 3)
    for other in (sharper, correlated(4).target):
        with pytest.raises(HotspecError, match="another posterior"):
            run("auto", other, seed=0, resume=first)


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("mcmc", {}, "Unknown method 'mcmc'; choose from auto,"),
        ("genetic", {"walkers": 50}, "Unknown genetic setting 'walkers'; choose from population"),
        ("genetic", {"population": 50.5}, "whole number from 8"),
        ("ensemble", {"steps": float("nan")}, "cannot be nan"),
        ("ensemble", {"steps": "many"}, "cannot be many"),
        ("nested", {"prior_share": 2}, "give a number from 0 to 1"),
        (print, {"steps": 3}, "takes no settings"),
    ],
)
def test_mistakes_are_named(method, settings, message):
    with pytest.raises(HotspecError, match=message):
        validate(method, settings)


def exact(target, rng):
    return rng.choice(KNOWN.points, 3000)


def test_a_users_draws_are_judged_like_any_others():
    outcome = run(exact, KNOWN.target, seed=0)
    assert outcome.method == "exact"
    assert_recovers(outcome, KNOWN)
    sticky = run(lambda *given: np.repeat(exact(*given)[:50], 60, axis=0), KNOWN.target, seed=0)
    assert not sticky.converged
    chains = run(lambda *given: exact(*given).reshape(500, 6, 3), KNOWN.target, seed=0)
    assert (chains.samples.shape, chains.trace.shape) == ((3000, 3), (500, 6, 3))
    with pytest.raises(HotspecError, match="nothing to continue"):
        run(exact, KNOWN.target, seed=0, resume=outcome)


def test_a_users_outcome_is_kept_and_its_models_counted():
    def method(target, rng):
        draws = exact(target, rng)
        return Outcome("mine", draws, draws[np.argmax(target.log_posterior(draws))], True, 0)

    outcome = run(method, KNOWN.target, seed=0)
    assert (outcome.method, outcome.evaluations) == ("mine", 3000)


@pytest.mark.parametrize(
    ("draws", "message"),
    [(None, "shape"), (np.ones((3, 100)), "shape"), (np.full((100, 3), np.nan), "NaN")],
)
def test_a_users_bad_draws_are_refused(draws, message):
    with pytest.raises(HotspecError, match=message):
        run(lambda target, rng: draws, KNOWN.target, seed=0)
