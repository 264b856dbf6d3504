"""Where a fit of velocity and broadening starts: cross-correlation with the grid's mean."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hotspec.broadening import broaden, doppler_shift
from hotspec.model.rebin import Pixels, merge
from hotspec.search.index import GridIndex
from hotspec.search.windows import Nuisance, Stretch, pixels_around

_FASTEST_STAR = 800.0  # km/s
_TRIAL_VSINI = (20.0, 80.0, 220.0)
_SURROUNDINGS = 300.0  # km/s; so that a narrow line is told from its neighbours
_MOST_STRETCHES = 12


def most_telling(index: GridIndex, stretches: Sequence[Stretch], pixels: Pixels) -> list[Stretch]:
    """The few stretches that say most about velocity: steep profiles, where there are good data."""
    information = []
    for stretch in stretches:
        near = pixels_around(stretch.span, stretch.lower, stretch.upper, 0)
        velocity = stretch.span.velocity[near]
        slope = np.gradient(index.terms[stretch.span][0, near], velocity)
        data = pixels[slice(*np.searchsorted(pixels.lower, velocity[[0, -1]]))]
        information.append(np.interp(data.centre, velocity, slope**2) @ data.error**-2)
    return [stretches[i] for i in np.sort(np.argsort(information)[-_MOST_STRETCHES:])]


def first_guess(
    index: GridIndex,
    stretches: Sequence[Stretch],
    pixels: Pixels,
    given: Nuisance,
    free: Collection[str],
) -> Nuisance:
    """`given`, with a rough value for each velocity in `free`."""
    start = replace(given, vmacro=20.0) if "vmacro" in free else given
    if "rv" not in free and "vsini" not in free:
        return start
    trials = []
    for vsini in _TRIAL_VSINI if "vsini" in free else (given.vsini,):
        step = max(vsini / 5, 5.0)
        rv = (
            np.arange(-_FASTEST_STAR, _FASTEST_STAR, step) if "rv" in free else np.array([given.rv])
        )
        trial = replace(start, vsini=vsini)
        explained = np.sum([_explained(index, s, pixels, trial, rv, step) for s in stretches], 0)
        trials.append((explained.max(), replace(trial, rv=float(rv[explained.argmax()]))))
    return max(trials, key=lambda trial: trial[0])[1]


def _explained(
    index: GridIndex, stretch: Stretch, pixels: Pixels, trial: Nuisance, rv: np.ndarray, step: float
) -> np.ndarray:
    """For each `rv`, the χ² removed by the mean profile at its best strength, of either sign."""
    near = pixels_around(stretch.span, stretch.lower, stretch.upper, _SURROUNDINGS)
    velocity, wavelength = stretch.span.velocity[near], stretch.span.wavelength[near]
    shifts = doppler_shift(rv + trial.shifts.get(stretch.name, 0.0))
    data = pixels[slice(*np.searchsorted(pixels.lower, velocity[[0, -1]] + shifts[[0, -1]]))]
    if not len(data):
        return np.zeros(len(rv))
    data = merge(data, 2 * step)
    mean = index.terms[stretch.span][0, near]
    widths = {"vsini": trial.vsini, "vmacro": trial.vmacro, "sigma": float(data.sigma.mean())}
    profile = broaden(wavelength, mean, wavelength, **widths)
    at = data.centre - shifts[:, None]
    weight = ((at > velocity[0]) & (at < velocity[-1])) / data.error**2
    template = np.interp(at, velocity, profile)
    template -= (np.vecdot(weight, template) / (weight.sum(axis=1) + 1e-12))[:, None]
    return ((weight * template) @ (1 - data.flux)) ** 2 / (np.vecdot(weight, template**2) + 1e-6)
