"""The best models, exactly: each is scored only as finely as it takes to rule it out."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hotspec.errors import HotspecError
from hotspec.search.scoring import Scorer, Scores

_FIRST_FINE_BATCH = 512


def _sift(
    rows: np.ndarray,
    lower: np.ndarray,
    score: Callable[[np.ndarray], Scores],
    cut: Callable[[np.ndarray], float],
    size: int,
) -> Scores:
    """Score rows, likeliest first, until the `lower` bound of all others is above the cut.

    `cut` gives the highest χ² still of interest, from the upper bounds found so far.
    """
    found = []
    while len(rows):
        taken = lower <= np.partition(lower, size)[size] if len(rows) > size else lower < np.inf
        found.append(score(rows[taken]))
        highest = cut(np.concatenate([part.upper for part in found]))
        left = np.flatnonzero((lower <= highest) & ~taken)
        rows, lower, size = rows[left], lower[left], 4 * size
    scores = Scores(*map(np.concatenate, zip(*found, strict=True)))
    kept = np.flatnonzero(scores.lower <= highest)
    return _take(scores, kept[np.argsort(scores.rows[kept])])


def _take(scores: Scores, chosen: np.ndarray) -> Scores:
    return Scores(*(column[chosen] for column in scores))


def _nth(values: np.ndarray, count: int) -> float:
    return float(np.partition(values, count - 1)[count - 1]) if len(values) >= count else np.inf


def in_order(scores: Scores, count: int) -> Scores:
    """The `count` best, best first. Identical models keep the order of their rows."""
    mantissa, exponent = np.frexp(scores.chi2)
    return _take(scores, np.lexsort((scores.rows, np.ldexp(mantissa.round(11), exponent)))[:count])


class Ranking:
    """Questions about the `allowed` models, with the work on them shared."""

    def __init__(self, scorer: Scorer, allowed: np.ndarray) -> None:
        self.scorer = scorer
        self.allowed = allowed.copy()
        self.allowed[list(scorer.impossible)] = False
        if not self.allowed.any():
            raise HotspecError(
                f"Every model of {scorer.index.grid.path} within the limits has an impossible "
                f"profile, such as {next(iter(scorer.impossible.values()))}; choose other lines."
            )
        self.rescored: dict[int, float] = {}
        self._fine_scores = np.zeros((len(allowed), 3))

    @cached_property
    def _coarse(self) -> np.ndarray:
        return self.scorer.coarse()

    def _fine(self, rows: np.ndarray) -> Scores:
        new = rows[self._fine_scores[rows, -1] == 0]
        self._fine_scores[new] = np.column_stack(self.scorer.fine(new)[1:])
        return Scores(rows, *self._fine_scores[rows].T)

    def _shortlist(self, among: np.ndarray, cut: Callable[[np.ndarray], float]) -> Scores:
        rows = np.flatnonzero(among)
        lower = self._coarse if len(rows) == len(among) else self._coarse[rows]
        return _sift(rows, lower, self._fine, cut, _FIRST_FINE_BATCH)

    def estimated(self, count: int) -> np.ndarray:
        """The rows of about the `count` best, from the index alone."""
        return in_order(self._shortlist(self.allowed, lambda up: _nth(up, count)), count).rows

    def best(self, count: int, among: np.ndarray | None = None) -> Scores:
        """The `count` models of lowest χ², best first; `among` must hold an allowed one."""
        among = self.allowed if among is None else self.allowed & among
        short = self._shortlist(among, lambda upper: _nth(upper, count))

        def rescore(rows: np.ndarray) -> Scores:
            new = np.array([row for row in rows.tolist() if row not in self.rescored], int)
            self.rescored.update(zip(new.tolist(), self.scorer.full(new).chi2, strict=True))
            chi2 = np.array([self.rescored[row] for row in rows.tolist()])
            bounds = _take(short, np.searchsorted(short.rows, rows))
            if not np.all((bounds.lower <= chi2) & (chi2 <= bounds.upper)):
                raise HotspecError(
                    f"The index {self.scorer.index.path} is damaged; make it again with "
                    "`hotspec grid index --overwrite`."
                )
            return Scores(rows, bounds.lower, chi2, chi2)

        full = _sift(short.rows, short.lower, rescore, lambda up: _nth(up, count), 3 * count)
        return in_order(full, count)

    def below(self, highest: float) -> np.ndarray:
        """The rows with χ² up to `highest`: in full where that is known, or else from the index."""
        scores = self._fine(np.flatnonzero(self.allowed & (self._coarse <= highest)))
        known = np.isin(scores.rows, list(self.rescored))
        scores.chi2[known] = [self.rescored[row] for row in scores.rows[known].tolist()]
        return scores.rows[scores.chi2 <= highest]
