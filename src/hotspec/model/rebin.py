"""Pixels on the velocity axis, and merging those that are finer than the lines."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Pixels:
    """Ascending pixels of normalised flux. Edges are c ln λ, and widths are in km/s."""

    lower: np.ndarray
    upper: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    sigma: np.ndarray
    """The Gaussian σ that takes the emulator's resolution to that of the data."""

    def __len__(self) -> int:
        return len(self.flux)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def centre(self) -> np.ndarray:
        return (self.lower + self.upper) / 2

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


def merge(pixels: Pixels, width: float, breaks: np.ndarray | None = None) -> Pixels:
    """Average neighbours into bins about `width` wide; none spans a gap or a change in `breaks`.

    The average is by width, not by weight, so a bin is just a wider pixel and is modelled exactly.
    """
    size = pixels.upper - pixels.lower
    if not len(pixels) or width < 1.5 * size.min():
        return pixels
    growth = pixels.error[1:] / pixels.error[:-1]
    starts = (
        (np.diff(np.floor(pixels.centre / width)) > 0)
        | (pixels.lower[1:] - pixels.upper[:-1] > 0.3 * size[1:])
        | (np.maximum(growth, 1 / growth) > 3)  # one poor pixel would spoil its bin
    )
    if breaks is not None:
        starts |= np.diff(breaks) != 0
    first = np.flatnonzero(np.r_[True, starts])
    total = np.add.reduceat(size, first)
    return Pixels(
        lower=pixels.lower[first],
        upper=pixels.upper[np.r_[first[1:], len(pixels)] - 1],
        flux=np.add.reduceat(size * pixels.flux, first) / total,
        error=np.sqrt(np.add.reduceat((size * pixels.error) ** 2, first)) / total,
        sigma=pixels.sigma[first],
    )


def degrade(velocity: np.ndarray, flux: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """Smooth with a Gaussian of `sigma` km/s, over uneven pixels and up to the edges of gaps."""
    spacing = np.gradient(velocity)
    width = np.minimum(spacing, 2 * np.median(spacing))
    sigma = np.broadcast_to(np.maximum(sigma, 1e-6), velocity.shape)
    total, weight = width * flux, width.copy()
    for lag in range(1, len(velocity)):
        distance = (velocity[lag:] - velocity[:-lag]) / sigma[lag:]
        if distance.min() > 4:
            break
        kernel = np.exp(-0.5 * distance**2)
        for here, there in (slice(lag, None), slice(-lag)), (slice(-lag), slice(lag, None)):
            total[here] += kernel * width[there] * flux[there]
            weight[here] += kernel * width[there]
    return total / weight


def blur(pixels: Pixels, sigma: float) -> Pixels:
    """The same data as if the instrument's σ were at least `sigma`.

    The errors are kept: they still give the right weight to anything wider than the kernel.
    """
    if len(pixels) < 2 or sigma <= 1.1 * np.median(pixels.sigma):
        return pixels
    coarse = merge(pixels, sigma / 3)
    extra = np.sqrt(np.maximum(sigma**2 - coarse.sigma**2, 0))
    flux = degrade(coarse.centre, coarse.flux, extra)
    return replace(coarse, flux=flux, sigma=np.maximum(coarse.sigma, sigma))
