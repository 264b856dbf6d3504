"""A survey's list of stars, as a table with a `file` column.

A spectrum's text reader will not do here: it guesses at the header, which `file` marks for
certain; it would take the `|` between exposures for a separator; and its floats round long IDs.
"""

import csv
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from astropy.io.fits import VerifyError
from astropy.table import MaskedColumn, Table

from hotspec import journal
from hotspec.errors import HotspecError
from hotspec.files import require_file
from hotspec.results.storage import DRAWS
from hotspec.spectra.cells import is_missing, typed_columns
from hotspec.spectra.text_table import FITS_SIGNATURE, decoded

_HEAD_LINES = 200  # within which the header must stand
_DIGITS = 15  # that a float keeps


def plain_name(column: str) -> str:
    """One spelling for "Fix Teff", "fix-teff" and "FIX_TEFF"."""
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def list_folder(folder: Path, out: Path | None, own: Collection[str]) -> list[str]:
    """Every file in a folder and below it, but for hidden ones and hotspec's results.

    `own` names what the survey writes into `out`.
    """
    written = {out.resolve() / name for name in (*own, journal.FILE_NAME)} if out else set()
    found, top = [], folder.resolve()
    for place, folders, files in os.walk(top):
        parent = Path(place)
        if parent != top and {journal.FILE_NAME, DRAWS} & {*files}:
            folders[:], files = [], []
        for names in (folders, files):
            names[:] = sorted(n for n in names if n[0] != "." and parent / n not in written)
        found += [(parent / name).relative_to(top).as_posix() for name in files]
    if not found:
        raise HotspecError(f"{folder} holds no files; give a folder of spectra, or a table.")
    return found


def read_stars(path: Path) -> tuple[Table, list[str]]:
    """An ECSV or FITS table as it is, or delimited text as columns of text; and any remarks."""
    with require_file(path, "a table or a folder of spectra").open("rb") as file:
        start = file.read(80)
    try:
        if start.startswith(FITS_SIGNATURE):
            return Table.read(
                path, format="fits", character_as_bytes=False, unit_parse_strict="silent"
            ), []
        lines = decoded(path.read_bytes()).splitlines(True)
        if b"%ECSV" in start:
            return Table.read([line.rstrip("\r\n") for line in lines], format="ascii.ecsv"), []
        return _parse_text(lines)
    except HotspecError as problem:
        raise HotspecError(f"{path}: {problem}") from None
    except (OSError, TypeError, ValueError, VerifyError, csv.Error) as problem:
        raise HotspecError(f"{path} is not a table of stars ({problem}); check it.") from None


def _split(lines: list[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
        yield [" ".join(cell.strip().splitlines()) for cell in row]


def _header(head: list[str]) -> tuple[int, str, list[str]]:
    """The place, separator and cells of the line that names the column `file`."""
    for separators in ("\t;,|", " "):
        found = [
            (number, separator, names)
            for number, line in enumerate(head)
            for separator in separators
            if "file" in map(plain_name, names := next(_split([line.lstrip("# ")], separator), []))
        ]
        if found:
            # A comment or a title above the header may speak of a file too.
            bare = [one for one in found if not head[one[0]].startswith("#")] or found
            return bare[-1 if separators == " " else 0]
    raise HotspecError("No column is named file; add a header that has one, or give a folder.")


def _parse_text(lines: list[str]) -> tuple[Table, list[str]]:
    start, separator, names = _header(lines[:_HEAD_LINES])
    body = [line for line in lines[start + 1 :] if not line.startswith("#")]
    # Strictly, or a quote left open would swallow the rows after it.
    rows = [
        row
        for row in _split(body, separator, strict=True)
        if "".join(row).strip("-=") and row != names
    ]
    for row in rows:
        if any(row[len(names) :]):
            raise HotspecError(
                f"The row {separator.join(row)[:60]!r} has more cells than the header; "
                "correct it, or put quotes round a cell that holds the separator."
            )
    table = Table(meta={"text": True})
    for place, name in enumerate(names):
        cells = [row[place] if place < len(row) else "" for row in rows]
        if name in table.colnames:
            raise HotspecError(f"Two columns are named {name}; rename one.")
        if name or any(cells):
            table[name or f"col{place + 1}"] = np.array(cells, dtype=str)
    skipped = len(lines) - start - 1 - len(body)
    return table, [f"Lines of the table that start with # were skipped: {skipped}."] * bool(skipped)


def typed(cells: list[str]) -> MaskedColumn | np.ndarray:
    """A column of text as numbers, if that loses nothing: 007 and a long ID keep their digits."""
    filled = [cell for cell in cells if not is_missing(cell)]
    if not filled or any(re.match(r"[-+]?0\d", cell) for cell in filled):
        return np.array(cells, dtype=str)
    if all(re.fullmatch(r"-?[0-9]{1,19}", cell) and abs(int(cell)) < 2**63 for cell in filled):
        gaps = [*map(is_missing, cells)]
        numbers = [0 if gap else int(cell) for cell, gap in zip(cells, gaps, strict=True)]
        return MaskedColumn(numbers, mask=gaps, dtype=np.int64)
    if not any(re.match(rf"[-+]?\d{{{_DIGITS + 1}}}", cell) for cell in filled):
        with suppress(HotspecError):  # a comma that could mean two things stays as it was typed
            return typed_columns([cells])[0]
    return np.array(cells, dtype=str)
