import dataclasses
import pickle

import numpy as np
import pytest
from astropy import units as u
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from spectrum_forms import BLEMISHES, toy_star

from hotspec.errors import HotspecError
from hotspec.spectra import Spectrum

W, F, E, TRUE = toy_star()


def spoilt(name):
    return BLEMISHES[name](W, F, E, np.random.default_rng(1))


@pytest.mark.parametrize("name", BLEMISHES)
@pytest.mark.parametrize("columns", [2, 3])
def test_pixels_are_good_and_ascending(name, columns):
    star = Spectrum(*spoilt(name)[:columns])
    assert (np.diff(star.wavelength) > 0).all()
    assert np.isfinite(star.flux).all() and (star.flux != 0).all() and (star.error > 0).all()


@given(
    st.lists(st.tuples(st.integers(4000, 4040), st.floats(-5, 5) | st.just(np.nan)), max_size=80)
)
def test_any_pixels_give_a_spectrum_or_a_refusal(pixels):
    try:
        star = Spectrum(*np.reshape(pixels, (-1, 2)).T)
    except HotspecError:
        return
    assert len(star.flux) >= 3 and (np.diff(star.wavelength) > 0).all()
    assert np.isfinite(star.flux).all() and (star.error > 0).all()


@pytest.mark.parametrize("name", ["descending", "unsorted"])
def test_order_does_not_matter(name):
    np.testing.assert_array_equal(Spectrum(*spoilt(name)).flux, F)


@pytest.mark.parametrize("errors", [True, False])
def test_overlapping_orders_are_merged_by_weight(errors):
    rng = np.random.default_rng(0)
    w = np.r_[np.arange(4000, 4100, 0.02), np.arange(4050.01, 4150, 0.02)]
    sigma = np.repeat([0.01, 0.05], 5000)
    star = Spectrum(w, rng.normal(1, sigma), sigma if errors else None)
    shared = np.abs(star.wavelength - 4075) < 8
    best = (0.01**-2 + 0.05**-2) ** -0.5
    assert star.flux[shared].std() == pytest.approx(best, rel=0.1)
    assert np.median(star.error[shared]) == pytest.approx(best, rel=0.1)


def test_errors_follow_the_local_noise():
    sigma = np.geomspace(0.003, 0.1, len(W))
    star = Spectrum(W, np.random.default_rng(0).normal(TRUE, sigma))
    assert np.quantile(star.error / sigma, [0.16, 0.5, 0.84]) == pytest.approx(1, abs=0.15)
    assert star.correlated_pixels == 1


@pytest.mark.parametrize("width", [0.7, 1.5, 3])
def test_correlated_noise(width):
    noise = gaussian_filter1d(np.random.default_rng(0).normal(size=len(W)), width)
    star = Spectrum(W, TRUE + 0.02 * noise / noise.std())
    assert np.median(star.error) == pytest.approx(0.02, rel=0.15)
    assert star.correlated_pixels == pytest.approx(2 * np.sqrt(np.pi) * width, rel=0.3)


def test_errors_are_raised_only_when_too_small():
    assert Spectrum(*spoilt("errors_too_small")).error == pytest.approx(E, rel=0.08)
    np.testing.assert_array_equal(Spectrum(W, F, E).error, E)
    np.testing.assert_array_equal(Spectrum(W, TRUE, E).error, E)


def test_what_counts_as_normalised():
    assert Spectrum(W, F).is_normalised
    assert Spectrum(*toy_star(snr=8)[:3]).is_normalised
    assert Spectrum(W, F * (1 + 0.02 * np.sin(W / 30))).is_normalised
    assert not Spectrum(W, F * 1.1).is_normalised
    assert not Spectrum(W, F * (W / W.mean()) ** -1).is_normalised


def test_resolution():
    star = Spectrum(W[::-1] / 10 * u.nm, F, resolution=W[::-1] * 2)
    assert star.resolving_power(4500) == pytest.approx(9000)
    assert star.with_resolution(fwhm=0.05 * u.nm).describe_resolution() == "FWHM 0.5 Å"
    assert star.with_resolution(85_000).describe_resolution() == "R 85,000"
    assert Spectrum(W, F).resolving_power(4500) is None


def test_it_is_immutable_and_travels_to_workers():
    flux = F.copy()
    star = Spectrum(W, flux, E, name="a")
    flux[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(star)).flux, F)
    with pytest.raises(dataclasses.FrozenInstanceError):
        star.name = "b"
    with pytest.raises(ValueError, match="read-only"):
        star.flux[0] = 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Spectrum(W, F[1:]),
        lambda: Spectrum(W * u.kg, F),
        lambda: Spectrum(W, F * np.nan),
        lambda: Spectrum(W * 0 + 4000, F),
        lambda: Spectrum(W, F, resolution=0),
        lambda: Spectrum(W, F, resolution=1000, fwhm=1),
        lambda: Spectrum(W, F, frame="lunar"),
    ],
)
def test_bad_input(make):
    with pytest.raises(HotspecError):
        make()
