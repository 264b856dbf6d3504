"""How far this star departs from the model, learnt from its residuals.

Three things are learnt. Each group of discrepancy columns has a variance, by restricted maximum
likelihood (Patterson & Thompson 1971); it vanishes on simulated spectra and grows on real ones.
Each window has a Student-t factor on those variances, so that one bad line counts for little.
Each pixel has a factor on its variance, for errors that are too small and for outliers.
"""

from dataclasses import dataclass

import numpy as np

from hotspec.broadening import FWHM_PER_SIGMA
from hotspec.model.comparison import Linearised
from hotspec.model.covariance import Covariance
from hotspec.model.discrepancy import Discrepancy, Group

_OUTLIER_SIGMA = 3.0
_TAIL_DEGREES = 4.0
_VARIANCES = 1e-4, 100.0  # of a group: from as small as the emulator's error, to a hopeless fit
_LARGEST_TAIL = 100.0
_FAMILY = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 3])  # by group: those that share a window's factor
_LEARNT = len(Group) - 1


@dataclass(frozen=True)
class Noise:
    groups: np.ndarray
    """Variance of each group, in units of what is typical of real stars."""
    tails: np.ndarray
    """(windows, families)"""
    exposures: np.ndarray
    """The factor on each exposure's stated variance."""
    cells: np.ndarray
    """(windows, exposures): the same, raised where a window fits worse than the rest."""
    outliers: np.ndarray
    """A further factor for each pixel."""

    @classmethod
    def typical(cls, discrepancy: Discrepancy, groups: np.ndarray | None = None) -> "Noise":
        comparison = discrepancy.comparison
        windows, exposures = len(comparison.windows), len(comparison.problem.exposures)
        return cls(
            np.ones(len(Group)) if groups is None else groups,
            np.ones((windows, _FAMILY.max() + 1)),
            np.ones(exposures),
            np.ones((windows, exposures)),
            np.ones(len(comparison.bins)),
        )

    @property
    def model_scatter(self) -> float:
        """How much the lines disagree with the model, where a typical real star has 1."""
        return float(np.sqrt(self.groups[[Group.LABELS, Group.STRENGTH]].mean()))

    def scales(self, groups: np.ndarray) -> np.ndarray:
        """(windows, columns): the factor on columns that belong to `groups`."""
        return np.sqrt(self.groups[groups] * np.take_along_axis(self.tails, _FAMILY[groups], 1))

    def covariance(
        self, discrepancy: Discrepancy, model: Linearised
    ) -> tuple[Covariance, np.ndarray]:
        """The covariance about `model`, and the group of each of its columns."""
        comparison = discrepancy.comparison
        columns, groups = discrepancy.columns(model)
        stated = comparison.bins.error**2
        excess = stated * (self.cells[comparison.window, comparison.exposure] - 1)
        variance = (discrepancy.variance + excess) * self.outliers
        return Covariance(comparison.slices, variance, columns, self.scales(groups)), groups

    def updated(
        self,
        discrepancy: Discrepancy,
        covariance: Covariance,
        groups: np.ndarray,
        residual: np.ndarray,
        leverage: np.ndarray,
    ) -> "Noise":
        """One step towards the noise that `residual` implies.

        `leverage` (windows, columns, parameters) is the amplitudes that the fit itself can absorb.
        """
        left, amplitudes = (part[..., 0] for part in covariance.whiten(residual[:, None]))
        seen = np.eye(groups.shape[1]) - covariance.spread - leverage @ leverage.transpose(0, 2, 1)
        expected, found = np.einsum("wii->wi", seen), amplitudes**2
        family = np.eye(self.tails.shape[1])[_FAMILY[groups]]
        found_in, expected_in = (
            np.einsum("wi,wif->wf", part, family) for part in (found, expected)
        )
        tails = (_TAIL_DEGREES + self.tails * found_in) / (_TAIL_DEGREES + expected_in)
        tails[:, _FAMILY[Group.EMULATOR]] = 1
        exposures, cells = self._pixel_factors(discrepancy, covariance, left)
        where = discrepancy.comparison.window, discrepancy.comparison.exposure
        deviation = left**2 * self.outliers * np.minimum(self.cells / cells, 1)[where]
        outliers = np.maximum(deviation / _OUTLIER_SIGMA**2, 1) ** 2
        variances = self._group_variances(groups, seen, found - expected)
        return Noise(variances, np.clip(tails, 1, _LARGEST_TAIL), exposures, cells, outliers)

    def _group_variances(
        self, groups: np.ndarray, seen: np.ndarray, excess: np.ndarray
    ) -> np.ndarray:
        """A Fisher-scoring step. Where the data cannot tell, a variance stays typical."""
        member = np.eye(len(Group))[groups][..., :_LEARNT]
        now = self.groups[:_LEARNT]
        prior = (now / np.maximum(now, 1)) ** 2  # inverse variance of the relative change
        information = (member.transpose(0, 2, 1) @ seen**2 @ member).sum(axis=0) / 2 + np.diag(
            prior
        )
        score = np.tensordot(excess, member, 2) / 2 + prior * (1 / now - 1)
        change = np.linalg.solve(information, score)
        if (falling := change < -0.95).any():  # held at their limit, they leave more to the others
            change[falling] = -0.95
            rest = ~falling
            remaining = score[rest] - information[np.ix_(rest, falling)] @ change[falling]
            change[rest] = np.linalg.solve(information[np.ix_(rest, rest)], remaining)
        return np.r_[np.clip(now * (1 + np.clip(change, -0.95, 4)), *_VARIANCES), 1]

    def _pixel_factors(
        self, discrepancy: Discrepancy, covariance: Covariance, left: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From residuals summed over a line width, so that correlated noise is counted in full."""
        comparison = discrepancy.comparison
        bins, width = comparison.bins, FWHM_PER_SIGMA * discrepancy.line_sigma.min(axis=0)
        cell = comparison.window * self.cells.shape[1] + comparison.exposure
        along = np.floor(np.cumsum((bins.upper - bins.lower) / width))
        first = np.flatnonzero(np.r_[True, (np.diff(cell) != 0) | (np.diff(along) != 0)])
        count = np.diff(first, append=len(cell))
        columns = np.add.reduceat(np.concatenate(covariance.blocks), first)
        by_window = np.split(columns, np.searchsorted(first, comparison.starts[1:]))
        absorbed = [((c @ s) * c).sum(1) for c, s in zip(by_window, covariance.spread, strict=True)]

        def by_cell(weights: np.ndarray) -> np.ndarray:
            return np.bincount(cell[first], weights, self.cells.size).reshape(self.cells.shape)

        # Pixels that faults or outlier weights have emptied say nothing of the noise.
        stated = bins.error**2 * self.cells.ravel()[cell] / covariance.variance
        telling = np.add.reduceat(np.maximum(stated, self.outliers > 1), first) / count
        chi2 = by_cell(np.add.reduceat(left, first) ** 2 / count)
        freedom = by_cell(telling * (1 - np.concatenate(absorbed) / count))
        pooled = (chi2.sum(axis=0) + 2) / (freedom.sum(axis=0) + 2)
        exposures = np.maximum(self.exposures * pooled, 1)
        freedom = np.maximum(freedom, 1)
        significant = self.cells * chi2 / freedom / (1 + 2 * np.sqrt(2 / freedom))
        return exposures, np.maximum(significant, exposures)
