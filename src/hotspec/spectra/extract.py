"""What a reader found in a file, before units, medium and frame are settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotspec.errors import HotspecError


@dataclass(frozen=True)
class Extract:
    """Arrays of one shape; with two dimensions, a row is an order or another spectrum."""

    wavelength: np.ndarray
    flux: np.ndarray
    """NaN where the file flags a pixel as bad."""
    error: np.ndarray | None = None
    resolution: np.ndarray | None = None
    unit: str | None = None
    medium: str | None = None
    column: str = ""
    """The name of the wavelength column, in a table."""
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> "Extract":
        return replace(self, notes=(*self.notes, *notes))


def cover_the_same_range(axes: Sequence[np.ndarray] | np.ndarray) -> bool:
    """Whether two of the axes nearly coincide, as several spectra do and orders or arms do not."""
    usable = (axis[np.isfinite(axis) & (axis > 0)] for axis in axes)
    ends = np.array(sorted((axis.min(), axis.max()) for axis in usable if axis.size))
    if len(ends) < 2:
        return False
    shift = np.abs(np.diff(ends, axis=0)).max(axis=1)
    return bool((shift < 0.1 * (ends[1:, 1] - ends[1:, 0])).any())


def require_row(row: int, count: int) -> int:
    if row >= count:
        raise HotspecError(f"There is no row {row}; give --row from 0 to {count - 1}.")
    return row


def several_spectra(count: int) -> HotspecError:
    return HotspecError(f"It holds {count} spectra; choose one with --row, from 0 to {count - 1}.")


def require_one_spectrum(found: Extract) -> Extract:
    if found.wavelength.ndim > 1 and cover_the_same_range(found.wavelength[:500]):
        raise several_spectra(len(found.wavelength))
    return found


def join_arms(arms: Sequence[Extract]) -> Extract:
    """Parts of one spectrum that cover different wavelengths, as one."""

    def joined(field: str) -> np.ndarray | None:
        parts = [getattr(arm, field) for arm in arms]
        return None if any(part is None for part in parts) else np.concatenate(parts, axis=None)

    arrays: dict = {field: joined(field) for field in ("wavelength", "flux", "error", "resolution")}
    return replace(arms[0], **arrays)
