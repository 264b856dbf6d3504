"""A whole model spectrum from SYNSPEC, CMFGEN, PoWR, or any text or FITS file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import require_file
from hotspec.grids import cmfgen
from hotspec.grids.profile import Profile

_USUAL_NAMES = ("obs_fin", "fort.7")
# How the name of a spectrum turns into that of its continuum.
_CONTINUUM_NAMES = {r"^obs_fin.*": "obs_cont", r"\.7(\.gz)?$": r".17\1", r"\.spec$": ".cont"}
_LYMAN_EDGE = 912.0  # Å; below it, CMFGEN's continuum all but vanishes


def read_model_spectrum(
    path: Path, continuum: Path | None = None, reading: Mapping[str, Any] | None = None
) -> Profile:
    """The normalised spectrum in a file, or in a folder of CMFGEN or SYNSPEC output.

    It is divided by `continuum`, or else by the file that its code writes beside it. `reading`
    holds options of `read_spectrum`.
    """
    if path.is_dir():
        found = [file for name in _USUAL_NAMES for file in (path / name, path / "obs" / name)]
        path = next((file for file in found if file.is_file()), found[0])
    require_file(path, "a model's spectrum")
    beside = _continuum_beside(path)
    wavelength, flux = _read(path, reading)
    if continuum is None and (beside is None or abs(np.median(flux) - 1) < 0.2):
        if not 0.5 < np.median(flux) < 2:
            raise HotspecError(f"{path} is not normalised, and has no file of its continuum")
        return Profile(wavelength, flux)

    source = require_file(continuum or beside or path, "a model's continuum")
    known_at, level = _read(source, reading)
    to_surface = 4 * np.pi if source == beside else None  # SYNSPEC writes Eddington fluxes
    if cmfgen.is_cmfgen(path):
        to_surface = cmfgen.surface_factor(path.parent) or cmfgen.surface_factor(path.parent.parent)
    # A continuum is sparse, and may stop up to one step short.
    start, end = 2 * known_at[0] - known_at[1], 2 * known_at[-1] - known_at[-2]
    level = np.interp(wavelength, known_at, level)
    kept = (wavelength >= start) & (wavelength <= end) & (level > 0)
    if kept.sum() < 2:
        raise HotspecError(f"{source} does not cover the wavelengths of {path.name}")
    surface = None if to_surface is None else to_surface * level[kept]
    return Profile(wavelength[kept], flux[kept] / level[kept], surface)


def _continuum_beside(path: Path) -> Path | None:
    names = (re.sub(pattern, new, path.name) for pattern, new in _CONTINUUM_NAMES.items())
    found = (path.with_name(name) for name in names if name != path.name)
    return next((file for file in found if file.is_file()), None)


def _read(file: Path, reading: Mapping[str, Any] | None) -> tuple[np.ndarray, np.ndarray]:
    from hotspec.spectra import read_spectrum

    if cmfgen.is_cmfgen(file):
        wavelength, flux = cmfgen.read_flux(file)
        return wavelength[wavelength > _LYMAN_EDGE], flux[wavelength > _LYMAN_EDGE]
    spectrum = read_spectrum(file, error_column="none", **(reading or {}))
    wavelength, flux = spectrum.wavelength, spectrum.flux
    if any(note.startswith("Dropped") for note in spectrum.notes):
        # Zeros are dropped too, which is harmless only in the black core of a line.
        steps = np.diff(wavelength)
        holes = steps[1:-1] > 1.9 * np.maximum(steps[:-2], steps[2:])
        if (holes & (flux[1:-2] > 0.05 * np.median(flux))).any():
            raise HotspecError(f"{file} has missing values")
    return wavelength, flux
