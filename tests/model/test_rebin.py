import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from hotspec.model.rebin import Pixels, degrade, merge


@given(st.floats(0.5, 40), st.integers(0, 99))
def test_merging_keeps_the_integral_and_spans_no_gap(width, seed):
    rng = np.random.default_rng(seed)
    edges, kept = np.cumsum(rng.uniform(0.8, 1.2, 301)), rng.random(300) > 0.1
    pixels = Pixels(edges[:-1], edges[1:], rng.random(300), np.full(300, 0.1), np.ones(300))[kept]
    bins = merge(pixels, width)
    size, merged = pixels.upper - pixels.lower, bins.upper - bins.lower
    assert merged.sum() == pytest.approx(size.sum())
    assert merged @ bins.flux == pytest.approx(size @ pixels.flux)
    assert np.linalg.norm(merged * bins.error) == pytest.approx(np.linalg.norm(size * pixels.error))


def test_degrading_is_a_gaussian_filter():
    flux = np.random.default_rng(0).random(400)
    smooth = degrade(2.0 * np.arange(400), flux, 9.0)
    assert smooth[30:-30] == pytest.approx(gaussian_filter1d(flux, 4.5)[30:-30], abs=1e-4)
