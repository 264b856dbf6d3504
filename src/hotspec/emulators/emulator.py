"""The one interface that every kind of emulator presents."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hotspec.emulators.continuum import Continuum
from hotspec.emulators.inputs import Array
from hotspec.emulators.labels import label_rows
from hotspec.emulators.network import Network
from hotspec.emulators.notes import Notes
from hotspec.emulators.overlap import Overlaps
from hotspec.emulators.regressor import Regressor, padded
from hotspec.emulators.tiles import Tile, between
from hotspec.errors import HotspecError
from hotspec.grids.domain import Domain
from hotspec.lines import Range, find_line

if TYPE_CHECKING:
    from jax.tree_util import Partial

_LINE_MARGIN = 2.0  # Å shown on each side of a catalogue line


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Emulator:
    """Unbroadened normalised spectra as a function of the labels in `domain`.

    The `tiles` of a segment are consecutive and partition its pixels. The outputs of the
    `regressors`, end to end, are the coefficients of the tiles, end to end.
    """

    domain: Domain
    segments: dict[str, np.ndarray]
    tiles: tuple[Tile, ...]
    regressors: tuple[Regressor, ...]
    units: dict[str, str] = field(default_factory=dict)
    resolving_power: float | None = None
    notes: Notes = field(default_factory=Notes)
    continuum_fit: Continuum | None = None
    source: str = "memory"

    @classmethod
    def from_networks(
        cls, domain: Domain, lines: Mapping[str, tuple[np.ndarray, Network]], **details: Any
    ) -> Self:
        """An emulator of one (wavelength, network) a segment, whose outputs are normalised fluxes.

        `details` are the optional fields, such as `units` and `notes`. For example:

            inputs = Inputs.linear(domain, ["teff", "logg", "si"], means, deviations)
            network = Network.dense(inputs, [(kernel, bias), ...], "relu")
            emulator = Emulator.from_networks(domain, {"HGAMMA": (wavelength, network)})
            save_emulator(emulator, "bundle.h5")
        """
        return cls(
            domain=domain,
            segments={name: np.asarray(pixels, float) for name, (pixels, _) in lines.items()},
            tiles=tuple(Tile.of_fluxes(name, len(pixels)) for name, (pixels, _) in lines.items()),
            regressors=tuple(network for _, network in lines.values()),
            **details,
        )

    def __repr__(self) -> str:
        return f"<Emulator {self.source}: {', '.join(self.domain.names)}>"

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the predictions or the notes do."""
        digest = hashlib.sha256((self.domain.to_json() + self.notes.to_json()).encode())
        parts = (self.resolving_power, self.segments, self.tiles, self.regressors)
        for leaf in _leaves(parts):
            digest.update(leaf)
        return digest.hexdigest()[:16]

    @cached_property
    def shares(self) -> dict[str, np.ndarray]:
        """Weights for each segment's pixels: the whole depth is the sum of share × depth."""
        return {name: self._overlaps.share(name, pixels) for name, pixels in self.segments.items()}

    def predict(
        self, *, line: str | Range | None = None, **labels: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """Wavelength and unbroadened flux: (pixels,) for scalar labels, (n, pixels) for arrays.

        `line` is a segment, a catalogue line or a range; without it, the whole spectrum is given.
        """
        wavelength, depth = self._spectrum(line, labels, errors=False)
        return wavelength, np.subtract(1, depth, out=depth)

    def predict_error(
        self, *, line: str | Range | None = None, **labels: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """Wavelength and the one-sigma error of `predict`, truncation of the basis included."""
        wavelength, variance = self._spectrum(line, labels, errors=True)
        return wavelength, np.sqrt(variance, out=variance)

    def continuum(self, labels: ArrayLike, wavelength: ArrayLike) -> np.ndarray | None:
        """Surface flux of the continuum at one row of labels; None if the grid had none."""
        if self.continuum_fit is None:
            return None
        return self.continuum_fit(np.asarray(labels, float), np.asarray(wavelength, float))

    def coefficient_function(self, tile_indices: Sequence[int]) -> "Partial":
        """A pure JAX function from labels (B, D) to those tiles' coefficients, then padding."""
        import jax
        from jax.tree_util import Partial

        parts = list(self._parts(tile_indices))
        functions = tuple(regressor.function(columns) for regressor, columns, _ in parts)
        if len(functions) == 1:
            return functions[0]
        row = jax.ShapeDtypeStruct((1, len(self.domain.names)), np.float32)
        order, start = np.zeros(sum(len(places) for *_, places in parts), np.int32), 0
        for function, (*_, places) in zip(functions, parts, strict=True):
            order[places] = start + np.arange(len(places))
            start += jax.eval_shape(_call, function, row).shape[1]
        return Partial(_joined, functions, padded(order, 32))

    def coefficient_error(
        self, labels: ArrayLike, tile_indices: Sequence[int]
    ) -> np.ndarray | None:
        """One-sigma errors of those tiles' coefficients at one row of labels; None if unknown."""
        errors = self._coefficients(np.asarray(labels, float)[None], tile_indices, errors=True)
        return None if errors is None else errors[0]

    @cached_property
    def _overlaps(self) -> Overlaps:
        means: dict[str, list[np.ndarray]] = {name: [] for name in self.segments}
        for tile in self.tiles:
            means[tile.segment].append(tile.mean)
        return Overlaps({n: (w, np.concatenate(means[n])) for n, w in self.segments.items()})

    def _parts(self, tiles: Sequence[int]) -> Iterator[tuple[Regressor, np.ndarray, np.ndarray]]:
        """Each regressor needed, its columns, and their places among the tiles' coefficients."""
        edges = np.cumsum([0, *(len(tile.basis) for tile in self.tiles)])
        wanted = np.concatenate([np.arange(edges[i], edges[i + 1]) for i in tiles])
        start = 0
        for regressor in self.regressors:
            places = np.flatnonzero((wanted >= start) & (wanted < start + regressor.size))
            if len(places):
                yield regressor, wanted[places] - start, places
            start += regressor.size

    def _coefficients(
        self, rows: np.ndarray, tiles: Sequence[int], *, errors: bool
    ) -> np.ndarray | None:
        result = np.empty((len(rows), sum(len(self.tiles[i].basis) for i in tiles)), np.float32)
        for regressor, columns, places in self._parts(tiles):
            values = (regressor.predict_error if errors else regressor.predict)(rows, columns)
            if values is None:
                return None
            result[:, places] = values
        return result

    def _spectrum(
        self, line: str | Range | None, labels: Mapping[str, ArrayLike], *, errors: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Depth, or its variance, with overlapping segments combined."""
        rows, shape = label_rows(self.domain, self.notes.defaults, labels)
        pieces = self._pixels_of(line)
        if len(pieces) == 1:
            ((name, pixels),) = pieces.items()
            wavelength = self.segments[name][pixels].copy()
            total = self._segment(name, pixels, rows, errors=errors)
        else:
            wavelength = np.unique(np.concatenate([self.segments[n][p] for n, p in pieces.items()]))
            total = np.zeros((len(rows), len(wavelength)))
            for name in pieces:
                own = self.segments[name]
                inside = between(wavelength, own[0], own[-1])
                share = self._overlaps.share(name, wavelength[inside]) ** (2 if errors else 1)
                values = self._segment(name, slice(0, len(own)), rows, errors=errors)
                for row, profile in zip(total, values, strict=True):
                    row[inside] += share * np.interp(wavelength[inside], own, profile)
        return wavelength, total.reshape(*shape, len(wavelength))

    def _pixels_of(self, line: str | Range | None) -> dict[str, slice]:
        ends = {name: (pixels[0], pixels[-1]) for name, pixels in self.segments.items()}
        lower, upper = 0.0, np.inf
        if line is not None:
            found = find_line(line, ends)
            if found.name in ends:
                return {found.name: slice(0, len(self.segments[found.name]))}
            margin = 0 if found.exact else _LINE_MARGIN
            lower, upper = found.lower - margin, found.upper + margin
        pieces = {name: between(pixels, lower, upper) for name, pixels in self.segments.items()}
        pieces = {name: pixels for name, pixels in pieces.items() if pixels.stop > pixels.start}
        if not pieces:
            raise HotspecError(
                f"The emulator has no pixel at {lower:g}-{upper:g} Å; choose a line that it covers."
            )
        return pieces

    def _segment(self, name: str, pixels: slice, rows: np.ndarray, *, errors: bool) -> np.ndarray:
        indices = [
            index
            for index, tile in enumerate(self.tiles)
            if tile.segment == name
            and tile.pixels.start < pixels.stop
            and tile.pixels.stop > pixels.start
        ]
        coefficients = self._coefficients(rows, indices, errors=errors)
        if coefficients is None:
            raise HotspecError(
                f"{self.source} states no error for {name}; measure it with `hotspec check`."
            )
        first, last = self.tiles[indices[0]].pixels.start, self.tiles[indices[-1]].pixels.stop
        result, start = np.empty((len(rows), last - first)), 0
        for tile in (self.tiles[index] for index in indices):
            own = coefficients[:, start : start + len(tile.basis)]
            result[:, tile.pixels.start - first : tile.pixels.stop - first] = (
                own**2 @ tile.basis**2 + tile.truncation**2
                if errors
                else own @ tile.basis + tile.mean
            )
            start += len(tile.basis)
        return result[:, pixels.start - first : pixels.stop - first]


def _call(function: "Partial", labels: Array) -> Array:
    return function(labels)


def _joined(functions: Sequence["Partial"], order: Array, labels: Array) -> Array:
    xp = labels.__array_namespace__()
    return xp.concat([function(labels) for function in functions], axis=1)[:, order]


def _leaves(value: Any) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield np.ascontiguousarray(value).data
    elif isinstance(value, dict):
        yield from _leaves(tuple(value.items()))
    elif isinstance(value, tuple):
        for member in value:
            yield from _leaves(member)
    elif hasattr(value, "__dataclass_fields__"):
        yield from _leaves(tuple(getattr(value, name) for name in value.__dataclass_fields__))
    else:
        yield str(value).encode()
