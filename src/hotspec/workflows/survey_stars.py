"""The rows of a survey as stars to fit: the files of each, and its own options."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from astropy.table import Table

from hotspec.errors import HotspecError
from hotspec.spectra.cells import decimal_mark, is_missing, is_number, numbers
from hotspec.workflows.fit_options import FitOptions
from hotspec.workflows.survey_table import list_folder, plain_name, read_stars, typed

_PATHS = ("emulator", "config")
_BY_PARAMETER = ("fix", "prior")
_TABLES = (*_BY_PARAMETER, "method_settings")
_OPTIONS = {*FitOptions.model_fields, *_PATHS} - {"log_prior"}
_WIDTHS = ("resolution", "fwhm")
_LISTS = ("lines", "mask", "tie")
_ALSO_RESOLUTION = ("r", "res", "resolving_power")


@dataclass(frozen=True)
class Star:
    """One row. `file` and `name` are as the user wrote them."""

    file: str
    name: str
    paths: tuple[Path, ...]
    options: Mapping[str, Any]
    """By column, without the empty cells."""


@dataclass(frozen=True)
class Catalogue:
    title: str
    stars: list[Star]
    carried: Table
    """Every column but `file` and `name`."""
    remarks: list[str]


def read_catalogue(source: Any, out: Path | None, own: tuple[str, ...]) -> Catalogue:
    """The stars of a folder, a table's file, a table in memory or a list of paths.

    `own` names what the survey writes into `out`.
    """
    if not isinstance(source, str | PathLike):
        listed = isinstance(source, list | tuple) and not any(isinstance(s, dict) for s in source)
        table = Table({"file": [*map(str, source)]} if listed else source)
        return _catalogue("Survey", table, Path.cwd(), [])
    path = Path(source)
    title = f"Survey of {path.resolve().name}"
    if path.is_dir():
        files = list_folder(path, out, own)
        stars = [Star(file, "", (path.resolve() / file,), {}) for file in files]
        return Catalogue(title, stars, Table(), [])
    if out and path.resolve() in [out.resolve() / name for name in own]:
        raise HotspecError(f"The results would replace {path}; choose another folder for them.")
    table, remarks = read_stars(path)
    return _catalogue(title, table, path.absolute().parent, remarks)


def _catalogue(title: str, table: Table, folder: Path, remarks: list[str]) -> Catalogue:
    spelt: dict[str, str] = {}
    for column in table.colnames:
        key = plain_name(column)
        if spelt.setdefault(key, column) != column and (key in ("file", "name") or _is_option(key)):
            raise HotspecError(f"The table has both {spelt[key]} and {column}; remove one.")
    if "file" not in spelt:
        raise HotspecError("The table has no column named file; add one, or give a folder.")
    if not len(table):
        raise HotspecError("The table has no rows; add one for each star.")
    files = _texts(table[spelt["file"]])
    names = _texts(table[spelt["name"]]) if "name" in spelt else [""] * len(table)
    cells = {key: _texts(table[column]) for key, column in spelt.items() if _is_option(key)}
    stars = [
        Star(file, name, _paths(file, folder), options)
        for file, name, options in zip(files, names, _options(cells, files, folder), strict=True)
    ]
    carried = Table()
    for column in table.colnames:
        if plain_name(column) not in ("file", "name"):
            is_text = table.meta.get("text") is True
            carried[column] = typed(table[column].tolist()) if is_text else table[column]
    return Catalogue(title, stars, carried, [*remarks, *_nearly_options(spelt)])


def _is_option(column: str) -> bool:
    table, _, name = column.partition("_")
    return column in _OPTIONS or bool(table in _BY_PARAMETER and name)


def _nearly_options(spelt: Mapping[str, str]) -> Iterator[str]:
    for key, column in spelt.items():
        meant = difflib.get_close_matches(key, _OPTIONS, n=1, cutoff=0.87)
        meant = ["resolution"] if key in _ALSO_RESOLUTION else meant
        if meant and not _is_option(key) and meant[0] not in spelt:
            yield f"The column {column} is not an option; if it means {meant[0]}, name it so."


def _texts(column: Any) -> list[str]:
    """Cells as a user would type them; a cell that is an array has one value an exposure."""
    gaps = getattr(column, "mask", None)
    texts = []
    for row, cell in enumerate(column):
        is_gap = cell is None or (gaps is not None and gaps[row].all())
        parts = () if is_gap else cell if getattr(cell, "ndim", 0) else (cell,)
        texts.append(
            "|".join(p.decode() if isinstance(p, bytes) else str(p) for p in parts).strip()
        )
    return texts


def _located(name: str, folder: Path) -> Path:
    """Beside the table, or else in the working folder."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises at an unknown user)
    places = folder / path, path.absolute()
    return next(filter(os.path.exists, places), places[0])


def _paths(cell: str, folder: Path) -> tuple[Path, ...]:
    return tuple(_located(name, folder) for name in map(str.strip, cell.split("|")) if name)


def _options(cells: dict[str, list[str]], files: list[str], folder: Path) -> list[dict[str, Any]]:
    if "resolution" in cells:  # no resolving power is as low as 42.000
        grouped = re.compile(r"(?<![\d.,])([1-9]\d?)[.,](\d{3})(?![\d.,eE])")
        cells = cells | {"resolution": [grouped.sub(r"\1\2", one) for one in cells["resolution"]]}
    parts = (part for column in cells.values() for cell in column for part in cell.split("|"))
    decimal = decimal_mark([part for part in {*parts} if is_number(part)])

    def value(column: str, cell: str) -> Any:
        if column in _PATHS:
            return _located(cell, folder)
        if column in _LISTS:
            return re.sub("[|;]", ",", cell)
        if column in _WIDTHS and "|" in cell:
            return [
                None if _is_empty(column, one) else value(column, one) for one in cell.split("|")
            ]
        if not is_number(cell):
            return re.sub(r"(?<=\d),(?=\d)", ".", cell) if decimal == "," else cell
        number = float(numbers([cell], decimal)[0])
        return int(cell) if cell.isdecimal() else int(number) if number.is_integer() else number

    return [
        {key: value(key, own[row]) for key, own in cells.items() if not _is_empty(key, own[row])}
        for row in range(len(files))
    ]


def _is_empty(column: str, cell: str) -> bool:
    text = cell.strip().lower()
    return text == "nan" or (is_missing(text) and (column, text) != ("error_column", "none"))


def as_keywords(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A star's options as `fit` takes them: fix_teff, or fix with teff=..., goes into `fix`."""
    options: dict[str, Any] = {}
    for column, cell in columns.items():
        table, _, name = (column, "", "") if column in _OPTIONS else column.partition("_")
        if table not in _TABLES:
            options[column] = cell
            continue
        items = [f"{name}={cell}"] if name else re.split(r"[,;|]\s*(?=\w+\s*=)", str(cell))
        for key, _, text in (item.partition("=") for item in items):
            if not text:
                raise HotspecError(f"The cell {cell!r} under {column} is not NAME=VALUE; mend it.")
            options.setdefault(table, {})[key.strip().lower()] = text.strip()
    return options
