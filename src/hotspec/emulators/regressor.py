"""What an emulator asks of whatever maps labels to its tiles' coefficients."""

from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

if TYPE_CHECKING:
    from jax.tree_util import Partial


class Regressor(Protocol):
    """Labels are (models, labels) in the domain's order; `columns` choose among the outputs."""

    @property
    def size(self) -> int:
        """The number of outputs."""

    def subset(self, columns: np.ndarray) -> Self:
        """The same regressor with only those outputs."""

    def with_scaled_error(self, factors: np.ndarray) -> Self:
        """The same regressor with each output's error multiplied by its factor."""

    def predict(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The outputs, in NumPy."""

    def predict_error(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray | None:
        """One-sigma errors of the outputs, if they are known."""

    def function(self, columns: np.ndarray) -> "Partial":
        """`predict` for JAX in float32. Its outputs may be followed by padding."""


def padded_size(size: int, smallest: int = 4) -> int:
    """The next of four sizes an octave, so that one compilation serves many stars."""
    unit = max(1 << max(int(size - 1).bit_length() - 3, 0), smallest)
    return max(-(-int(size) // unit), 1) * unit


def padded(array: np.ndarray, smallest: int) -> np.ndarray:
    """`array` with zeros appended along its first axis, up to `padded_size`."""
    result = np.zeros((padded_size(len(array), smallest), *array.shape[1:]), array.dtype)
    result[: len(array)] = array
    return result
