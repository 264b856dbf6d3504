"""A survey's summary page. Its size is bounded, however many stars there are."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hotspec.files import atomic_output
from hotspec.results import survey_panels
from hotspec.results.estimates import Estimate
from hotspec.results.pages import render
from hotspec.results.survey_rows import PAGE
from hotspec.results.wording import axis_label, quote

if TYPE_CHECKING:
    from astropy.table import Row, Table

_MOST_ROWS = 300
_MOST_REASONS = 10


def write_page(table: "Table", folder: Path) -> None:
    units, status = table.meta["units"], table["status"].value
    shown = [name for name in units if name.removesuffix("_1") in ("teff", "logg", "vsini", "rv")]
    shown = list(dict.fromkeys([next(iter(units)), *shown]))
    doubtful = np.concatenate([np.flatnonzero(status == one) for one in ("failed", "suspect")])
    page = render(
        "survey.html",
        meta=table.meta,
        total=len(table),
        seconds=np.nansum(table["seconds"].value),
        plots=survey_panels.figures(table),
        reasons=_reasons(table[doubtful])[:_MOST_REASONS] if len(doubtful) > _MOST_REASONS else [],
        doubtful=[_entry(row, [], folder) for row in table[doubtful[:_MOST_ROWS]]],
        headings=[axis_label(name, units[name]) for name in shown],
        stars=[_entry(row, shown, folder) for row in table[:_MOST_ROWS]],
    )
    with atomic_output(folder / PAGE, overwrite=True) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _reasons(table: "Table") -> list[tuple[tuple[str, str], int]]:
    """The commonest causes: the first clause of each message, without its path and numbers."""

    def cause(message: str, file: str) -> str:
        name = re.escape(Path(file.split("|")[0].strip()).name)
        bare = re.sub(rf"^.*?{name}(:)? ", lambda m: "" if m[1] else "The file ", message, count=1)
        return re.sub(r"(?<![\w.])-?\d[\d.,]*\d|\b\d\b", "…", re.split(r"[;:.] ", bare)[0])

    rows = table.iterrows("status", "message", "file")
    return Counter((str(status), cause(text, file)) for status, text, file in rows).most_common()


def _entry(row: "Row", names: list[str], folder: Path) -> dict[str, Any]:
    entry = {name: str(row[name]) for name in ("name", "file", "status", "message")}
    own = row["folder"] if "folder" in row.colnames else ""
    link = f"{own}/{PAGE}" if own and (folder / own / PAGE).exists() else ""
    return entry | {"link": link, "cells": [_quoted(row, name) for name in names]}


def _quoted(row: "Row", name: str) -> str:
    if not (flag := row[f"{name}_flag"]):
        return ""
    limit = row[f"{name}_limit"] if flag.endswith("limit") else None
    estimate = Estimate(row[name], row[f"{name}_lower"], row[f"{name}_upper"], flag, limit=limit)
    return quote(name, estimate).text
