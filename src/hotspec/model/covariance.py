"""A covariance that is diagonal plus, within each window, of low rank."""

from collections.abc import Sequence

import numpy as np


class Covariance:
    """diag(variance) + Σ over windows of (columns × scales)(columns × scales)ᵀ.

    It is the covariance left by marginalising a unit Gaussian amplitude on each scaled column.
    `scales` is (windows, columns); arguments called `vectors` are (pixels, any number).
    """

    def __init__(
        self,
        windows: Sequence[slice],
        variance: np.ndarray,
        columns: np.ndarray,
        scales: np.ndarray,
    ) -> None:
        self.windows, self.variance = windows, variance
        self.weight = variance[:, None] ** -0.5
        whitened = columns * self.weight
        self.blocks = [whitened[rows] * scale for rows, scale in zip(windows, scales, strict=True)]
        self.precision = np.array([block.T @ block for block in self.blocks])
        self.precision += np.eye(columns.shape[1])
        self.spread = np.linalg.inv(self.precision)
        """The posterior covariance of each window's amplitudes."""

    @classmethod
    def diagonal(cls, windows: Sequence[slice], variance: np.ndarray) -> "Covariance":
        return cls(windows, variance, np.zeros((len(variance), 0)), np.zeros((len(windows), 0)))

    def amplitudes(self, vectors: np.ndarray) -> np.ndarray:
        """(windows, columns, vectors): how much of each column best explains each vector."""
        whitened = vectors * self.weight
        pairs = zip(self.blocks, self.windows, strict=True)
        return self.spread @ np.array([block.T @ whitened[rows] for block, rows in pairs])

    def explained(self, amplitudes: np.ndarray) -> np.ndarray:
        """The vectors that `amplitudes` make, in units of the diagonal error."""
        return np.concatenate([b @ a for b, a in zip(self.blocks, amplitudes, strict=True)])

    def whiten(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left in the pixels, and the amplitudes; together their squares sum to vᵀC⁻¹v."""
        amplitudes = self.amplitudes(vectors)
        return vectors * self.weight - self.explained(amplitudes), amplitudes

    def stacked(self, vectors: np.ndarray) -> np.ndarray:
        """Both parts of `whiten` as one matrix W, with WᵀW = VᵀC⁻¹V."""
        pixels, amplitudes = self.whiten(vectors)
        return np.vstack([pixels, amplitudes.reshape(-1, vectors.shape[1])])

    def chi2_by_window(self, vectors: np.ndarray) -> np.ndarray:
        pixels, amplitudes = self.whiten(vectors)
        starts = [rows.start for rows in self.windows]
        return np.add.reduceat(pixels**2, starts) + (amplitudes**2).sum(axis=1)

    @property
    def log_normalisation(self) -> float:
        """The log density at zero."""
        low_rank = np.linalg.slogdet(self.precision)[1].sum()
        return float(-0.5 * (np.log(2 * np.pi * self.variance).sum() + low_rank))
