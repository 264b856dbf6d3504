"""From whatever the user has to a `Spectrum`."""

from os import PathLike
from typing import Any

import numpy as np

from hotspec.files import require_file
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.spectrum import Spectrum
from hotspec.spectra.text_table import parse_table


def read_spectrum(source: Any, **options: Any) -> Spectrum:
    """Read a spectrum; the options are the fields of `ReadOptions`."""
    chosen = ReadOptions(**options)
    if isinstance(source, str | PathLike):
        file = require_file(source, "a spectrum")
        content = file.read_bytes()
        if content.startswith(b"SIMPLE"):
            from astropy.io import fits

            flux, header = fits.getdata(file, header=True)
            pixel = np.arange(flux.shape[-1]) + 1 - header.get("CRPIX1", 1)
            columns = [header["CRVAL1"] + header["CDELT1"] * pixel, np.atleast_2d(flux)[0]]
        else:
            columns = list(parse_table(content).columns.values())[:3]
        source = Spectrum(*columns, name=file.stem, source=str(file))
    elif not isinstance(source, Spectrum):
        source = Spectrum(*source)
    return source.with_resolution(chosen.resolution, chosen.fwhm)


as_spectrum = read_spectrum
