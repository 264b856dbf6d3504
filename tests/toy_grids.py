"""Small grids of analytic profiles, whose exact spectra are known at any labels."""

import numpy as np
from scipy.stats import qmc

from hotspec.grids.domain import Domain
from hotspec.grids.grid import Label, create_grid

DOMAIN = Domain({"teff": (20e3, 40e3), "logg": (3.0, 4.5), "he": (0.05, 0.2), "si": (7.0, 8.0)})
# Unevenly spaced about the centre, as FASTWIND's are.
OFFSETS = 6 * np.sinh(np.linspace(-2.5, 2.5, 61)) / np.sinh(2.5)
CENTRES = {"HEI4471": 4471.5, "SIIII4552": 4552.6, "HEII4686": 4685.7}


def toy_flux(name, wavelength, labels, centres=CENTRES):
    teff, logg, he, si = (labels[:, [i]] for i in range(4))
    peak = 22e3 + 4e3 * (list(centres).index(name) % 4) + 2e3 * (logg - 4)
    amount = 10 ** (si - 7.5) if name.startswith("SI") else he / 0.1
    strength = amount * np.exp(-(((teff - peak) / 12e3) ** 2))
    width = 0.3 * 10 ** (0.3 * (logg - 3)) * np.sqrt(teff / 3e4)
    opacity = strength / (1 + ((wavelength - centres[name]) / width) ** 2) ** 2
    return 1 - 0.6 * opacity / (1 + opacity)


def toy_continuum(wavelength, labels):
    return 1e8 * (labels[:, :1] / 3e4) ** 1.8 * (wavelength / 4500) ** -3.5


def toy_labels(count, seed=0):
    return qmc.scale(qmc.Halton(4, rng=seed).random(count), DOMAIN.lower, DOMAIN.upper)


def named(labels):
    return dict(zip(DOMAIN.names, labels.T, strict=True))


def write_toy_grid(path, labels, *, centres=CENTRES, extra=None, domain=DOMAIN):
    columns = {name: Label(values) for name, values in named(labels).items()} | (extra or {})
    axes = {name: centre + OFFSETS for name, centre in centres.items()}
    with create_grid(path, columns, axes, domain=domain, with_continuum=True) as segments:
        for name, wavelength in axes.items():
            segments[name]["flux"][:] = toy_flux(name, wavelength, labels, centres)
            segments[name]["continuum"][:] = toy_continuum(wavelength, labels)
    return path
