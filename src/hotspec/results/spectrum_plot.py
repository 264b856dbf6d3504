"""A spectrum as it was read, with its first continuum and what is not the star."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from hotspec.results import panels
from hotspec.results.panels import Axis, Mark, Panel
from hotspec.results.plots import draw_panels
from hotspec.results.wording import printable
from hotspec.spectra import Spectrum
from hotspec.spectra.blemishes import CONTAMINATED, find_spikes
from hotspec.spectra.continuum import first_continuum

_MOST_POINTS = 3000
_CLOSE_UPS = ((3950, 4420), (4420, 4950), (6450, 6750))  # Å: the lines that measure a hot star


def save_spectrum_plot(spectrum: Spectrum, path: Path) -> None:
    """The whole spectrum in its own scale, then the diagnostic ranges, normalised."""
    wavelength, flux = spectrum.wavelength, spectrum.flux
    continuum = np.ones_like(flux) if spectrum.is_normalised else first_continuum(spectrum)
    spikes = find_spikes(spectrum)
    shown = [_panel("as read", "flux", wavelength, flux, continuum, spikes)]
    ranges = [(wavelength > lower) & (wavelength < upper) for lower, upper in _CLOSE_UPS]
    for at in [inside for inside in ranges if inside.sum() > 10] or [wavelength > 0]:
        columns = wavelength[at], flux[at] / continuum[at], np.ones(at.sum()), spikes[at]
        shown.append(_panel("normalised", "flux / continuum", *columns))
    title = f"{spectrum.name or 'Spectrum'} (resolution: {spectrum.describe_resolution()})"
    figure = draw_panels(shown, title=printable(title))
    figure.savefig(path, dpi=130)
    plt.close(figure)


def _panel(
    title: str,
    label: str,
    wavelength: np.ndarray,
    flux: np.ndarray,
    continuum: np.ndarray,
    spikes: np.ndarray,
) -> Panel:
    at, data, level = _binned(wavelength[~spikes], flux[~spikes], continuum[~spikes])
    very_wide = wavelength[-1] > 10 * wavelength[0]
    x = Axis.around(wavelength[[0, -1]], label="wavelength (Å)", margin=0, log=very_wide)
    y = Axis.around(np.nanquantile(data, [0.001, 0.999]), level, label=label, margin=0.1)
    marks = [
        *_contaminated(x),
        panels.curve(at, data, "data"),
        panels.curve(at, level, "model", "continuum"),
    ]
    if spikes.any():
        inset = 0.02 * (y.stop - y.start)
        heights = flux[spikes].clip(y.start + inset, y.stop - inset)
        marks.append(panels.dots(wavelength[spikes], heights, "aside", "spikes"))
    return Panel(title, x, y, marks, wide=True)


def _contaminated(x: Axis) -> list[Mark]:
    bands = [band for band in CONTAMINATED if band.upper > x.start and band.lower < x.stop]
    return [
        panels.span(band.lower, band.upper, "noise", "" if number else "telluric or interstellar")
        for number, band in enumerate(band for band in bands if band.depth >= 0.1)
    ]


def _binned(wavelength: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """Means over even steps in ln λ, with NaN in the gaps so that no line is drawn there."""
    position = np.log(wavelength / wavelength[0])
    cell = (position / (position[-1] or 1) * _MOST_POINTS).astype(int)
    first = np.flatnonzero(np.diff(cell, prepend=-1))
    count = np.diff(first, append=len(cell))
    steps = np.diff(cell[first], prepend=-1)
    gaps = np.flatnonzero(steps > 8 * np.median(steps))
    means = (np.add.reduceat(values, first) / count for values in (wavelength, *columns))
    return [np.insert(mean, gaps, np.nan) for mean in means]
