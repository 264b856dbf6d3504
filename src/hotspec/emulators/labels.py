"""Labels as a user gives them, checked against an emulator's domain."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from hotspec.errors import HotspecError, unknown_name
from hotspec.grids.domain import Domain


def label_rows(
    domain: Domain, defaults: Mapping[str, float], labels: Mapping[str, ArrayLike]
) -> tuple[np.ndarray, tuple[int, ...]]:
    """The labels as (models, labels) in the domain's order, and the shape they broadcast to."""
    for name in labels:
        if name not in domain.bounds:
            raise unknown_name("label", name, domain.names)
    given = {**defaults, **labels}
    if missing := [name for name in domain.names if name not in given]:
        raise HotspecError(f"The emulator has no default for {', '.join(missing)}; give a value.")
    try:
        columns = np.broadcast_arrays(*(np.asarray(given[name], float) for name in domain.names))
    except (TypeError, ValueError) as error:
        raise HotspecError(f"Labels must be numbers or arrays of one length ({error}).") from None
    rows = np.stack(columns, axis=-1).reshape(-1, len(columns))
    outside = ~_allowing_float32(domain).contains(rows)
    if outside.any():
        raise HotspecError(f"{why_outside(domain, rows[outside][0])}; it does not extrapolate.")
    return rows, columns[0].shape


def _allowing_float32(domain: Domain) -> Domain:
    """Draws made in float32 can lie a rounding error beyond the edge."""
    slack = 2e-7 * np.maximum(np.abs(domain.lower), np.abs(domain.upper))
    bounds = zip(domain.lower - slack, domain.upper + slack, strict=True)
    cuts = (
        type(cut)(cut.coefficients, cut.minimum - np.abs(row) @ slack)
        for cut, row in zip(domain.constraints, domain.cuts()[0], strict=True)
    )
    return Domain(dict(zip(domain.names, bounds, strict=True)), tuple(cuts))


def why_outside(domain: Domain, row: np.ndarray) -> str:
    """The bound or cut that a row of labels breaks."""
    values = dict(zip(domain.names, row, strict=True))
    for name, (lower, upper) in domain.bounds.items():
        if not lower <= values[name] <= upper:
            return f"{name} = {values[name]:g} is outside the emulator's {lower:g} to {upper:g}"
    matrix, minimum = domain.cuts()
    cut = domain.constraints[int(np.argmin(matrix @ row - minimum))]
    named = ", ".join(f"{name} = {values[name]:g}" for name in cut.coefficients)
    return f"{named} is outside the emulator, which needs {cut}"
