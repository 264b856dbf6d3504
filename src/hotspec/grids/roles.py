"""Which of a grid's labels were chosen freely, which follow from those, and which never change."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np

from hotspec.errors import HotspecError, unknown_name

_FOLLOW_LOGQ = ("radius", "vinf", "mdot")  # normalised spectra depend on little but their Q
_LINE_FORCE = ("alpha", "kappa", "delta")
_SAMPLE = 2000
_UNEXPLAINED = {1: 1e-3, 2: 0.05}  # share of a label's spread, by degree of the polynomial


def assign_roles(columns: Mapping[str, np.ndarray], free: Sequence[str] | None) -> dict[str, str]:
    """Each label's role. The free ones are inferred from the values unless they are given."""
    varying = [name for name, values in columns.items() if _varies(name, values)]
    if free is None:
        free = _independent({name: columns[name] for name in varying}, "logq" in columns)
    for name in free:
        if name not in columns:
            raise unknown_name("label", name, columns)
        if name not in varying:
            raise HotspecError(f"Every model has the same {name}; leave it out of the free labels.")
    return {
        name: "free" if name in free else "derived" if name in varying else "fixed"
        for name in columns
    }


def _varies(name: str, values: np.ndarray) -> bool:
    if name == "logq" and values.dtype.kind == "f":  # computed from rounded numbers
        return bool(np.ptp(values) > 3e-3)
    return bool((values != values[0]).any())


def _independent(columns: Mapping[str, np.ndarray], has_logq: bool) -> list[str]:
    following = [*_FOLLOW_LOGQ] if has_logq else []
    if any(name in columns for name in _LINE_FORCE):  # hydrodynamic winds
        following += [*_FOLLOW_LOGQ, "logq", "beta"]
    chosen: dict[str, np.ndarray] = {}
    for name in sorted(columns, key=lambda name: (name != "teff", name != "logg", name == "logq")):
        values = columns[name]
        if values.dtype.kind != "f" or name in following:
            continue
        rows = np.random.default_rng(0).permutation(len(values))[:_SAMPLE]
        scaled = (values[rows] - values.mean()) / values.std()
        if not _is_explained(scaled, list(chosen.values())):
            chosen[name] = scaled
    return list(chosen)


def _is_explained(values: np.ndarray, others: list[np.ndarray]) -> bool:
    for degree, tolerance in _UNEXPLAINED.items():
        factors = combinations_with_replacement([np.ones_like(values), *others], degree)
        terms = np.column_stack([np.prod(group, axis=0) for group in factors])
        if others and len(values) >= 2 * terms.shape[1] + 4:
            fitted = terms @ np.linalg.lstsq(terms, values)[0]
            if np.std(values - fitted) < tolerance * values.std():
                return True
    return False
