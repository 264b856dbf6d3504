import numpy as np
import pytest
from scipy import stats

from hotspec.inference.proposal import Proposal
from hotspec.inference.weights import kish_ess


def test_learns_a_curved_skewed_density_and_knows_its_own():
    rng = np.random.default_rng(0)
    first, skewed = rng.normal(size=2000), stats.gumbel_r.rvs(size=2000, random_state=rng)
    latent = np.column_stack(
        [first, first**2 / 2 + skewed, rng.normal(size=2000) * np.exp(first / 3)]
    )
    proposal, _ = Proposal.learn(latent, np.ones(2000))
    drawn, log_density = proposal.draw(rng, 40_000)
    np.testing.assert_allclose(proposal.log_density(drawn), log_density)
    x, y, z = drawn.T
    exact = stats.norm.logpdf(x) + stats.gumbel_r.logpdf(np.maximum(y - x**2 / 2, -9))
    log_weights = exact + stats.norm.logpdf(z, scale=np.exp(x / 3)) - log_density
    assert np.exp(log_weights).mean() == pytest.approx(1, abs=0.015)
    assert kish_ess(log_weights) > 0.7 * 40_000


def test_optimism_follows_what_leaving_a_point_out_would_change():
    latent = np.random.default_rng(0).standard_t(5, size=(200, 2))
    proposal, optimism = Proposal.learn(latent, np.ones(200))
    left_out = [
        Proposal.learn(latent, 1 - np.eye(200)[index])[0].log_density(latent[[index]])[0]
        for index in range(200)
    ]
    exact = proposal.log_density(latent) - left_out
    # To first order only, and erring on the side that widens the intervals.
    assert exact.mean() < optimism.mean() < 2 * exact.mean()
    assert np.corrcoef(optimism, exact)[0, 1] > 0.7


def test_identical_draws_still_give_a_density():
    proposal, _ = Proposal.learn(np.ones((50, 3)), np.ones(50))
    assert all(np.isfinite(part).all() for part in proposal.draw(np.random.default_rng(0), 9))
