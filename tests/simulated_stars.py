"""Simulated stars that several tests fit."""

import numpy as np

import hotspec

B_STAR = {"teff": 24_000, "logg": 3.9, "he": 0.1, "vmicro": 5, "vsini": 45, "vmacro": 25, "rv": 12}


def star(resolution=20_000, snr=150, seed=0, until=5100, **changes):
    whole = hotspec.synth(resolution=resolution, snr=snr, seed=seed, **B_STAR | changes)
    kept = (whole.wavelength > 3930) & (whole.wavelength < until)
    return with_flux(whole, whole.flux, kept)


def with_flux(spectrum, flux, kept=slice(None), **details):
    columns = (column[kept] for column in (spectrum.wavelength, flux, spectrum.error))
    details = {"resolution": spectrum.resolution, "frame": spectrum.frame} | details
    return hotspec.Spectrum(*columns, **details)


def binary(first, second, ratio, seed, resolution=20_000, snr=200):
    """Two stars whose light ratio is `ratio` at 4500 Å, and follows two blackbodies."""
    one, two = (star(resolution, None, **labels) for labels in (first, second))

    def colour(wavelength):
        hot, cool = (np.expm1(1.438777e8 / (wavelength * s["teff"])) for s in (first, second))
        return hot / cool

    light = ratio * colour(one.wavelength) / colour(4500)
    flux = np.random.default_rng(seed).normal((one.flux + light * two.flux) / (1 + light), 1 / snr)
    error = np.full(len(flux), 1 / snr)
    return hotspec.Spectrum(one.wavelength, flux, error, resolution=resolution, frame="barycentric")


def sigmas_off(result, truth):
    """How many posterior standard deviations each median lies from the truth."""
    return {
        name: abs(np.median(result.samples[name]) - value) / result.samples[name].std()
        for name, value in truth.items()
    }
