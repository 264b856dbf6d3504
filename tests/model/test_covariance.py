import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from hotspec.model.covariance import Covariance


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 5), st.integers(0, 99))
def test_matches_the_dense_gaussian(sizes, rank, seed):
    rng, ends = np.random.default_rng(seed), np.cumsum([0, *sizes])
    windows = list(map(slice, ends[:-1], ends[1:]))
    variance, columns = rng.uniform(0.5, 2, ends[-1]), rng.normal(size=(ends[-1], rank))
    scales, residual = rng.uniform(0, 3, (len(sizes), rank)), rng.normal(size=(ends[-1], 1))
    scaled = [columns[rows] * scale for rows, scale in zip(windows, scales, strict=True)]
    dense = np.diag(variance) + block_diag(*(block @ block.T for block in scaled))

    covariance = Covariance(windows, variance, columns, scales)
    chi2 = covariance.chi2_by_window(residual).sum()
    expected = multivariate_normal(cov=dense).logpdf(residual[:, 0])
    assert covariance.log_normalisation - chi2 / 2 == pytest.approx(expected)
    assert (covariance.stacked(residual) ** 2).sum() == pytest.approx(chi2)
