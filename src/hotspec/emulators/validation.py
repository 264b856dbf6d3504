"""Refusing a grid that would give a wrong emulator, with the rows or the label at fault."""

import numpy as np

from hotspec.emulators.stretches import Stretch
from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid

_LOWEST_FLUX, _HIGHEST_FLUX = -0.01, 1000.0  # a black core may round below zero
_MODELS_PER_LABEL = 5


def checked_labels(grid: Grid) -> np.ndarray:
    """The free labels as (models, labels), in the order of the grid's domain."""
    for name, label in grid.labels.items():
        if label.role != "free" or not len(grid):
            continue
        if label.values.dtype.kind not in "fiu":
            if len(set(label.values)) > 1:
                raise HotspecError(
                    f"Label {name} is free but not a number, so it cannot be interpolated; set "
                    'its role to "derived", or make one grid for each of its values.'
                )
        elif not (finite := np.isfinite(label.values)).all():
            raise HotspecError(f"Label {name} is not finite in {_rows(~finite)}; remove them.")
        elif np.ptp(label.values) == 0 and len(grid) > 1:
            raise HotspecError(
                f'Label {name} is free but always {label.values[0]:g}; set its role to "fixed".'
            )
    names = grid.domain.names if len(grid) else ()
    needed = _MODELS_PER_LABEL * (len(names) + 1)
    if len(grid) < needed:
        raise HotspecError(
            f"{len(grid)} models are too few for {len(names)} free labels ({', '.join(names)}); "
            f"compute at least {needed}."
        )
    if not names:
        raise HotspecError(f'{grid.path} has no free numeric label; give one the role "free".')
    labels = grid.label_matrix(names)
    _, first, inverse = np.unique(labels, axis=0, return_index=True, return_inverse=True)
    if (repeated := first[inverse] != np.arange(len(labels))).any():
        row = int(repeated.argmax())
        raise HotspecError(
            f"Models are repeated: {_rows(repeated)} (row {row} has the labels of row "
            f"{first[inverse[row]]}); remove them."
        )
    _check_coverage(grid, labels)
    return labels


def _check_coverage(grid: Grid, labels: np.ndarray) -> None:
    """An emulator must not extrapolate, so the models have to reach across the stated domain."""
    for (name, (lower, upper)), values in zip(grid.domain.bounds.items(), labels.T, strict=True):
        gap = max(values.min() - lower, upper - values.max())
        # The gap that a random design leaves by chance, widened for corners that are cut off.
        if not lower < upper or gap > (upper - lower) * max(0.1, 2 / np.sqrt(len(values))):
            raise HotspecError(
                f"The models span {name} {values.min():g} to {values.max():g} but the grid's "
                f"domain says {lower:g} to {upper:g}; correct the domain, or add models."
            )


def checked_spread(stretch: Stretch) -> np.ndarray:
    """The standard deviation of each pixel over the models, once every profile proves possible."""
    missing, impossible = [], []
    total, squares = np.zeros((2, len(stretch.wavelength)))
    for depth in stretch.depths():
        lowest, highest = 1 - depth.max(axis=1), 1 - depth.min(axis=1)
        missing.append(~np.isfinite(lowest) | ~np.isfinite(highest))
        impossible.append((lowest < _LOWEST_FLUX) | (highest > _HIGHEST_FLUX) | (highest <= 0))
        if not (missing[-1].any() or impossible[-1].any()):
            total += depth.sum(axis=0, dtype=float)
            squares += np.square(depth).sum(axis=0, dtype=float)
    for blocks, fault in (
        (missing, "NaN or infinite flux"),
        (impossible, f"an impossible profile (negative, all zero, or above {_HIGHEST_FLUX:g})"),
    ):
        if (bad := np.concatenate(blocks)).any():
            raise HotspecError(
                f"Segment {stretch.name} has {fault} in {_rows(bad)}; remove or recompute them."
            )
    return np.sqrt(np.maximum(squares / len(bad) - (total / len(bad)) ** 2, 0))


def _rows(chosen: np.ndarray) -> str:
    rows = np.flatnonzero(chosen)
    more = f" and {len(rows) - 10} more" if len(rows) > 10 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{more}, counting from 0"
