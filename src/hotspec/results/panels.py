"""Figures as data, which `svg` draws for the pages and `plots` draws with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Style:
    colour: str
    width: float = 1.0
    """Of a curve or a dot, in CSS pixels."""
    opacity: float = 1.0
    dashed: bool = False


STYLES = {
    "data": Style("#232a36", 0.9),
    "point": Style("#2563a8", 6, 0.75),
    "second": Style("#d97706", 6, 0.85),
    "third": Style("#15803d", 6, 0.85),
    "fourth": Style("#9333ea", 6, 0.85),
    "speck": Style("#2563a8", 3.5, 0.8),
    "model": Style("#d1442f", 1.4),
    "checked": Style("#b7791f", 1.4),
    "band": Style("#d1442f", opacity=0.22),
    "aside": Style("#1f9bb5", 4),
    "noise": Style("#64748b", opacity=0.2),
    "density": Style("#2563a8", opacity=0.35),
    "outline": Style("#2563a8", 1.3),
    "chain": Style("#2563a8", 0.7, 0.4),
    "bar": Style("#64748b"),
    "guide": Style("#64748b", 0.9, dashed=True),
}

# Steps of a scale that darkens evenly, so that it also reads in grey and without colour vision.
SHADES = ("#2b1d66", "#34418a", "#2f6690", "#238a8d", "#2fa982", "#68c263", "#b1d23c", "#ecd62c")


@dataclass(frozen=True)
class Axis:
    """A range; it runs backwards if `start` is above `stop`, as temperature does."""

    start: float
    stop: float
    label: str = ""
    log: bool = False

    @classmethod
    def around(
        cls, *values: ArrayLike, label: str = "", margin: float = 0.05, log: bool = False
    ) -> "Axis":
        """An axis that holds the finite values."""
        joined = np.concatenate([np.ravel(part) for part in values]).astype(float)
        joined = np.log10(joined[joined > 0]) if log else joined
        joined = joined[np.isfinite(joined)]
        lower, upper = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 1.0)
        pad = margin * (upper - lower) if upper > lower else 0.05 * abs(upper) or 1.0
        ends = lower - pad, upper + pad
        return cls(10 ** ends[0], 10 ** ends[1], label, log) if log else cls(*ends, label)

    def reversed(self) -> "Axis":
        return Axis(self.stop, self.start, self.label, self.log)

    def fraction(self, values: ArrayLike) -> np.ndarray:
        """Where values lie, from 0 at `start` to 1 at `stop`."""
        points, start, stop = np.asarray(values, dtype=float), self.start, self.stop
        if self.log:
            return np.log(np.maximum(points, 1e-300) / start) / math.log(stop / start)
        return (points - start) / (stop - start)

    def ticks(self, most: int = 5) -> list[tuple[float, str]]:
        """At most `most` round values, each with its text."""
        lower, upper = sorted((self.start, self.stop))
        if self.log:
            powers = range(math.floor(math.log10(lower)), math.ceil(math.log10(upper)) + 1)
            for leads in ((1, 2, 3, 5), (1, 3), (1,)):
                found = [(k * 10.0**p, f"{k}e{p}") for p in powers for k in leads]
                found = [tick for tick in found if lower <= tick[0] <= upper]
                if len(found) <= most:
                    break
            if len(found) > 1:
                return found[:: -(-len(found) // most)]
        power = math.floor(math.log10((upper - lower) / (most + 1)))
        for step in (k * 10.0**power for k in (1, 2, 5, 10, 20)):
            counts = range(math.ceil(lower / step), math.floor(upper / step) + 1)
            if len(counts) <= most:
                break
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        form = f"z.{decimals}f" if max(-lower, upper) > 1e-3 else "z.3g"
        return [(count * step, f"{count * step:{form}}") for count in counts]


@dataclass(frozen=True)
class Mark:
    """A "curve", a filled "area" or "dots". NaN parts pieces; infinity is the panel's edge."""

    kind: str
    style: str
    x: np.ndarray
    y: np.ndarray
    label: str = ""
    """Its entry in the key."""
    shade: np.ndarray | None = None
    """For dots: a value each, coloured along the panel's `scale`."""
    tips: Sequence[str] = ()
    """For dots: a text each, which a page shows on hovering."""


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    note: str = ""
    below: "Panel | None" = None
    """A strip under the panel with the same x axis, for residuals."""
    scale: Axis | None = None
    wide: bool = False

    def shaded(self, mark: Mark) -> list[tuple[str, np.ndarray]]:
        """The colours of a mark's dots, each with the indices of those that have it."""
        if mark.shade is None or self.scale is None:
            return [(STYLES[mark.style].colour, np.arange(len(mark.x)))]
        steps = np.floor(self.scale.fraction(mark.shade) * len(SHADES)).clip(0, len(SHADES) - 1)
        return [(colour, np.flatnonzero(steps == step)) for step, colour in enumerate(SHADES)]


def _floats(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(x, dtype=float).ravel(), np.asarray(y, dtype=float).ravel()


def curve(x: ArrayLike, y: ArrayLike, style: str, label: str = "") -> Mark:
    return Mark("curve", style, *_floats(x, y), label)


def area(x: ArrayLike, y: ArrayLike, style: str, label: str = "") -> Mark:
    return Mark("area", style, *_floats(x, y), label)


def dots(
    x: ArrayLike,
    y: ArrayLike,
    style: str,
    label: str = "",
    *,
    shade: ArrayLike | None = None,
    tips: Sequence[str] = (),
) -> Mark:
    shades = None if shade is None else np.ravel(shade)
    return Mark("dots", style, *_floats(x, y), label, shades, tips)


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, style: str, label: str = "") -> Mark:
    """The area between two curves; like them, it breaks at NaN."""
    edges = np.array(np.broadcast_arrays(x, lower, upper), dtype=float)
    known = np.r_[False, ~np.isnan(edges).any(axis=0), False]
    outlines = [np.empty((2, 0))]
    for start, stop in np.flatnonzero(np.diff(known)).reshape(-1, 2):
        piece = edges[:, start:stop]
        outlines += [piece[:2], piece[::2, ::-1], np.full((2, 1), np.nan)]
    across, up = np.hstack(outlines)[:, :-1]
    return area(across, up, style, label)


def span(lower: float, upper: float, style: str, label: str = "") -> Mark:
    """The whole height of the panel between two values of x."""
    return area([lower, upper, upper, lower], [-np.inf, -np.inf, np.inf, np.inf], style, label)


def horizontal(y: float, style: str = "guide", label: str = "") -> Mark:
    return curve([-np.inf, np.inf], [y, y], style, label)


def vertical(x: float, style: str = "guide", label: str = "") -> Mark:
    return curve([x, x], [-np.inf, np.inf], style, label)


def error_bars(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, style: str = "bar") -> Mark:
    """Upright bars from `lower` to `upper`."""
    gap = np.full(np.shape(x), np.nan)
    return curve(np.column_stack([x, x, gap]), np.column_stack([lower, upper, gap]), style)
