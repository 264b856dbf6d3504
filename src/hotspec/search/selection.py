"""Choosing models by their labels, and describing the labels of a choice."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.grids.grid import Grid

Limit = str | float | tuple[float | None, float | None]

_MOST_VALUES = 200
_CONFIDENCE = 0.95
_ROUNDING = 2e-7  # relative; a label stored in float32 still meets the limit that it is written as


@dataclass(frozen=True)
class Spread:
    """Of a numeric label among some models."""

    minimum: float
    median: float
    maximum: float


def _is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "fiub"


def label_named(grid: Grid, name: str) -> str:
    """The grid's spelling of a label."""
    spellings = {known.lower(): known for known in grid.labels} | {n: n for n in grid.labels}
    if found := spellings.get(name) or spellings.get(name.strip().lower()):
        return found
    raise unknown_name("label", name, grid.labels)


def within_limits(grid: Grid, limits: Mapping[str, Limit]) -> np.ndarray:
    """Which models meet every limit: a value, or "LO:HI" or a pair, whose ends may be open."""
    allowed = np.ones(len(grid), bool)
    for name, limit in limits.items():
        values = grid.labels[label_named(grid, name)].values
        if _is_numeric(values):
            lower, upper = _ends(name, limit)
            allowed &= (values >= np.float64(lower)) & (values <= np.float64(upper))
        else:
            allowed &= values == _spelling(name, str(limit), set(values.tolist()))
        if not allowed.any():
            span = (
                f" ({np.nanmin(values):g} to {np.nanmax(values):g})" if _is_numeric(values) else ""
            )
            raise HotspecError(f"No model is left by the limit on {name}{span}; widen the limits.")
    return allowed


def _ends(name: str, limit: Limit) -> tuple[float, float]:
    parts: Any = limit.split(":") if isinstance(limit, str) else np.atleast_1d(np.array(limit, "O"))
    try:
        first, last = (
            None if end in (None, "") else float(end)
            for end in [*parts, *parts][: max(len(parts), 2)]
        )
    except (TypeError, ValueError):
        raise HotspecError(
            f"{limit!r} is not a limit on {name}; write LO:HI, or a value."
        ) from None
    lower, upper = -np.inf if first is None else first, np.inf if last is None else last
    return lower - _ROUNDING * abs(lower), upper + _ROUNDING * abs(upper)


def _spelling(name: str, value: str, known: set[str]) -> str:
    spellings = {text.strip().lower(): text for text in known}
    if value not in known and value.strip().lower() not in spellings:
        raise unknown_name(name, value, sorted(known))
    return value if value in known else spellings[value.strip().lower()]


def by_value(grid: Grid, name: str, allowed: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    """Each value that a label has among the `allowed` models, and which models have it."""
    values = grid.labels[name].values
    distinct = sorted(value for value in set(values[allowed].tolist()) if value == value)
    if len(distinct) > _MOST_VALUES:
        raise HotspecError(
            f"{name} takes {len(distinct):,} values, above the limit of {_MOST_VALUES}; "
            "choose a label with few values, or limit this one."
        )
    return ((value, values == value) for value in distinct)


def labels_of(grid: Grid, row: int) -> dict[str, Any]:
    return {name: label.values[row : row + 1].tolist()[0] for name, label in grid.labels.items()}


def acceptable_chi2(grid: Grid, best: float, pixels: int, correlated_pixels: float) -> float:
    """The χ² at the edge of the joint 95% region of the free labels (Avni 1976).

    Where the best model fits badly, the errors are first raised until it fits.
    """
    from scipy.special import chdtri

    free = sum(label.role == "free" and _varies(label.values) for label in grid.labels.values())
    scale = correlated_pixels * max(best / pixels, 1)
    return best + float(chdtri(max(free, 1), 1 - _CONFIDENCE)) * scale


def _varies(values: np.ndarray) -> bool:
    return bool(np.any(values[::101] != values[0]) or np.any(values != values[0]))


def spread(grid: Grid, rows: np.ndarray) -> dict[str, Spread | dict[str, int]]:
    """For each label among `rows`: its range, or for text how many models have each value."""
    found: dict[str, Spread | dict[str, int]] = {}
    for name, label in grid.labels.items():
        values = label.values[rows]
        if not _is_numeric(values):
            found[name] = dict(Counter(values.tolist()).most_common())
        elif len(known := values[np.isfinite(values)].astype(float)):
            found[name] = Spread(float(known.min()), float(np.median(known)), float(known.max()))
    return found
