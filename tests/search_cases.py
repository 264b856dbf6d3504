"""Small grids of Gaussian lines, stars made from them, and the brute force to compare with."""

import numpy as np
import pytest

from hotspec import Spectrum
from hotspec.broadening import broaden, instrument_sigma, pixel_edges
from hotspec.grids.grid import Grid, Label, create_grid

AXES = {
    "HGAMMA": np.linspace(4320, 4360, 201),
    "SIIII4552": np.linspace(4545, 4560, 161),
    "HEI4471": 4471.5 + 9 * np.sinh(np.linspace(-2, 2, 121)) / np.sinh(2),
}
RESOLUTION = 20_000
MOTION = {"vsini": 60.0, "vmacro": 25.0, "rv": 35.0}
GIVEN = MOTION | {"resolution": RESOLUTION}


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Import this into a test module to keep indexes out of the user's cache."""
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: folder)


def toy_flux(wavelength, teff, logg, si, vmicro):
    """(models, pixels)."""
    heat, logg, si, vmicro = (np.asarray(x, float)[:, None] for x in (teff / 1e4, logg, si, vmicro))

    def line(centre, strength, width):
        return strength * np.exp(-0.5 * ((wavelength - centre) / width) ** 2)

    sharp = np.hypot(0.12, 0.012 * vmicro)
    return np.exp(
        -line(4340.5, 0.9 / heat, 0.9 * logg - 1.2)
        - line(4340.5, 0.3, 3 * sharp)
        - line(4471.5, 0.7 * np.exp(-((heat - 2.2) ** 2)), 2 * sharp + 0.1 * logg)
        - line(4552.6, 0.2 * heat * 10 ** (0.5 * (si - 7.5)), sharp)
    )


def toy_labels(count, seed=0):
    generator = np.random.default_rng(seed)
    return {
        "teff": generator.uniform(16_000, 32_000, count).round(),
        "logg": generator.uniform(3.0, 4.4, count).round(3),
        "si": generator.uniform(7.0, 8.0, count).round(3),
        "vmicro": generator.choice([5.0, 10.0, 15.0], count),
    }


def write_grid(path, labels, axes=AXES, change=lambda name, flux: flux, **options):
    """`change` may spoil or roughen the fluxes of each segment."""
    solution = np.where(labels["teff"] > 24_000, "fast", "δ-slow")
    stored = {name: Label(values) for name, values in (labels | {"solution": solution}).items()}
    with create_grid(path, stored, axes, **options) as segments:
        for name, axis in axes.items():
            segments[name]["flux"][:] = change(name, toy_flux(axis, **labels))
    return path


def roughen(name, flux):
    """Detail that no small basis can hold."""
    return flux + np.random.default_rng(len(name)).normal(0, 0.004, flux.shape)


def make_star(labels, row=0, *, snr=150, shifts=None, offsets=None, step=0.08, **motion):
    """A star from 4300 to 4600 Å, computed afresh. Shifts and offsets are by the name in AXES."""
    own = {name: values[row : row + 1] for name, values in labels.items()}
    fine, wavelength = np.geomspace(4280, 4620, 12_000), np.arange(4300, 4600, step)
    motion = MOTION | {"sigma": float(instrument_sigma(RESOLUTION))} | motion
    flux = np.ones(len(wavelength))
    for name, axis in AXES.items():
        near = np.abs(wavelength - axis.mean()) < 35
        moved = motion | {"rv": motion["rv"] + (shifts or {}).get(name, 0)}
        flux[near] = broaden(fine, toy_flux(fine, **own)[0], pixel_edges(wavelength[near]), **moved)
        flux[near] *= 1 + (offsets or {}).get(name, 0)
    generator = np.random.default_rng(1)
    error = generator.uniform(0.8, 1.25, len(flux)) / snr
    return Spectrum(wavelength, flux + error * generator.normal(size=len(flux)), error)


def brute_force(path, star, result, **motion):
    """χ² of every model, broadened whole, on the pixels that `result` compared."""
    lower, upper = pixel_edges(star.wavelength)
    used = np.searchsorted(upper, np.concatenate([line.wavelength for line in result.lines]))
    assert len(set(used)) == len(used), "a pixel was counted twice"
    with Grid(path) as grid:
        chi2, sigma = np.zeros(len(grid)), instrument_sigma(RESOLUTION, grid.resolving_power)
        how = MOTION | motion | {"sigma": float(sigma)}
        for segment in grid.segments.values():
            axis, flux, seen = segment.wavelength, segment.flux(), star.wavelength[used]
            at = used[(seen > axis[0] - 10) & (seen < axis[-1] + 10)]
            if not len(at):
                continue
            if len(flux) > len(axis):
                model = flux @ broaden(axis, np.eye(len(axis)), (lower[at], upper[at]), **how)
            else:
                model = broaden(axis, flux, (lower[at], upper[at]), **how)
            chi2 += (((model - star.flux[at]) / star.error[at]) ** 2).sum(axis=1)
    return chi2


def rows_of(matches):
    return [match.index for match in matches]
