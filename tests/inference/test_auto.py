import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from inference_targets import KNOWN, assert_recovers, correlated, make_target

from hotspec.errors import HotspecError
from hotspec.inference import auto, run


@pytest.mark.parametrize("size", [1, 13, 30])
def test_a_gaussian_needs_few_models(size):
    known = correlated(size)
    outcome = run("auto", known.target, seed=0)
    assert_recovers(outcome, known)
    assert outcome.evaluations < 3000


@pytest.mark.parametrize("name", KNOWN)
def test_quantiles_are_unbiased_and_as_steady_as_the_ess_promises(name):
    known, levels, runs = KNOWN[name](), np.array([0.025, 0.16, 0.5, 0.84, 0.975]), 40
    quantiles = np.array(
        [
            np.quantile(run("auto", known.target, seed=s).samples, levels, axis=0)
            for s in range(runs)
        ]
    )
    for index in range(len(known.mean)):
        errors = (known.cdf(index, quantiles[..., index]) - levels) / np.sqrt(levels * (1 - levels))
        assert np.abs(errors.mean(axis=0)).max() < 0.03
        assert 1 / np.mean(errors**2) > 400


@pytest.mark.parametrize("name", ["bounded", "banana", "plateau"])
def test_falls_back_on_mcmc_by_itself(name, monkeypatch):
    monkeypatch.setattr(auto, "LOWEST_EFFICIENCY", 1.0)
    known = KNOWN[name]()
    outcome = run("auto", known.target, seed=0, min_ess=600)
    assert outcome.trace.shape[1] == 32
    assert_recovers(outcome, known, min_ess=600)
    longer = run("auto", known.target, seed=0, min_ess=2000, resume=outcome)
    assert_recovers(longer, known, min_ess=2000)


def test_gives_up_within_its_budget_and_says_so():
    def thin_shell(x, xp):
        return (xp.sum(x**2, axis=1, keepdims=True) - 1) / 1e-4

    target = make_target(thin_shell, [-2] * 8, [2] * 8, np.eye(8)[0])
    outcome = run("auto", target, seed=0, settings={"max_evaluations": 60_000})
    assert not outcome.converged
    assert outcome.message.startswith("Not converged")
    assert outcome.evaluations < 61_000


def test_a_posterior_that_is_zero_everywhere_is_an_error():
    target = replace(correlated(2).target, log_likelihood=lambda x: np.full(len(x), np.nan))
    with pytest.raises(HotspecError, match="posterior is zero"):
        run("auto", target, seed=0)


def test_imports_nothing_heavy():
    code = "import sys, hotspec.inference.auto; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "scipy.stats", "scipy.optimize", "sklearn", "emcee"} & set(loaded)
