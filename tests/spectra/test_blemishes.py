import numpy as np
import pytest
from spectrum_forms import BLEMISHES, gaussians, toy_star

from hotspec.lines import CATALOGUE
from hotspec.spectra import Spectrum
from hotspec.spectra.blemishes import CONTAMINATED, find_spikes

W, F, E, TRUE = toy_star()


@pytest.mark.parametrize("name", ["cosmic_rays", "dead_pixels"])
@pytest.mark.parametrize("resolution", [None, 25_000])
def test_spikes_are_found(name, resolution):
    w, f, e = BLEMISHES[name](W, F, E, np.random.default_rng(0))
    found = find_spikes(Spectrum(w, f, e, resolution=resolution))
    assert found[f != F].mean() > 0.97
    assert found[f == F].mean() < 5e-4


def test_a_dip_narrower_than_the_instrument_allows():
    flux = F.copy()
    flux[9000] *= 0.8
    assert np.flatnonzero(find_spikes(Spectrum(W, flux, E, resolution=25_000))).tolist() == [9000]


@pytest.mark.parametrize("sampling", [1.0, 2.05, 3.0, 6.0])
@pytest.mark.parametrize("known", [True, False])
def test_sharp_lines_and_the_continuum_between_them_are_kept(sampling, known):
    rng = np.random.default_rng(0)
    w, fwhm = np.arange(4500, 4700, 0.05), 0.05 * sampling
    lines = [(at, fwhm, rng.uniform(0.05, 0.7)) for at in rng.uniform(4500, 4700, 150)]
    flux = rng.normal(np.exp(-gaussians(w, lines)), 0.002)
    assert not find_spikes(Spectrum(w, flux, 0.002, fwhm=fwhm if known else None)).any()


def test_the_red_diagnostic_lines_stay_usable():
    for name in ("HALPHA", "HEI5875", "HEI6678"):
        line = CATALOGUE[name]
        over = [
            band for band in CONTAMINATED if band.lower < line.upper and line.lower < band.upper
        ]
        assert all(band.depth < 0.1 for band in over)
