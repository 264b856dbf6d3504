"""The matrices that turn an emulator's coefficients into broadened, observed pixels.

The pixels are packed into panels. Within one, the emulator's basis is held as a short Fourier
series in c ln λ, where stellar broadening and Doppler shift are a product. A second matrix sums the
series over each pixel, through the instrument's profile. The model is then two matrix products.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hotspec.broadening import Array, doppler_shift, gaussian_transfer, kernel_reach
from hotspec.emulators.regressor import padded_size
from hotspec.model.lattice import Lattice
from hotspec.model.rebin import Pixels

_TAPER = 10  # samples over which a panel's ends fade, so that its series does not ring


@dataclass(frozen=True)
class Reach:
    """What panels are built for, in km/s: the widest kernels, the shifts, and the finest detail."""

    vsini: float
    vmacro: float
    rv: tuple[float, float]
    step: float


class Panels(NamedTuple):
    """One star's model in one exposure. Modes are cosines, then sines."""

    index: Array
    """(panels, terms): the coefficients that each panel needs."""
    basis: Array
    """(panels, modes, terms)"""
    mean: Array
    """(panels, modes, 1)"""
    sampling: Array
    """(panels, pixels, modes)"""
    frequency: Array
    """(modes / 2, 1)"""
    shift: Array
    """The Doppler shift that `sampling` already holds."""

    def padded(self) -> "Panels":
        count, terms = self.index.shape
        more, wider = (0, padded_size(count) - count), (0, padded_size(terms, 32) - terms)
        return self._replace(
            index=np.pad(self.index, [more, wider]),
            basis=np.pad(self.basis, [more, (0, 0), wider]),
            mean=np.pad(self.mean, [more, (0, 0), (0, 0)]),
            sampling=np.pad(self.sampling, [more, (0, 0), (0, 0)]),
        )


class Layout:
    """Which pixels and tiles fall in which panel."""

    def __init__(self, lattice: Lattice, pixels: Pixels, reach: Reach) -> None:
        self.lattice, self.pixels = lattice, pixels
        low, high = doppler_shift(np.array(reach.rv))
        self.shift = (low + high) / 2
        step = max(reach.step, lattice.step)
        kernel = kernel_reach(reach.vsini, reach.vmacro, pixels.sigma.max())
        # In lattice points. The last two samples allow for the ringing of a truncated kernel.
        self.taper = int(_TAPER * step / lattice.step)
        self.pad = int((kernel + (high - low) / 2 + 2 * step) / lattice.step) + 1 + self.taper
        lower = lattice.position(pixels.lower - self.shift)
        upper = lattice.position(pixels.upper - self.shift)
        # The two tapers may overlap as they wrap round; the kernel reaches neither.
        unusable = 2 * self.pad - self.taper + 2 + (upper - lower).max()
        self.modes = 128
        while self.modes * step / lattice.step < 1.6 * unusable:
            self.modes *= 2
        self.period = int(self.modes * step / lattice.step)
        self.runs: list[slice] = []
        first = 0
        while first < len(pixels):
            last = np.searchsorted(lower, lower[first] + self.period - unusable, side="right")
            self.runs.append(slice(first, first := int(last)))
        self.starts = [int(np.floor(lower[run.start])) - self.pad for run in self.runs]
        self.stops = [int(np.ceil(upper[run.stop - 1])) + self.pad for run in self.runs]
        self.tiles = list(map(lattice.tiles_between, self.starts, self.stops))
        self.count = len(self.runs)
        self.height = padded_size(max(run.stop - run.start for run in self.runs), 32)

    @property
    def rows(self) -> np.ndarray:
        """For each pixel, its row among the panels' outputs."""
        rows = (np.arange(run.stop - run.start) for run in self.runs)
        return np.concatenate([row + panel * self.height for panel, row in enumerate(rows)])

    def build(self, offsets: dict[int, int]) -> Panels:
        """The matrices, given where each tile's coefficients start."""
        sizes = self.lattice.sizes
        terms = max(1, *(int(sizes[tiles].sum()) for tiles in self.tiles))
        index = np.zeros((self.count, terms), np.int32)
        basis = np.zeros((self.count, terms, self.modes), np.float32)
        mean = np.zeros((self.count, self.modes), np.float32)
        waves = _analysis_matrix(self.period, self.modes, self.taper)
        for panel, (start, stop) in enumerate(zip(self.starts, self.stops, strict=True)):
            fade, used = _fade(stop - start, self.taper), 0
            for tile in self.tiles[panel]:
                first, rows = self.lattice.tile(tile)
                low, high = max(first, start), min(first + rows.shape[1], stop)
                part = slice(low - start, high - start)
                series = (rows[:, low - first : high - first] * fade[part]) @ waves[part]
                mean[panel] += series[0]
                basis[panel, used : used + sizes[tile]] = series[1:]
                index[panel, used : used + sizes[tile]] = offsets[tile] + np.arange(sizes[tile])
                used += sizes[tile]
        frequency = (np.arange(self.modes // 2) / (self.period * self.lattice.step)).astype("f4")
        return Panels(
            index,
            np.ascontiguousarray(basis.transpose(0, 2, 1)),
            mean[..., None],
            self._sampling(frequency),
            frequency[:, None],
            np.float32(self.shift),
        )

    def _sampling(self, frequency: np.ndarray) -> np.ndarray:
        """Each mode, seen through the instrument and averaged over each pixel."""
        pixels, counts = self.pixels, [run.stop - run.start for run in self.runs]
        origin = np.repeat(self.lattice.velocity(np.array(self.starts)), counts) + self.shift
        offset, width, sigma = (
            column.astype(np.float32)[:, None]
            for column in (pixels.centre - origin, pixels.upper - pixels.lower, pixels.sigma)
        )
        response = np.sinc(frequency * width) * gaussian_transfer(frequency, sigma)
        phase = 2 * np.pi * frequency * offset
        sampling = np.zeros((self.count * self.height, self.modes), np.float32)
        sampling[self.rows] = np.hstack([response * np.cos(phase), response * np.sin(phase)])
        return sampling.reshape(self.count, self.height, self.modes)


@lru_cache(maxsize=4)
def _analysis_matrix(period: int, modes: int, extra: int) -> np.ndarray:
    """(lattice points, modes): from samples to the coefficients of cosines and sines."""
    angle = 2 * np.pi / period * np.arange(period)
    turns = np.outer(np.arange(period + extra), np.arange(modes // 2)) % period
    matrix = np.hstack(
        [(2 / period * wave(angle)).astype("f4")[turns] for wave in (np.cos, np.sin)]
    )
    matrix[:, 0] /= 2
    return matrix


def _fade(length: int, taper: int) -> np.ndarray:
    ramp = np.sin(np.pi / 2 * (np.arange(taper) + 0.5) / taper) ** 2
    return np.r_[ramp, np.ones(length - 2 * taper), ramp[::-1]].astype(np.float32)
