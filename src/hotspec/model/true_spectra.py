"""A grid's own models as whole spectra, with their physics as it is or deliberately wrong."""

import numpy as np
from scipy.signal import find_peaks

from hotspec.emulators.overlap import Overlaps
from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid

_TYPICAL = 64  # models, whose mean profiles tell which segments hold the same features
_FAINTEST = 2e-4  # of the continuum: a smaller bump is rounding, or goes with its neighbour


class TrueSpectra:
    """The models of an open grid on one axis, with overlapping profiles combined once."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        axes = {name: segment.wavelength for name, segment in grid.segments.items()}
        self.covered = [(float(axis[0]), float(axis[-1])) for axis in axes.values()]
        self.wavelength = np.unique(np.concatenate(list(axes.values())))
        some = slice(0, _TYPICAL if len(axes) > 1 else 1)
        means = {n: np.nan_to_num(1 - s.flux(some)).mean(axis=0) for n, s in grid.segments.items()}
        overlaps = Overlaps({name: (axes[name], means[name]) for name in axes})
        self._shares = {}
        for name, axis in axes.items():
            first, last = self.wavelength.searchsorted(axis[[0, -1]])
            inside = slice(first, last + 1)
            self._shares[name] = inside, overlaps.share(name, self.wavelength[inside])

    def flux(self, row: int) -> np.ndarray:
        flux = np.ones(len(self.wavelength))
        for name, (inside, share) in self._shares.items():
            segment = self._grid.segments[name]
            depth = 1 - segment.flux(slice(row, row + 1))[0].astype(float)
            flux[inside] -= share * np.interp(self.wavelength[inside], segment.wavelength, depth)
        if not np.isfinite(flux).all():
            raise HotspecError(f"The flux in row {row} is not finite; compute that model again.")
        return flux


def with_line_errors(flux: np.ndarray, error: float, rng: np.random.Generator) -> np.ndarray:
    """Scale each line of an unbroadened spectrum by its own 1 + `error` × N(0, 1).

    A line is a peak of absorption or emission, down to the saddle at which it joins a stronger
    one. So a Balmer line is scaled as a whole, each metal line on its wings has a factor of its
    own, and the spectrum stays continuous between them.
    """
    changed = flux.copy()
    for sign in (-1, 1):
        left = np.pad(np.maximum(sign * (flux - 1), 0), 1)
        peaks, found = find_peaks(left, prominence=_FAINTEST, width=0, rel_height=1)
        factors = np.maximum(1 + error * rng.standard_normal(len(peaks)), 0)
        # The weakest go first, each leaving a plateau that belongs to the line beneath it.
        for line in np.argsort(found["prominences"]):
            first, last = int(np.ceil(found["left_ips"][line])), int(found["right_ips"][line])
            first, stop = max(first, 1), min(last, len(flux)) + 1
            own = np.maximum(left[first:stop] - found["width_heights"][line], 0)
            left[first:stop] -= own
            changed[first - 1 : stop - 1] += sign * (factors[line] - 1) * own
    return np.maximum(changed, 0)
