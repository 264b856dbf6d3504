"""A survey's results as one table, and as files for astropy and for spreadsheets."""

import csv
from collections.abc import Iterable, Mapping
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hotspec.files import atomic_output
from hotspec.results.result import Result
from hotspec.results.wording import printable, spreadsheet_text

if TYPE_CHECKING:
    from astropy.table import Table

VERSION = 1
ECSV, CSV, PAGE = FILES = ("results.ecsv", "results.csv", "report.html")
STATUSES = ("ok", "suspect", "failed")

_FIRST = ("file", "status", "message", "name")
_LAST = ("min_ess", "seconds", "reduced_chi2", "rv_frame", "rv_variable", "folder")
_FIELDS = ("", "_lower", "_upper", "_flag", "_limit", "_systematic")
_ALWAYS = 4  # of those fields, even where no star has a value
_BLOCK = 2000  # rows written at a time


def fitted_row(result: Result) -> dict[str, Any]:
    """What a survey keeps of one fit, as plain values."""
    quantities = {
        name: [one.unit, one.value, one.lower, one.upper, one.flag, one.limit, one.systematic]
        for name, one in (result.estimates | result.derived).items()
    }
    if ratio := result.findings.get("mass_ratio"):
        quantities["mass_ratio"] = ["", ratio["value"], ratio["lower"], ratio["upper"], "measured"]
    return {
        "status": result.status,
        "message": " ".join(result.warnings),
        "name": result.name,
        "min_ess": None if result.min_ess is None else int(result.min_ess),
        "seconds": round(result.seconds, 3),
        "reduced_chi2": result.findings.get("reduced_chi2"),
        "rv_frame": " or ".join(dict.fromkeys(one.frame for one in result.exposures)),
        "rv_variable": {True: "yes", False: "no", None: None}[result.findings.get("rv_variable")],
        "quantities": quantities,
    }


def failed_row(name: str, reason: str) -> dict[str, Any]:
    return {"status": "failed", "message": " ".join(reason.split()), "name": name}


def results_table(
    rows: Iterable[Mapping[str, Any]], count: int, parameters: Iterable[str], carried: "Table"
) -> "Table":
    """`count` rows as a table, then the `carried` columns. A missing number is NaN.

    It has columns for `parameters` even if every star failed, and for whatever else a star has.
    """
    from astropy.table import Table
    from astropy.units import Unit, UnrecognizedUnit

    units = dict.fromkeys(parameters, "")
    columns: dict[str, np.ndarray] = {}

    def column(name: str, is_text: bool) -> np.ndarray:
        if name not in columns:
            columns[name] = np.full(count, "", object) if is_text else np.full(count, np.nan)
        return columns[name]

    for index, row in enumerate(rows):
        cells = {name: row.get(name) for name in (*_FIRST, *_LAST)}
        for name, (unit, *values) in row.get("quantities", {}).items():
            units[name] = unit
            cells |= {name + field: x for field, x in zip(_FIELDS, values, strict=False)}
        for name, value in cells.items():
            if value is not None:
                is_text = isinstance(value, str)
                column(name, is_text)[index] = printable(value) if is_text else value

    for name in (*(n + field for n in units for field in _FIELDS[:_ALWAYS]), *_LAST[:2]):
        column(name, name.endswith("_flag"))
    table = Table(meta={"format": "hotspec-survey", "version": VERSION, "units": units})
    for name in (*_FIRST, *(name + field for name in units for field in _FIELDS), *_LAST):
        if (values := columns.pop(name, None)) is not None:
            table[name] = values.astype(str) if values.dtype == object else values
    for name, text in units.items():
        if text and not isinstance(unit := Unit(text, parse_strict="silent"), UnrecognizedUnit):
            for field in {name + field for field in _FIELDS if field != "_flag"} & {*table.columns}:
                table[field].unit = unit
    own = {name.lower() for name in (*table.colnames, *_LAST)}
    for name in carried.colnames:
        free = name
        while free.lower() in own or (free != name and free in carried.colnames):
            free = f"input_{free}"
        table[free] = carried[name]
    table.meta["counts"] = {one: int(np.sum(table["status"] == one)) for one in STATUSES}
    return table


def write_tables(table: "Table", folder: Path) -> None:
    with atomic_output(folder / ECSV, overwrite=True) as draft:
        _write_ecsv(table, draft)
    with atomic_output(folder / CSV, overwrite=True) as draft:
        _write_csv(table, draft)


def _write_ecsv(table: "Table", path: Path) -> None:
    """A block at a time, since astropy makes a string of every cell before it writes one."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for start in range(0, len(table), _BLOCK):
            block, text = table[start : start + _BLOCK], StringIO()
            # A line that starts with # would be read back as a comment.
            block["file"] = [f"./{name}" if name[:1] == "#" else name for name in block["file"]]
            block.write(text, format="ascii.ecsv")
            lines = text.getvalue().splitlines(keepends=True)
            names = next(place for place, line in enumerate(lines) if not line.startswith("#"))
            file.writelines(lines[names + 1 if start else 0 :])


def _write_csv(table: "Table", path: Path) -> None:
    """With a byte-order mark, by which spreadsheets know UTF-8."""
    from astropy.table import Column

    def cell(value: Any) -> Any:
        if value is None or value != value:
            return ""
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        return value if isinstance(value, int | float) else spreadsheet_text(str(text))

    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_text, table.colnames))
        for start in range(0, len(table), _BLOCK):
            block = table[start : start + _BLOCK].itercols()
            columns = (one.tolist() if isinstance(one, Column) else map(str, one) for one in block)
            writer.writerows(zip(*(map(cell, one) for one in columns), strict=True))
