"""Numbers as people, spreadsheets and Fortran spell them."""

import re
from itertools import compress

import numpy as np

from hotspec.errors import HotspecError

_MISSING = frozenset(
    ["", "-", "--", "---", "–", "—", "...", "?", "na", "n/a", "#n/a", "null", "none", "indef"]
)
_PLAIN = str.maketrans("dD−", "ee-", " \u00a0\u202f'’")
_NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_SIMPLE = re.compile(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_SPACED = re.compile(r"[-+−]?\d{1,3}( \d{3})+([.,]\d*)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}


def is_missing(cell: str) -> bool:
    text = cell.strip().lower()
    return text in _MISSING or (text.startswith("#") and text.endswith("!"))  # such as #DIV/0!


def is_number(cell: str) -> bool:
    cell = cell.strip()
    if _SIMPLE.fullmatch(cell):  # nearly all are, and need none of what follows
        return True
    if " " in cell and not _SPACED.fullmatch(cell):
        return False
    plain = cell.translate(_PLAIN)
    return bool(_NUMBER.fullmatch(plain)) and any(_reads(plain, mark) for mark in ".,")


def _reads(number: str, decimal: str) -> bool:
    """Whether `number` is well formed with this decimal mark, and the other for thousands."""
    other = "," if decimal == "." else "."
    whole, _, fraction = number.partition(decimal)
    grouped = other not in whole or _GROUPED[other].fullmatch(whole)
    return bool(grouped) and "," not in fraction and "." not in fraction


def typed_columns(cells: list[list[str]]) -> list[np.ndarray]:
    """Each column as floats if all its cells are numbers or empty, and else as strings."""
    distinct = [_not_plain(column) for column in cells]
    numeric = [all(is_number(cell) or is_missing(cell) for cell in odd) for odd in distinct]
    decimal = decimal_mark([cell for column in compress(cells, numeric) for cell in column[:5000]])
    return [
        numbers(column, decimal) if is_numeric else np.array([*map(str.strip, column)], dtype=str)
        for column, is_numeric in zip(cells, numeric, strict=True)
    ]


def _not_plain(column: list[str]) -> set[str]:
    """The cells that need a closer look than digits round a point do."""
    return {cell for cell in column if not cell.replace(".", "", 1).isdecimal()}


def decimal_mark(cells: list[str]) -> str:
    """Whether a point or a comma marks the decimals in these numbers."""
    plain = [cell.translate(_PLAIN) for cell in cells if not is_missing(cell)]
    if not (commas := [number for number in plain if "," in number]):
        return "."
    if not all(_reads(number, ".") for number in commas):
        return ","
    if any("." in number or number.count(",") > 1 for number in plain):
        return "."
    raise HotspecError(
        f"The comma in {commas[0]!r} may mark decimals or thousands; write numbers without commas."
    )


def numbers(column: list[str], decimal: str) -> np.ndarray:
    """The cells as floats, with NaN for the empty ones."""
    return np.array([_value(cell, decimal) for cell in column], dtype=float)


def _value(cell: str, decimal: str) -> float:
    if is_missing(cell):
        return np.nan
    plain = cell.translate(_PLAIN)
    if "," in plain:
        plain = plain.replace("," if decimal == "." else ".", "").replace(",", ".")
    try:
        return float(plain)
    except ValueError:
        raise HotspecError(f"{cell.strip()[:40]!r} is not a number; correct that cell.") from None
