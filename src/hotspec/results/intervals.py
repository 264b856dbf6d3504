"""Intervals and limit flags from the draws of one parameter."""

from collections.abc import Sequence

import numpy as np

ONE_SIGMA = 0.6827

Interval = tuple[float, float]

_BINS = 256
_END_SHARE = 0.05
# The density at an end of the prior, against the peak's, of a Gaussian about 1.8σ away from it.
_OPEN_END = 0.3
_FLAGS = {
    (False, False): "measured",
    (True, False): "upper-limit",
    (False, True): "lower-limit",
    (True, True): "unconstrained",
}


class Marginal:
    """The distribution of one parameter, from equally weighted draws and the ends of its prior."""

    def __init__(self, draws: np.ndarray, lower: float = -np.inf, upper: float = np.inf) -> None:
        self.draws = np.sort(np.asarray(draws, dtype=float))
        self.lower, self.upper = lower, upper
        # Resampling and rejected steps repeat draws, and a repeat tells nothing of the shape.
        repeats = np.diff(np.flatnonzero(np.diff(self.draws, prepend=-np.inf, append=np.inf)))
        self.effective = len(self.draws) ** 2 / (repeats @ repeats)

    def quantiles(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """As `numpy.quantile`, without sorting again."""
        position = np.asarray(levels) * (len(self.draws) - 1)
        below = position.astype(int)
        left, right = self.draws[below], self.draws.take(below + 1, mode="clip")
        return left + (position - below) * (right - left)

    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """Bin edges and the share in each bin, smoothed with reflection at the prior's ends."""
        first, third = self.quantiles([0.25, 0.75])
        spread = min(self.draws.std(), (third - first) / 1.34 or np.inf)
        bandwidth = max(0.9 * spread * self.effective**-0.2, 1e-12 * (1 + abs(first)))
        start = min(max(self.lower, self.draws[0] - 3 * bandwidth), self.draws[0])
        stop = max(min(self.upper, self.draws[-1] + 3 * bandwidth), self.draws[-1])
        edges = np.linspace(start, stop, _BINS + 1)
        below = np.searchsorted(self.draws, edges)
        below[-1] = len(self.draws)
        counts = np.diff(below)
        width = np.clip(bandwidth / (edges[1] - edges[0]), 0.3, _BINS / 4)
        reach = int(3 * width) + 1
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
        mirrored = np.concatenate([counts[reach - 1 :: -1], counts, counts[: -reach - 1 : -1]])
        share = np.convolve(mirrored, kernel, "valid")
        return edges, share / share.sum()

    def highest_density(self, *masses: float) -> list[Interval]:
        """The shortest interval that holds each mass.

        The smoothed density decides how the rest is split between the tails, and the draws give
        the ends: the shortest run of draws would follow their noise, and cover too little. A
        posterior piled against a bound reaches it, and a flat one gives the central interval.
        """
        edges, share = self.density()
        cumulative = np.concatenate([[0], np.cumsum(share)])
        intervals = []
        for mass in masses:
            tails = np.linspace(0, 1 - mass, 41)
            widths = np.interp(tails + mass, cumulative, edges)
            widths -= np.interp(tails, cumulative, edges)
            noise = np.sqrt(2 * (1 - mass) / self.effective) / mass
            flat = widths.max() < (1 + 2.5 * noise) * widths.min()
            choice = len(tails) // 2 if flat else widths.argmin()
            start, stop = self.quantiles([tails[choice], min(tails[choice] + mass, 1)])
            if choice == 0 and edges[0] <= self.lower:
                start = self.lower
            if choice == len(tails) - 1 and edges[-1] >= self.upper:
                stop = self.upper
            intervals.append((float(start), float(stop)))
        return intervals

    def flag(self) -> str:
        """A limit where the posterior is still high at one end of the prior, but not the other."""
        levels = np.array([_END_SHARE, 1 - _END_SHARE, *np.linspace(0, 1, 11)])
        low, high, *deciles = self.quantiles(levels)
        densest_half = np.subtract(deciles[5:], deciles[:6]).min()
        # The outermost draws at an open end lie within this distance of it.
        near = _END_SHARE / (_OPEN_END * 0.5) * densest_half
        return _FLAGS[bool(low - self.lower <= near), bool(self.upper - high <= near)]


def highest_density(
    draws: np.ndarray, mass: float = ONE_SIGMA, lower: float = -np.inf, upper: float = np.inf
) -> Interval:
    """The highest-density interval of draws whose prior ends at `lower` and `upper`."""
    return Marginal(draws, lower, upper).highest_density(mass)[0]


def interval_flag(interval: Interval, lower: float, upper: float) -> str:
    """The flag for an interval that does not come from a posterior, such as a χ² cut."""
    near = 0.1 * (interval[1] - interval[0])
    return _FLAGS[bool(interval[0] - lower <= near), bool(upper - interval[1] <= near)]
