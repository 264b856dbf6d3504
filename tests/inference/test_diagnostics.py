import numpy as np
import pytest
from blackjax import diagnostics as reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from hotspec.inference.diagnostics import chain_ess, diagnose, split_r_hat
from hotspec.inference.weights import pareto_k, resample


def autoregressive(memory, shape):
    return signal.lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=shape), axis=0)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_ess_of_an_autoregressive_process(memory):
    expected = 80_000 * (1 - memory) / (1 + memory)
    np.testing.assert_allclose(
        chain_ess(autoregressive(memory, (5000, 16, 2))), expected, rtol=0.12
    )


def test_r_hat_agrees_with_blackjax():
    chains = autoregressive(0.95, (200, 4, 3))
    expected = reference.potential_scale_reduction(np.hstack(np.split(chains, 2)), 1, 0)
    np.testing.assert_allclose(split_r_hat(chains), expected, rtol=1e-4)


@pytest.mark.parametrize(("shift", "scale"), [(1, 1), (0, 3), (0, 0)])
def test_one_chain_that_differs_is_noticed(shift, scale):
    chains = autoregressive(0, (1000, 4, 1))
    assert diagnose(chains)[1] < 1.01
    chains[:, 0] = shift + scale * chains[:, 0]
    assert diagnose(chains)[1] > 1.05


def test_draws_that_never_move_have_no_effective_size():
    assert diagnose(np.ones((1000, 4, 1)))[0] < 10


@pytest.mark.parametrize("shape", [-0.2, 0.3, 0.9])
def test_pareto_k_is_the_shape_of_the_tail(shape):
    weights = stats.genpareto.rvs(shape, size=200_000, random_state=0)
    assert pareto_k(np.log(weights)) == pytest.approx(shape, abs=0.1)


@given(st.lists(st.integers(0, 1000), min_size=1).filter(any), st.integers(1, 500))
def test_resampling_gives_each_point_its_share_to_within_one(weights, count):
    weights = np.array(weights) / sum(weights)
    counts = np.bincount(resample(weights, count, np.random.default_rng(0)), minlength=len(weights))
    assert counts.sum() == count
    assert np.all(np.abs(counts - count * weights) < 1)
