"""Numbers as people, spreadsheets and Fortran spell them."""

import re

import numpy as np

from hotspec.errors import HotspecError

_MISSING = frozenset(
    ["", "-", "--", "---", "–", "—", "...", "?", "na", "n/a", "#n/a", "null", "none", "indef"]
)
_PLAIN = str.maketrans("dD−", "ee-", " \u00a0\u202f'’")
_NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_SPACED = re.compile(r"[-+−]?\d{1,3}( \d{3})+([.,]\d*)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    cell = cell.strip()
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
    numeric = [
        column
        for column in cells
        if all(is_number(cell) or is_missing(cell) for cell in _spread(column))
    ]
    decimal = _decimal_mark([cell for column in numeric for cell in _spread(column)])
    return [
        _typed(column, decimal if any(column is c for c in numeric) else "") for column in cells
    ]


def _spread(column: list[str]) -> list[str]:
    return column[:: max(1, len(column) // 500)]


def _decimal_mark(cells: list[str]) -> str:
    numbers = [cell.translate(_PLAIN) for cell in cells if not is_missing(cell)]
    if not (commas := [number for number in numbers if "," in number]):
        return "."
    if not all(_reads(number, ".") for number in commas):
        return ","
    if any("." in number or number.count(",") > 1 for number in numbers):
        return "."
    raise HotspecError(
        f"The comma in {commas[0]!r} may mark decimals or thousands; write numbers without commas."
    )


def _typed(column: list[str], decimal: str) -> np.ndarray:
    if decimal:
        text = "\n".join("nan" if is_missing(cell) else cell for cell in column).translate(_PLAIN)
        if decimal == "." or "," in text:
            text = text.replace("," if decimal == "." else ".", "").replace(",", ".")
        try:
            return np.array(text.split("\n") if column else [], dtype=float)
        except ValueError:
            pass
    return np.array([cell.strip() for cell in column], dtype=str)
