import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

from hotspec.errors import HotspecError
from hotspec.grids.sampling import projection_criterion, sample_cube


def everywhere(points):
    return np.ones(len(points), dtype=bool)


def triangle(points):
    return points[:, 0] < points[:, 1]


def test_the_criterion_is_the_papers():
    points = np.random.default_rng(0).random((7, 3))
    terms = [1 / np.prod((a - b) ** 2) for a, b in itertools.combinations(points, 2)]
    assert projection_criterion(points) == pytest.approx(np.mean(terms) ** (1 / 3))


def test_maxpro_is_a_latin_hypercube_far_better_than_random_ones():
    points = sample_cube("maxpro", 150, 6, everywhere, np.random.default_rng(0))
    assert np.allclose(np.sort(points, axis=0).T, (np.arange(150) + 0.5) / 150)
    others = (qmc.LatinHypercube(6, scramble=False, rng=seed).random(150) for seed in range(20))
    assert projection_criterion(points) < 0.5 * min(map(projection_criterion, others))


@given(st.sampled_from(["maxpro", "sobol", "random"]), st.integers(1, 40), st.integers(2, 5))
def test_every_method_gives_the_count_within_the_cut(method, count, dimensions):
    points = sample_cube(method, count, dimensions, triangle, np.random.default_rng(count))
    assert points.shape == (count, dimensions)
    assert triangle(points).all()
    assert len(np.unique(points[:, 0])) == count


@pytest.mark.parametrize("method", ["sobol", "random"])
def test_a_longer_design_starts_with_the_shorter(method):
    short, long = (
        sample_cube(method, n, 3, triangle, np.random.default_rng(1)) for n in (10, 5000)
    )
    assert np.array_equal(short, long[:10])


@pytest.mark.parametrize("method", ["maxpro", "sobol"])
def test_an_empty_domain_is_refused(method):
    with pytest.raises(HotspecError, match="almost none"):
        sample_cube(method, 5, 2, lambda points: points[:, 0] > 1, np.random.default_rng(0))
