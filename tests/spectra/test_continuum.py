import numpy as np
import pytest
from spectrum_forms import BLEMISHES, toy_star

from hotspec.spectra import Spectrum
from hotspec.spectra.continuum import first_continuum

W, F, E, TRUE = toy_star(3900, 5100)


def near_balmer(wavelength):
    return np.abs(wavelength[:, None] - [4101.7, 4340.5, 4861.3]).min(axis=1) < 20


@pytest.mark.parametrize("shape", ["raw_counts", "fluxed", "wavy_continuum"])
@pytest.mark.parametrize("blemish", ["descending", "cosmic_rays", "nebular_emission", "gaps"])
def test_the_continuum_is_found_and_the_wings_are_kept(shape, blemish):
    w, f, e = BLEMISHES[blemish](W, F, E, np.random.default_rng(0))
    star = Spectrum(*BLEMISHES[shape](w, f, e, None))
    true = BLEMISHES[shape](star.wavelength, 1, 1, None)[1]
    error = first_continuum(star) / true - 1
    assert np.sqrt(np.mean(error**2)) < 0.004
    assert abs(error[near_balmer(star.wavelength)].mean()) < 0.005


def test_the_blaze_of_separate_orders_is_taken_out():
    star = Spectrum(*BLEMISHES["blazed_orders"](W, F, E, None))
    error = star.flux / first_continuum(star) - np.interp(star.wavelength, W, F)
    assert np.sqrt(np.mean(error[near_balmer(star.wavelength)] ** 2)) < 0.007


@pytest.mark.parametrize("snr", [1, 5, 30])
def test_noise_brings_no_bias(snr):
    star = Spectrum(W, np.random.default_rng(0).normal(7, 7 / snr, len(W)))
    assert first_continuum(star).mean() == pytest.approx(7, rel=0.015 / snr + 5e-4)


def test_a_model_removes_the_bias_of_crowded_lines():
    model = TRUE * (0.98 + 0.02 * np.sin(8 * W))
    star = Spectrum(W, 50 * F * model / TRUE, 50 * E)
    partial = np.where(W < 4950, model, np.nan)
    assert first_continuum(star).mean() < 49.6
    assert first_continuum(star, partial)[W < 4900] == pytest.approx(50, rel=0.004)


@pytest.mark.parametrize("strength", [0.6, 1.5])
def test_a_model_with_wrong_wings_is_not_made_to_fit(strength):
    error = first_continuum(Spectrum(W, F, E), TRUE**strength) - 1
    assert np.abs(error[near_balmer(W)]).max() < 0.005


def test_windows_round_single_lines():
    kept = np.abs(W[:, None] - [4101.7, 4340.5, 4471.5, 4861.3]).min(axis=1) < 20
    assert first_continuum(Spectrum(W[kept], 9 * F[kept])) == pytest.approx(9, rel=0.02)


@pytest.mark.parametrize("flux", [[1, 2, 3], -F, F - TRUE, F[:50], TRUE, F * 1e-17])
def test_any_spectrum_gets_a_positive_continuum(flux):
    continuum = first_continuum(Spectrum(W[: len(flux)], flux))
    assert np.isfinite(continuum).all() and (continuum > 0).all()
