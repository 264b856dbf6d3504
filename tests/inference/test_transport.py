import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inference_targets import KNOWN

from hotspec.inference import Target
from hotspec.inference.transport import Transport
from hotspec.inference.weights import kish_ess


def random_transport(rng):
    """Any rank, any scales, a start that may lie on a bound, and some parameters squared."""
    size = rng.integers(1, 7)
    lower = rng.choice([0.0, 3.0], size)
    upper = lower + 10 ** rng.uniform(-1, 3, size)
    squared = rng.random(size) < 0.5
    width = np.where(squared, upper**2 - lower**2, upper - lower)
    root = rng.normal(size=(rng.integers(size + 1), size)) * 10 ** rng.uniform(0, 2, size) / width
    start = lower + (upper - lower) * np.clip(rng.uniform(-0.3, 1.3, size), 0, 1)
    slope = rng.normal(size=size) * 10 / width
    names = tuple("abcdef"[:size])
    return Transport(Target(names, lower, upper, None, None, start, root.T @ root, squared, slope))


@given(st.integers(0, 10**6))
def test_the_map_inverts_and_its_jacobian_is_that_of_differences(seed):
    rng = np.random.default_rng(seed)
    transport = random_transport(rng)
    target = transport.target
    latent = rng.logistic(size=(20, len(target.names)))
    points, log_jacobian = transport.forward(latent)
    assert np.all((points > target.lower) & (points < target.upper))
    np.testing.assert_allclose(transport.inverse(points), latent, atol=1e-5)
    steps = 1e-4 * np.eye(latent.shape[1])
    for z, expected in zip(latent[:5], log_jacobian, strict=False):
        jacobian = (transport.forward(z + steps)[0] - transport.forward(z - steps)[0]) / 2e-4
        assert np.linalg.slogdet(jacobian)[1] == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 10**6))
def test_far_tails_and_bounds_stay_finite(seed):
    rng = np.random.default_rng(seed)
    transport = random_transport(rng)
    target = transport.target
    points, log_jacobian = transport.forward(rng.choice([-1e6, 1e6], (8, len(target.names))))
    assert np.all((points >= target.lower) & (points <= target.upper))
    assert np.isfinite(log_jacobian).all()
    assert np.isfinite(transport.inverse(np.array([target.lower, target.upper]))).all()


def test_jax_gives_the_same_map():
    transport = Transport(KNOWN["ridge"]().target)
    latent = np.random.default_rng(0).logistic(size=(50, 2))
    pairs = zip(transport.forward(jnp.asarray(latent)), transport.forward(latent), strict=True)
    for single, double in pairs:
        np.testing.assert_allclose(single, double, atol=5e-3)


@pytest.mark.parametrize("name", ["correlated", "bounded", "ridge"])
def test_the_map_alone_is_a_good_proposal_for_a_cut_gaussian(name):
    known = KNOWN[name]()
    _, log_weights = Transport(known.target).pilot(np.random.default_rng(0), 20_000)
    assert kish_ess(log_weights) > 8000
    assert np.log(np.exp(log_weights).mean()) == pytest.approx(known.log_evidence, abs=0.04)
