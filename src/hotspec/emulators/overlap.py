"""Combining per-line profiles that overlap, so that every feature counts once."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

Profile = tuple[np.ndarray, np.ndarray]  # wavelength and mean depth

_AGREEMENT = 0.3  # profiles that differ by less than this fraction hold the same feature
_CONTINUUM = 2e-3  # a depth below which a profile has reached the continuum
_FADE = 0.2  # the fraction of an overlap across which ownership changes hands


class Overlaps:
    """Which segments hold the same features, judged by their mean profiles."""

    def __init__(self, profiles: Mapping[str, Profile]) -> None:
        self._ends = {name: (w[0], w[-1]) for name, (w, _) in profiles.items()}
        self._twins: dict[str, list[str]] = {name: [] for name in profiles}
        self._covered_by: dict[str, list[str]] = {name: [] for name in profiles}
        for (a, first), (b, second) in combinations(profiles.items(), 2):
            if max(first[0][0], second[0][0]) > min(first[0][-1], second[0][-1]):
                continue
            if _agree(first, second):
                self._twins[a].append(b)
                self._twins[b].append(a)
            elif _includes_wing(first, second):
                self._covered_by[b].append(a)
            elif _includes_wing(second, first):
                self._covered_by[a].append(b)

    def share(self, name: str, wavelength: np.ndarray) -> np.ndarray:
        """The weight of a segment's depth in the whole spectrum, at wavelengths inside it."""
        # Of twins, the one whose edge is farthest owns a wavelength. A short cross-fade keeps the
        # sum smooth although each twin has its own pixels.
        margin = np.array([self._margin(n, wavelength) for n in [name, *self._twins[name]]])
        margin = np.where(margin >= 0, margin + 1e-9, 0)
        claim = np.maximum(margin / margin.max(axis=0) - (1 - _FADE) / (1 + _FADE), 0)
        share = claim[0] / claim.sum(axis=0)
        for other in self._covered_by[name]:
            share[self._margin(other, wavelength) >= 0] = 0
        return share

    def _margin(self, name: str, wavelength: np.ndarray) -> np.ndarray:
        lower, upper = self._ends[name]
        return np.minimum(wavelength - lower, upper - wavelength)


def _agree(first: Profile, second: Profile) -> bool:
    lower, upper = max(first[0][0], second[0][0]), min(first[0][-1], second[0][-1])
    inside = [w[(w >= lower) & (w <= upper)] for w, _ in (first, second)]
    coarser = min((w for w in inside if len(w)), key=len)
    a, b = np.interp(coarser, *first), np.interp(coarser, *second)
    return bool(np.linalg.norm(a - b) <= _AGREEMENT * max(np.linalg.norm(a), np.linalg.norm(b)))


def _includes_wing(inner: Profile, outer: Profile) -> bool:
    """Whether `inner` is a line computed together with the wing of `outer` that it sits on."""
    ends, depth = inner[0][[0, -1]], inner[1][[0, -1]]
    wing = np.interp(ends, *outer, left=np.nan, right=np.nan)
    on_wing = np.abs(wing).max() > _CONTINUUM
    return bool(on_wing and np.abs(depth - wing).max() <= _AGREEMENT * np.abs(wing).max())
