"""A result as tables: astropy's for Python, and ECSV for the saved folder."""

import csv
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotspec.results.records import LineAbundance
from hotspec.results.wording import spreadsheet_text

if TYPE_CHECKING:
    from astropy.table import Table

    from hotspec.results.result import Result

Columns = dict[str, list[Any]]

_TEXT_COLUMNS = {"name", "flag", "unit", "line", "ion"}
_UNITS = {"wavelength": "Angstrom", "equivalent_width": "mAngstrom"}


def _columns(names: Iterable[str], rows: list[dict[str, Any]]) -> Columns:
    return {name: [math.nan if row[name] is None else row[name] for row in rows] for name in names}


def summary_columns(result: "Result") -> Columns:
    rows = []
    for name, estimate in (result.estimates | result.derived).items():
        row = {"name": name, **vars(estimate)}
        for interval in ("hdi68", "hdi95"):
            row[f"{interval}_lower"], row[f"{interval}_upper"] = row[interval] or (None, None)
        rows.append(row)
    names = "name value lower upper flag unit systematic limit"
    names += " hdi68_lower hdi68_upper hdi95_lower hdi95_upper ess r_hat"
    return _columns(names.split(), rows)


def by_ion(abundances: Iterable[LineAbundance]) -> list[LineAbundance]:
    """Lines in the order that papers print them: by element, ion and wavelength."""
    return sorted(abundances, key=lambda line: (line.ion, line.wavelength))


def abundance_columns(result: "Result") -> Columns:
    rows = [vars(line) for line in by_ion(result.abundances)]
    return _columns(LineAbundance.__dataclass_fields__, rows)


def summary_meta(result: "Result") -> dict[str, Any]:
    return {
        "star": result.name,
        "status": result.status,
        "warnings": result.warnings,
        "method": result.method,
        "intervals": result.outcome.intervals,
    }


def _table(columns: Columns, meta: Mapping[str, Any]) -> "Table":
    from astropy.table import Table

    kinds = [str if name in _TEXT_COLUMNS else float for name in columns]
    units = {name: unit for name, unit in _UNITS.items() if name in columns}
    table = Table(columns, dtype=kinds, units=units, meta=meta)
    for name in columns.keys() - _TEXT_COLUMNS:
        table[name].format = ".6g"
    return table


def summary_table(result: "Result") -> "Table":
    table = _table(summary_columns(result), summary_meta(result))
    table.add_index("name")
    return table


def abundance_table(result: "Result") -> "Table":
    return _table(abundance_columns(result), {"star": result.name})


def write_ecsv(path: Path, columns: Columns, meta: Mapping[str, Any]) -> None:
    """Write ECSV 1.0 (Astropy's APE 6) directly: importing astropy costs more than the report."""
    header = ["%ECSV 1.0", "---", "datatype:"]
    for name in columns:
        column = {"name": name, "datatype": "string" if name in _TEXT_COLUMNS else "float64"}
        header.append(
            f"- {json.dumps(column | ({'unit': _UNITS[name]} if name in _UNITS else {}))}"
        )
    # JSON is YAML.
    header.append(f"meta: {json.dumps(meta)}")
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"# {line}\n" for line in header)
        file.write(" ".join(columns) + "\n")
        writer = csv.writer(file, delimiter=" ", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        for row in zip(*columns.values(), strict=True):
            writer.writerow(spreadsheet_text(x) if isinstance(x, str) else float(x) for x in row)
