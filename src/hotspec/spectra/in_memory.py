"""Spectra that are already Python objects: arrays, tables and specutils spectra."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hotspec.errors import HotspecError
from hotspec.spectra.columns import extract_columns
from hotspec.spectra.extract import Extract, require_one_spectrum, require_row
from hotspec.spectra.metadata import Header
from hotspec.spectra.options import ReadOptions
from hotspec.spectra.spectrum import plain_numbers

_NAMES = ("wavelength", "flux", "error")


def read_object(thing: Any, options: ReadOptions) -> tuple[Extract, Header]:
    meta = getattr(thing, "meta", None) or {}
    header = Header({str(k).upper(): v for k, v in _items(meta)})
    columns = _columns(thing)
    units = {name: getattr(column, "unit", None) for name, column in columns.items()}
    table = {name: _plain(column, name) for name, column in columns.items()}
    if options.row is not None:
        rows = max(len(column) if column.ndim > 1 else 1 for column in table.values())
        row = require_row(options.row, rows)
        table = {name: cells[row] if cells.ndim > 1 else cells for name, cells in table.items()}
    found = extract_columns(table, options)
    if (unit := units[found.column]) is not None and str(unit) and options.unit is None:
        axis = plain_numbers(found.wavelength * unit, "wavelength", "Angstrom")
        found = replace(found, wavelength=axis, unit="Å")
    return require_one_spectrum(found), header


def _items(meta: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The metadata, with the FITS header that specutils keeps among it."""
    cards = meta.get("header", {})
    if hasattr(cards, "cards"):
        from hotspec.spectra.fits_file import header_of

        cards = header_of(cards).values
    return [*dict(cards).items(), *meta.items()]


def _columns(thing: Any) -> dict[str, Any]:
    if hasattr(thing, "spectral_axis"):
        axis = np.broadcast_to(thing.spectral_axis.value, thing.flux.shape)
        columns = {"wavelength": axis * thing.spectral_axis.unit, "flux": thing.flux}
        if thing.uncertainty is not None:
            columns[thing.uncertainty.uncertainty_type] = thing.uncertainty.array
        if thing.mask is not None:
            columns["flux"] = np.where(thing.mask, np.nan, thing.flux.value)
        return columns
    if names := getattr(getattr(thing, "dtype", None), "names", None):
        return {name.lower(): thing[name] for name in names}
    if hasattr(thing, "keys"):
        return {str(name).lower(): thing[name] for name in thing}
    if isinstance(thing, np.ndarray) and thing.ndim == 2:
        thing = list(thing if len(thing) <= len(_NAMES) else thing.T)
    if isinstance(thing, tuple | list) and len(thing) in (2, 3):
        axis = plain_numbers(thing[0], "wavelength")
        unit = getattr(thing[1], "unit", None)
        given = zip(_NAMES[1:], thing[1:], strict=False)
        rest = {n: plain_numbers(v, n, unit, axis.shape) for n, v in given if v is not None}
        return {"wavelength": thing[0], **rest}
    raise HotspecError(
        f"A {type(thing).__name__} is not a spectrum; give a path, (wavelength, flux[, error]), "
        "a table or a specutils spectrum."
    )


def _plain(column: Any, name: str) -> np.ndarray:
    cells = np.asarray(column)
    return plain_numbers(column, name) if cells.dtype.kind in "fiub" else cells.astype(str)
