"""Delimited text as people and spreadsheets save it: the one place where it is parsed."""

import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np

from hotspec.errors import HotspecError
from hotspec.files import FilePath, require_file
from hotspec.spectra.cells import decimal_mark, is_missing, is_number, numbers, typed_columns
from hotspec.spectra.units import angstroms_in

_COMMENT = ("#", "!", "%", "//", "\\", "```")
_SEPARATORS = ("\t", ";", "|", ",", " ")
HEAD_LINES = 2000  # within which the data must start
_BLOCK = 1000  # lines
FITS_SIGNATURE = b"SIMPLE  ="


@dataclass(frozen=True)
class TextTable:
    columns: dict[str, np.ndarray]
    """By lower-case name; "col1", "col2" and so on when the table has no header."""
    preamble: tuple[str, ...]
    """The title, comments and header above the data."""


def read_table(path: FilePath) -> dict[str, np.ndarray]:
    """The columns of a text, ECSV or FITS table, by lower-case name.

    Numeric columns are floats, with NaN for an empty cell; the others are strings.
    """
    file = require_file(path, "a table")
    content = file.read_bytes()
    if not content.startswith(FITS_SIGNATURE):
        try:
            return parse_table(content).columns
        except HotspecError as problem:
            raise HotspecError(f"{file}: {problem}") from None

    from astropy.table import Table

    try:
        table = Table.read(
            file, format="fits", character_as_bytes=False, unit_parse_strict="silent"
        )
    except (OSError, TypeError, ValueError) as problem:
        raise HotspecError(f"{file} is not a whole FITS table ({problem}); check it.") from None
    return {
        name.strip().lower(): np.char.strip(np.ma.filled(column.data, ""))
        if column.dtype.kind == "U"
        else np.ma.filled(column.data.astype(float), np.nan)
        for name, column in table.columns.items()
    }


def decoded(content: bytes) -> str:
    """UTF-8 or, as spreadsheets save it, UTF-16."""
    return content.decode(json.detect_encoding(content), errors="replace")


def parse_table(content: bytes) -> TextTable:
    """Find the separator, the header and the first row of data, and read the columns."""
    text = decoded(content)
    if "\0" in text[:10_000]:
        raise HotspecError("This is neither text nor FITS; save it as one of them.")
    lines = text.splitlines()
    del text
    sample = _sample(lines)
    if not sample:
        raise HotspecError("The file has no rows of data; check that it is the right one.")
    separator = _separator(sample)
    rows = list(_split(sample, separator))
    width = _usual_width(rows)
    typical = [row for row in rows if len(row) == width]
    start = _first_data_line(lines[:HEAD_LINES], separator, typical)
    names = _header(lines[:start], separator, width)
    body, width = lines[start:], max(width, len(names))
    numeric = [row for row in _split(_sample(body), separator) if any(map(is_number, row))]
    if _mostly_numbers(typical) and all(map(_all_numbers, numeric)):
        decimal = decimal_mark([cell for row in numeric for cell in row])
        columns = _number_columns(body, separator, width, decimal)
    else:
        columns = typed_columns(
            _cells(_split(filter(_has_data, body), separator), separator, width)
        )
    return TextTable(_by_name(names, columns), tuple(lines[:start]))


def _sample(lines: list[str]) -> list[str]:
    spread = lines if len(lines) < 400 else lines[len(lines) // 10 :: len(lines) // 200]
    return list(filter(_has_data, spread))


def _all_numbers(row: list[str]) -> bool:
    return all(is_number(cell) or is_missing(cell) for cell in row)


def _mostly_numbers(rows: list[list[str]]) -> bool:
    return 2 * sum(map(_all_numbers, rows)) > len(rows)


def _has_data(line: str) -> bool:
    return bool(line.strip(' \t;,|"-=+\x1a')) and not line.lstrip(' \t"').startswith(_COMMENT)


def _split(lines: Iterable[str], separator: str) -> Iterable[list[str]]:
    lines = (line.partition(" #")[0] if '"' not in line else line for line in lines)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as problem:
        raise HotspecError(f"This is not a table ({problem}); check the file.") from None


def _usual_width(rows: Sequence[list[str]]) -> int:
    """The commonest number of cells, unless many rows are wider: short ones lack their last."""
    numeric = [row for row in rows if 2 * sum(map(is_number, row)) > len(row)]
    counts = Counter(map(len, numeric or rows))
    return max(width for width, count in counts.items() if 2 * count >= max(counts.values()))


def _separator(sample: list[str]) -> str:
    """The first separator that gives rows of numbers, or else rows of even width."""
    text = "".join(sample)
    present = [separator for separator in _SEPARATORS if separator in text or separator == " "]
    splits = {separator: list(_split(sample, separator)) for separator in present}
    for separator, rows in splits.items():
        if _usual_width(rows) > 1 and _mostly_numbers(rows):
            return separator
    for separator, rows in splits.items():
        width = _usual_width(rows)
        even = sum(len(row) == width for row in rows)
        one_name = separator == " " and len(rows[0]) == 1 and even < len(rows)
        if width > 1 and (2 * even >= len(rows) or len(rows[0]) == width) and not one_name:
            return separator
    return "\t"


def _first_data_line(head: list[str], separator: str, typical: list[list[str]]) -> int:
    """The first line with numbers where most rows have them, or else the one after the header."""
    width = len(typical[0])
    numeric = [
        i for i in range(width) if 2 * sum(is_number(row[i]) for row in typical) >= len(typical)
    ]
    header = None
    for number, line in enumerate(head):
        if not _has_data(line):
            continue
        (row,) = _split([line], separator)
        filled = [cell for cell in row if cell.strip()]
        if header is None and len(filled) >= width and not any(map(is_number, filled)):
            header = number
        cells = [row[i] for i in numeric if i < len(row) and not is_missing(row[i])]
        if cells and all(map(is_number, cells)) and len(row) >= width:
            # Rows of text between the header and here are data whose numbers are left out.
            has_text = len(numeric) < width and not is_number(row[0]) and row[0].strip()
            return header + 1 if has_text and header is not None else number
    return 0 if header is None else header + 1


def _header(preamble: list[str], separator: str, width: int) -> list[str]:
    """The last line above the data with a name for each column, with any units under it."""
    units: list[str] = []
    for line in reversed(preamble):
        bare = line.strip().lstrip("#!%/\\ ") if not _has_data(line) else line
        if not _has_data(bare):
            continue
        for each in dict.fromkeys((separator, " ")):
            # "wavelength (nm)" is one name, even where spaces part the columns.
            (row,) = _split(
                [re.sub(r"(?<=\w) +(?=[(\[])", "", bare) if each == " " else bare], each
            )
            names = [cell.strip() for cell in row]
            filled = list(filter(None, names))
            fits = len(names) == width or (len(names) > width and bare is line)
            if not fits or 2 * len(filled) <= width or any(map(is_number, filled)):
                continue
            if not units and names[0].lower() != "a" and angstroms_in(names[0].strip("()[]")):
                units = [name.strip("()[]") for name in names]
                break
            pairs = zip_longest(names, units[: len(names)], fillvalue="")
            return [f"{name} ({unit})" if unit else name for name, unit in pairs]
    return [f"col{i + 1} ({unit})" for i, unit in enumerate(units)]


def _number_columns(body: list[str], separator: str, width: int, decimal: str) -> list[np.ndarray]:
    """The columns of a table of numbers. NumPy's fast parser reads every block that it can."""
    blocks = [np.empty((width, 0))]
    for start in range(0, len(body), _BLOCK):
        lines = [*filter(str.strip, body[start : start + _BLOCK])]
        try:
            blocks.append(_plain_block("\n".join(lines), separator, width, decimal))
        except ValueError:
            # A row with no number at all is a footer, or the header repeated.
            rows = _split(filter(_has_data, lines), separator)
            cells = _cells((row for row in rows if any(map(is_number, row))), separator, width)
            blocks.append(np.array([numbers(column, decimal) for column in cells]))
    return list(np.concatenate(blocks, axis=1))


def _plain_block(text: str, separator: str, width: int, decimal: str) -> np.ndarray:
    delimiter = None if separator == " " else separator
    if decimal == "," and "." not in text:
        text = text.replace(",", ".")
    if delimiter:
        for _ in range(2):  # neighbouring empty cells share a separator
            text = text.replace(separator * 2, f"{separator}nan{separator}")
        text = text.replace(f"{separator}\n", f"{separator}nan\n")
    lines = text.split("\n")
    short = (width - len(line.split(delimiter)) for line in lines)
    filled = (line + f"{separator}nan" * n for line, n in zip(lines, short, strict=True))
    load = partial(np.loadtxt, delimiter=delimiter, ndmin=2, quotechar='"')
    with warnings.catch_warnings(action="ignore"):  # of a block that is all comments
        try:
            block = load(lines)
        except ValueError:
            block = load(filled)
    return block.reshape(len(block), width).T


def _cells(rows: Iterable[list[str]], separator: str, width: int) -> list[list[str]]:
    """The rows as columns, with short rows filled out."""
    columns: list[list[str]] = [[] for _ in range(width)]
    for row in rows:
        if not all(map(is_missing, row[width:])):
            raise HotspecError(
                f"The row {separator.join(row)[:60]!r} has {len(row)} cells where the others have "
                f"{width}; correct it, or put quotes round a cell that holds the separator."
            )
        for column, cell in zip(columns, row + [""] * (width - len(row)), strict=False):
            column.append(cell)
    return columns


def _by_name(names: list[str], columns: list[np.ndarray]) -> dict[str, np.ndarray]:
    table: dict[str, np.ndarray] = {}
    for name, column in zip_longest(names[: len(columns)], columns, fillvalue=""):
        values = np.asarray(column)
        if not name and values.dtype.kind == "f" and np.isnan(values).all():
            continue
        key = name.lower() or f"col{len(table) + 1}"
        table[f"{key}_{len(table) + 1}" if key in table else key] = values
    return table
