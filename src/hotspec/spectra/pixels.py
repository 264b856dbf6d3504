"""From pixels as a file has them to one ascending run of good ones."""

from typing import NamedTuple

import numpy as np

from hotspec.errors import HotspecError
from hotspec.spectra import noise
from hotspec.spectra.blaze import shared_blaze

_SHORTEST_ORDER = 16  # pixels; an axis that turns back more often than this is merely unsorted
_MOST_ORDERS = 1000
_TOO_SMALL = 1.5


class Pixels(NamedTuple):
    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray

    def at(self, index: np.ndarray | slice) -> "Pixels":
        return Pixels(*(column[index] for column in self))


def tidy(
    wavelength: np.ndarray, flux: np.ndarray, error: np.ndarray | None
) -> tuple[Pixels, float, list[str]]:
    """The good pixels in order, how many of them share their noise, and notes on what was done."""
    notes = []
    good = np.isfinite(wavelength) & (wavelength > 0) & np.isfinite(flux)
    if error is not None and not (good & np.isfinite(error) & (error > 0)).any():
        notes.append("The given errors are all zero, negative or missing, and were not used.")
        error = None
    good &= ~_padding(flux)
    if error is not None:
        good &= np.isfinite(error) & (error > 0)
    usable = wavelength[good]
    if not ((usable > usable.min(initial=np.inf)) & (usable < usable.max(initial=0))).any():
        raise HotspecError("Fewer than three wavelengths have a usable flux; check the spectrum.")
    if not good.all():
        notes.append(f"Dropped {(~good).sum():,} pixels that are empty, zero or flagged as bad.")

    pixels = Pixels(wavelength, flux, np.ones_like(flux) if error is None else error).at(good)
    orders = _orders(pixels)
    if (blazes := shared_blaze([(order.wavelength, order.flux) for order in orders])) is not None:
        orders = [Pixels(w, f / b, e / b) for (w, f, e), b in zip(orders, blazes, strict=True)]
        notes.append("Divided the orders by the blaze shape that they share with their neighbours.")
    joined = _join(orders)
    step = np.median(np.abs(np.diff(joined.wavelength[:5000])) / joined.wavelength[1:5000])
    lag, correlated = noise.correlation(joined.flux, step)
    if error is None:
        orders = [order._replace(error=noise.local_noise(order.flux, lag)) for order in orders]
        notes.append("Errors were estimated from the scatter of the flux.")
    elif (excess := noise.excess_scatter(joined.flux, joined.error, lag)) > _TOO_SMALL:
        # Scatter that adjacent pixels do not share in is that of crowded lines, not of noise.
        if noise.excess_scatter(joined.flux, joined.error, 1) > max(1.2, excess / 4):
            excess = excess if correlated > 1 else noise.excess_scatter(*joined[1:], 1)
            orders = [order._replace(error=order.error * excess) for order in orders]
            notes.append(f"Raised the errors {excess:.1f} times, to the scatter of the flux.")
        else:
            correlated = 1.0
    if correlated > 1.3:
        notes.append(f"The noise is correlated: {correlated:.1f} pixels make one independent one.")

    merged = _merge(orders)
    if len(merged.flux) < len(joined.flux) and len(orders) > 1:
        notes.append(f"Merged {len(orders)} overlapping orders by weight.")
    return merged, correlated, notes


def _padding(flux: np.ndarray) -> np.ndarray:
    """Zeros, and the sentinels that stand for a missing value."""
    return (flux == 0) | np.isin(flux, (-99, -999, -9999, -99999)) | (np.abs(flux) > 1e30)


def _join(parts: list[Pixels]) -> Pixels:
    return parts[0] if len(parts) == 1 else Pixels(*map(np.concatenate, zip(*parts, strict=True)))


def _orders(pixels: Pixels) -> list[Pixels]:
    """The stretches in which the wavelength ascends, bluest first."""
    steps = np.diff(pixels.wavelength)
    if (steps > 0).all():
        return [pixels]
    if (steps < 0).sum() > (steps > 0).sum():
        pixels, steps = pixels.at(slice(None, None, -1)), -steps[::-1]
    edges = np.r_[0, np.flatnonzero(steps < 0) + 1, len(pixels.flux)]
    lengths = np.diff(edges)
    if lengths.mean() < _SHORTEST_ORDER or lengths.min() < 3 or len(lengths) > _MOST_ORDERS:
        return [_average_repeats(pixels.at(np.argsort(pixels.wavelength, kind="stable")))]
    # The reddest orders are often parted by gaps instead.
    usual = np.median(np.abs(steps) / pixels.wavelength[1:])
    for gap in np.flatnonzero(steps > 20 * usual * pixels.wavelength[1:])[:_MOST_ORDERS] + 1:
        if np.abs(edges - gap).min() > 0.8 * np.median(lengths):
            edges = np.sort(np.r_[edges, gap])
    orders = [_average_repeats(pixels.at(part)) for part in map(slice, edges, edges[1:])]
    return sorted(orders, key=lambda order: order.wavelength[0])


def _average_repeats(pixels: Pixels) -> Pixels:
    first = np.flatnonzero(np.diff(pixels.wavelength, prepend=0) > 0)
    if len(first) == len(pixels.flux):
        return pixels
    scale = np.median(pixels.error)
    weight = (scale / pixels.error) ** 2
    total = np.add.reduceat(weight, first)
    flux = np.add.reduceat(weight * pixels.flux, first) / total
    return Pixels(pixels.wavelength[first], flux, scale / np.sqrt(total))


def _merge(orders: list[Pixels]) -> Pixels:
    done, current = [], orders[0]
    for order in orders[1:]:
        start = np.searchsorted(current.wavelength, order.wavelength[0])
        done.append(current.at(slice(start)))
        current = _blend(current.at(slice(start, None)), order)
    return _join([*done, current])


def _blend(blue: Pixels, red: Pixels) -> Pixels:
    """Two orders as one, where `blue` has been cut to start no earlier than `red`.

    An order's weight fades towards its end, so that a difference in level leaves no step.
    """
    if len(blue.flux) < 2 or len(red.flux) < 2:
        return red if len(red.flux) > len(blue.flux) else blue
    shared, lone = _resample(red, blue.wavelength)
    start, end = red.wavelength[0], min(blue.wavelength[-1], red.wavelength[-1])
    fade = max((end - start) / 3, 1e-9)
    to_end = np.clip((end - blue.wavelength) / fade, 1e-6, 1)
    odds = np.clip((blue.wavelength - start) / fade, 1e-6, 1) * (blue.error / shared.error) ** 2
    odds = odds / to_end if blue.wavelength[-1] <= red.wavelength[-1] else odds * to_end
    share = np.where(lone, 0, odds / (1 + odds))
    flux = (1 - share) * blue.flux + share * shared.flux
    error = np.hypot((1 - share) * blue.error, share * shared.error)
    both = _join([Pixels(blue.wavelength, flux, error), red.at(_resample(blue, red.wavelength)[1])])
    return _average_repeats(both.at(np.argsort(both.wavelength, kind="stable")))


def _resample(order: Pixels, wavelength: np.ndarray) -> tuple[Pixels, np.ndarray]:
    """`order` at other wavelengths, and which of those lie beyond its ends or in its gaps."""
    steps = np.diff(order.wavelength)
    gaps = np.r_[True, steps > 3.5 * np.median(steps), True]
    flux, error = (np.interp(wavelength, order.wavelength, column) for column in order[1:])
    before = np.searchsorted(order.wavelength, wavelength, side="left")
    after = np.searchsorted(order.wavelength, wavelength, side="right")
    return Pixels(wavelength, flux, error), gaps[before] & gaps[after]
