"""The wavelength axis of a FITS image.

Follows Greisen et al. (2006) for the standard types, and Valdes (1993) for IRAF's. astropy.wcs
knows neither IRAF's conventions nor the logarithmic axes of SDSS, LAMOST and HERMES.
"""

import re
from collections.abc import Iterator
from itertools import count, islice, takewhile

import numpy as np
from numpy.polynomial import chebyshev, legendre

from hotspec.errors import HotspecError
from hotspec.spectra.column_names import unit_in
from hotspec.spectra.metadata import Header
from hotspec.spectra.units import angstroms_in, undo_logarithm

_WAT_CARD = 68  # characters, of which FITS readers drop the trailing blanks
_NOT_WAVELENGTH = ("RA-", "DEC-", "GLON", "GLAT", "FREQ", "VELO", "VRAD", "VOPT", "ENER", "TIME")
_LARGEST_LOGARITHM = 13


def is_multispec(header: Header) -> bool:
    return "multispec" in header.text("WAT0_001") or header.text("CTYPE1") == "MULTISPE"


def has_axis(header: Header) -> bool:
    if header.text("CTYPE1").upper().startswith(_NOT_WAVELENGTH):
        return False
    start, step = _start_and_step(header)
    return is_multispec(header) or (bool(start and step) and (start, step) != (1, 1))


def axis_unit(header: Header) -> str | None:
    iraf = re.findall(r"\bunits=(\S+)", _attributes(header, 1))
    stated = (unit for unit in [header.text("CUNIT1"), *iraf] if angstroms_in(unit))
    return next(stated, None) or unit_in(header.text("CTYPE1").lower())


def axis_medium(axis_type: str) -> str | None:
    """The standard types fix the medium; free text such as WAVELENGTH does not."""
    return {"WAVE": "vacuum", "AWAV": "air"}.get(axis_type.upper().partition("-")[0])


def wavelengths(header: Header, length: int) -> np.ndarray:
    """The axis in the file's own unit; for multispec, one row for each order."""
    pixel = np.arange(1.0, length + 1)
    if is_multispec(header):
        physical = (pixel - (header.number("LTV1") or 0)) / (header.number("LTM1_1") or 1)
        orders = re.findall(r'spec\d+\s*=\s*"([^"]*)"', _attributes(header, 2))
        try:
            return np.stack([_order(map(float, order.split()), physical) for order in orders])
        except (ValueError, IndexError, StopIteration):
            raise HotspecError(
                "Its multispec dispersion solution is missing or damaged; calibrate it again."
            ) from None

    start, step = _start_and_step(header)
    reference = header.number("CRPIX1")
    offset = step * (pixel - (1 if reference is None else reference))
    unit = angstroms_in(axis_unit(header) or "Å") or 1
    holds_logarithm = 1.5 < start < _LARGEST_LOGARITHM and unit <= 10
    if header.text("CTYPE1").upper().endswith("-LOG") and not holds_logarithm:
        return start * np.exp(offset / start)
    return undo_logarithm(start + offset) if holds_logarithm else start + offset


def _start_and_step(header: Header) -> tuple[float, float]:
    matrix, plain = header.number("CD1_1"), header.number("CDELT1", "COEFF1")
    scaled = (plain or 1) * (header.number("PC1_1") or 1)
    # Writers that set only one of the two often leave 1 in the other.
    step = matrix if matrix and (matrix != 1 or not plain) else scaled
    stated = matrix or plain or header.number("PC1_1")
    return header.number("CRVAL1", "COEFF0") or 0.0, step if stated else 0.0


def _attributes(header: Header, axis: int) -> str:
    keys = takewhile(header.values.__contains__, (f"WAT{axis}_{n:03}" for n in count(1)))
    return "".join(str(header.values[key]).ljust(_WAT_CARD) for key in keys)


def _order(fields: Iterator[float], pixel: np.ndarray) -> np.ndarray:
    _, _, kind, first, step, length, redshift, _, _ = islice(fields, 9)
    if kind in (0, 1):
        wavelength = first + step * (pixel - 1)
        if kind == 1:
            wavelength = 10**wavelength
    else:
        # Each function takes its own fields, and leaves those of the next.
        terms = [weight * (next(fields) + _function(fields, pixel)) for weight in fields]
        wavelength = np.stack(terms).sum(axis=0)
    return np.where(pixel <= length + 0.5, wavelength / (1 + redshift), np.nan)


def _function(fields: Iterator[float], pixel: np.ndarray) -> np.ndarray:
    def take(number: int) -> np.ndarray:
        return np.array(list(islice(fields, number))).reshape(number)

    kind, size = int(next(fields)), int(next(fields))
    if kind == 5:  # a wavelength for each pixel
        table = take(size)
        return np.interp(pixel, np.arange(1, size + 1), table)
    if kind == 6:  # a dummy field, then pairs of pixel and wavelength
        return np.interp(pixel, *take(2 * size + 1)[1:].reshape(-1, 2).T)
    low, high = take(2)
    along = (pixel - low) / (high - low)
    if kind in (1, 2):
        return (chebyshev.chebval if kind == 1 else legendre.legval)(2 * along - 1, take(size))
    piece = np.clip((along * size).astype(int), 0, size - 1)
    after = along * size - piece
    before = 1 - after
    if kind == 3:
        inner = [1 + 3 * side * (1 + before * after) for side in (before, after)]
        basis = [before**3, *inner, after**3]
    elif kind == 4:
        basis = [before, after]
    else:
        raise ValueError(kind)
    coefficients = take(size + len(basis) - 1)
    return np.sum([coefficients[piece + i] * term for i, term in enumerate(basis)], axis=0)
