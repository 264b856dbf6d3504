"""Finding the spectrum among the extensions of a FITS file."""

import io
import math
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from hotspec.errors import HotspecError
from hotspec.spectra import fits_axis
from hotspec.spectra.column_names import ERRORS, role
from hotspec.spectra.columns import extract_columns
from hotspec.spectra.extract import (
    Extract,
    cover_the_same_range,
    join_arms,
    require_one_spectrum,
    require_row,
    several_spectra,
)
from hotspec.spectra.metadata import Header
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.spectrum import require_size

Hdu = Any
_TABLES = (fits.BinTableHDU, fits.TableHDU)
_ASTROPY_UNCERTAINTY = {"VarianceUncertainty": "variance", "InverseVariance": "ivar"}
# What astropy raises on a corrupt header or data unit.
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, NameError, fits.VerifyError)
_CUT_SHORT = "The file is cut short or damaged; fetch or write it again."


def read_fits(stream: BinaryIO, file: Path, options: ReadOptions) -> tuple[Extract, Header]:
    length = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"), fits.open(stream) as opened:
            hdus = _whole(opened, stream, length)
            shared = header_of(hdus[0].header) | Header({"FILE NAME": file.name})
            parts = [_read(hdu, hdus, shared, options) for hdu in _choose(hdus, options.hdu)]
    except HotspecError:
        raise
    except _DAMAGE:
        raise HotspecError(_CUT_SHORT) from None
    found, header = parts[0]
    if len(parts) == 1:
        return found, header
    names = ", ".join(part.text("EXTNAME") or "unnamed" for _, part in parts[:8])
    if cover_the_same_range([arm.wavelength for arm, _ in parts]):
        raise HotspecError(f"It holds several spectra ({names}); choose one with --hdu.")
    return join_arms([arm for arm, _ in parts]).noting(f"Joined the extensions {names}."), header


def header_of(cards: fits.Header) -> Header:
    values, comments = {}, {}
    for card in cards.cards:
        try:
            value = card.value
        except fits.VerifyError:  # such as IACOB's strings, which have no quotes
            card.verify("silentfix+ignore")
            value = card.value
        if not isinstance(value, fits.Undefined):
            values[card.keyword.upper()], comments[card.keyword.upper()] = value, card.comment
    return Header(values, comments)


def _whole(opened: fits.HDUList, stream: BinaryIO, length: int) -> list[Hdu]:
    """The extensions, if all of each is there: astropy only warns of a missing end."""
    hdus = list(opened)
    last = hdus[-1].fileinfo()
    stream.seek(min(length, last["datLoc"] + last["datSpan"]))
    unread = stream.read(8)
    stored = last["datSpan"] if isinstance(hdus[-1], fits.CompImageHDU) else hdus[-1].size
    if last["datLoc"] + stored > length or (unread and b"XTENSION".startswith(unread)):
        raise HotspecError(_CUT_SHORT)
    return hdus


def _is_table(hdu: Hdu) -> bool:
    return isinstance(hdu, _TABLES) and not isinstance(hdu, fits.CompImageHDU)


def _shape(hdu: Hdu) -> tuple[int, ...]:
    return () if _is_table(hdu) else getattr(hdu, "shape", ())


def _holds_spectrum(hdu: Hdu, hdus: list[Hdu]) -> bool:
    if _is_table(hdu):
        return {"wavelength", "flux"} <= set(map(role, hdu.columns.names))
    if not _shape(hdu) or role(hdu.name) not in (None, "flux"):
        return False
    listed = role(hdu.name) == "flux" and any(role(each.name) == "wavelength" for each in hdus)
    return listed or fits_axis.has_axis(header_of(hdu.header))


def _choose(hdus: list[Hdu], wanted: int | str | None) -> list[Hdu]:
    """The extension with the spectrum, or several that may be its arms."""
    filled = [hdu for hdu in hdus if _is_table(hdu) or _shape(hdu)]
    if wanted is not None:
        for hdu in filled:
            if wanted in (hdus.index(hdu), hdu.name.lower()):
                return [hdu]
        known = ", ".join(f"{hdus.index(hdu)} {hdu.name}".strip() for hdu in filled[:12])
        raise HotspecError(f"Extension {wanted} holds no data; give --hdu as one of {known}.")
    if not filled:
        raise HotspecError("It holds no data; check that this is a spectrum.")
    if _holds_spectrum(hdus[0], hdus):
        return hdus[:1]
    spectra = [hdu for hdu in filled if _holds_spectrum(hdu, hdus)]
    combined = [hdu for hdu in spectra if hdu.name.upper().startswith("COADD")]
    return combined or spectra or [next(filter(_is_table, filled), filled[0])]


def _read(
    hdu: Hdu, hdus: list[Hdu], shared: Header, options: ReadOptions
) -> tuple[Extract, Header]:
    own = header_of(hdu.header)
    # The primary header names the star, where an extension's may name the field.
    header = shared | own | Header({"OBJECT": shared.text("OBJECT") or own.text("OBJECT")})
    if re.fullmatch(r"COADD_[BR]|[BR]-\d+", hdu.name) and header.is_from("LAMOST"):
        header |= Header({"INSTRUME": "MRS"})
    if _is_table(hdu):
        found, facts = _from_table(hdu, header, options)
        return require_one_spectrum(found), header | facts
    return require_one_spectrum(_from_image(hdu, hdus, header, options)), header


def _from_table(hdu: Hdu, header: Header, options: ReadOptions) -> tuple[Extract, Header]:
    """A row for each pixel, or arrays in rows that are orders or different stars."""
    names = [name.strip().lower() for name in hdu.columns.names]
    widths = [
        getattr(column.format, "repeat", 1) * ("A" not in column.format) for column in hdu.columns
    ]
    pixels = [width for name, width in zip(names, widths, strict=True) if role(name) == "flux"]
    rows, width = hdu.header["NAXIS2"], max(pixels, default=1)
    arrays = width > 1 or any(re.match(r"\d*[PQ]", column.format) for column in hdu.columns)
    if arrays and options.row is None and rows > 1000:
        raise several_spectra(rows)
    require_size(width * (1 if arrays and options.row is not None else rows))
    data = hdu.data
    if options.row is not None:
        row = require_row(options.row, rows if arrays else 1)
        data = data[row : row + 1] if arrays else data

    table = {name: _cells(data.field(i)) for i, name in enumerate(names)}
    if "dq" in table and (serious := header.number("SDQFLAGS")) is not None:
        table["dq"] = (table["dq"].astype(int) & int(serious)).astype(float)
    found = extract_columns(table, options)
    number = names.index(found.column) + 1
    ucd = header.text(f"TUCD{number}").lower()
    by_ucd = ("air" if "obs.atmos" in ucd else "vacuum") if ucd.startswith("em.wl") else None
    found = replace(
        found,
        unit=header.text(f"TUNIT{number}") or found.unit,
        medium=found.medium or by_ucd or fits_axis.axis_medium(header.text(f"TCTYP{number}")),
    )
    star = next((table[name] for name in names if name.startswith("mangaid")), None)
    return found, Header({} if star is None else {"OBJECT": star[0], "INSTRUME": "MaStar"})


def _cells(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "O":  # arrays of varying length
        longest = max(map(len, column), default=0)
        return np.array([np.r_[row, np.full(longest - len(row), np.nan)] for row in column])
    if column.dtype.kind not in "fiub":
        return np.array(column, dtype=str)
    return np.array(column, dtype=float).reshape((len(column), -1) if column.ndim > 1 else -1)


def _from_image(hdu: Hdu, hdus: list[Hdu], header: Header, options: ReadOptions) -> Extract:
    shape = _shape(hdu)
    require_size(math.prod(shape if options.row is None else shape[-1:]))
    planes = {"flux": hdu.data, **_companions(hdu, hdus)}
    if "wavelength" in planes:
        unit = next(each for each in hdus if role(each.name) == "wavelength").header.get("BUNIT")
    elif fits_axis.has_axis(header):
        planes = _bands(planes, header, options)
        planes.setdefault("wavelength", fits_axis.wavelengths(header, shape[-1]))
        unit = fits_axis.axis_unit(header)
    elif len(shape) == 2 and 2 <= min(shape) <= 4:  # columns saved as one array
        columns = np.array(hdu.data if shape[0] < shape[1] else hdu.data.T, dtype=float)
        return extract_columns({f"col{i + 1}": c for i, c in enumerate(columns)}, options)
    else:
        raise HotspecError("The image has no wavelength axis; give a calibrated 1-D spectrum.")

    stacked = np.broadcast_arrays(*planes.values())
    rows = [plane.reshape(-1, shape[-1]) for plane in stacked]
    if options.row is not None:
        rows = [plane[require_row(options.row, len(plane))] for plane in rows]
    found = extract_columns(
        dict(zip(planes, (r.astype(float) for r in rows), strict=True)), options
    )
    return replace(found, unit=unit, medium=fits_axis.axis_medium(header.text("CTYPE1")))


def _companions(hdu: Hdu, hdus: list[Hdu]) -> dict[str, np.ndarray]:
    """The wavelengths, errors and flags that other extensions hold for this image."""
    found: dict[str, np.ndarray] = {}
    later = hdus[hdus.index(hdu) + 1 :]
    for other in hdus:
        kind = _ASTROPY_UNCERTAINTY.get(other.header.get("UTYPE"), role(other.name))
        if kind == "wavelength" and _shape(other) in (hdu.shape, hdu.shape[-1:]):
            found.setdefault(kind, other.data)
        elif kind in (*ERRORS, "flags") and other in later and _shape(other) == hdu.shape:
            found.setdefault(str(kind), other.data)
    return found


def _bands(planes: dict[str, np.ndarray], header: Header, options: ReadOptions) -> dict[str, Any]:
    """The planes of an image that stacks different quantities of one spectrum."""
    data = planes["flux"]
    if data.ndim == 3 and header.text("BANDID1"):
        bands = [header.text(f"BANDID{n + 1}").lower() for n in range(len(data))]
        errors = [data[n] for n, band in enumerate(bands) if band.startswith(("sigma", "err"))]
        return dict(zip(("flux", "sigma"), [data[0], *errors], strict=False))
    if data.ndim != 2 or options.row is not None or len(data) > 5:
        return planes
    if header.is_iacob:
        return {"flux": data[0]}
    if header.is_from("LAMOST") and len(data) == 5:
        return {"flux": data[0], "ivar": data[1], "wavelength": data[2], "andmask": data[3]}
    if header.is_from("SDSS") and len(data) >= 4:
        return {"flux": data[0], "sigma": data[2]}
    return planes
