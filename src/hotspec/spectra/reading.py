"""From whatever the user has to a `Spectrum`."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import ValidationError

from hotspec.errors import HotspecError
from hotspec.files import require_file
from hotspec.spectra import metadata
from hotspec.spectra.extract import Extract
from hotspec.spectra.in_memory import read_object
from hotspec.spectra.medium import vacuum_to_air
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.spectrum import MAX_PIXELS, Spectrum, too_large
from hotspec.spectra.text_file import read_text
from hotspec.spectra.text_table import FITS_SIGNATURE, HEAD_LINES
from hotspec.spectra.units import in_angstroms

MAX_BYTES = 1_000_000_000  # of text, or of anything once unpacked
_CHUNK = 1 << 22


def read_spectrum(source: Any, **options: Any) -> Spectrum:
    """Read a file, a (wavelength, flux[, error]) tuple, a table or a specutils spectrum.

    The options are those of `ReadOptions`: `resolution` or `fwhm`; `hdu` and `row`;
    `wavelength_column`, `flux_column` and `error_column`; `unit`, `medium` and `frame`. Each
    wins over what the file says. The result's `notes` tell what was assumed.
    """
    chosen = _checked(options)
    if isinstance(source, Spectrum):
        return source.with_resolution(chosen.resolution, chosen.fwhm).in_frame(chosen.frame)
    with np.errstate(all="ignore"):  # bad pixels are dropped afterwards
        if not isinstance(source, str | PathLike):
            return _settle(*read_object(source, chosen), chosen, None)
        file = require_file(source, "a spectrum")
        try:
            return _settle(*_read_file(file, chosen), chosen, file)
        except HotspecError as problem:
            raise HotspecError(f"{file}: {problem}") from None


def _checked(options: dict[str, Any]) -> ReadOptions:
    try:
        return ReadOptions(**options)
    except ValidationError as problems:
        first = problems.errors()[0]
        given = f"{first['loc'][0]} = {first['input']!r}: " if first["loc"] else ""
        raise HotspecError(f"{given}{first['msg'].removeprefix('Value error, ')}.") from None


def _read_file(file: Path, options: ReadOptions) -> tuple[Extract, metadata.Header]:
    with _unpacked(file) as stream:
        is_fits = stream.read(len(FITS_SIGNATURE)) == FITS_SIGNATURE
        stream.seek(0)
        if not is_fits:
            return read_text(_content(stream, lines=MAX_PIXELS + HEAD_LINES), options)
        from hotspec.spectra.fits_file import read_fits

        packed = isinstance(stream, gzip.GzipFile)
        return read_fits(io.BytesIO(_content(stream)) if packed else stream, file, options)


@contextmanager
def _unpacked(file: Path) -> Iterator[Any]:
    with file.open("rb") as stream:
        try:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise HotspecError("The gzip file is cut short or damaged; fetch it again.") from None


def _content(stream: BinaryIO, lines: int = MAX_BYTES) -> bytes:
    """All of `stream`, unless it turns out too large: then no more of it is read."""
    chunks, feeds, returns = [], 0, 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
        if max(feeds, returns) > lines:
            raise too_large()
        if len(chunks) * _CHUNK > MAX_BYTES:
            raise HotspecError("It is above the limit of 1 GB; cut it to the part that you need.")
    return b"".join(chunks)


def _settle(
    found: Extract, header: metadata.Header, options: ReadOptions, file: Path | None
) -> Spectrum:
    """Bring the wavelengths to Å, air and the Sun's frame, and gather what else is known."""
    axis = np.where(np.isfinite(found.flux), found.wavelength, np.nan)
    if np.isnan(axis).all():
        raise HotspecError("No pixel has both a wavelength and a flux; check the file.")
    wavelength, unit_notes = in_angstroms(axis, options.unit or found.unit)
    found = found.noting(*unit_notes)

    frame, velocity, frame_notes = (
        (options.frame, 0.0, []) if options.frame else metadata.frame_of(header)
    )
    if velocity:
        from hotspec.broadening import SPEED_OF_LIGHT

        wavelength = wavelength * (1 + velocity / SPEED_OF_LIGHT)
    medium = options.medium or found.medium or metadata.stated_medium(header)
    if medium == "vacuum":
        wavelength = vacuum_to_air(wavelength)
        found = found.noting("Converted the wavelengths from vacuum to air.")
    elif medium is None:
        found = found.noting("Air or vacuum is not stated; took air (--medium).")

    width: dict[str, Any] = {"resolution": options.resolution, "fwhm": options.fwhm}
    if not any(width.values()):
        if found.resolution is None:
            width, width_notes = metadata.stated_width(header)
            found = found.noting(*width_notes)
        else:
            width = {"resolution": found.resolution}
    return Spectrum(
        wavelength,
        found.flux,
        found.error,
        **width,
        name=metadata.star_name(header)
        or (Path(file.name.removesuffix(".gz")).stem if file else ""),
        source=str(file or ""),
        frame=frame,
        time=metadata.time_of(header),
        notes=(*found.notes, *frame_notes),
    )
