"""Principal components of a grid's spectra: tile by tile, or of a whole segment at once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from hotspec.emulators.stretches import Stretch
from hotspec.emulators.tiles import Tile

_TILE_WIDTH = 1.7e-3  # in ln λ: 510 km/s, or 7.5 Å in the blue
_FEWEST_PIXELS, _MOST_PIXELS = 48, 320
TILES_AT_ONCE = 32
_TOLERANCE = 5e-5  # rms flux that a tile's basis may leave out
_MOST_COMPONENTS = 80


def cut_into_tiles(wavelength: np.ndarray, spread: np.ndarray) -> list[slice]:
    """Tiles of about equal velocity width that end where the flux varies least: between lines."""
    position = np.log(wavelength)
    edges = [0]
    while True:
        start = edges[-1]
        width = int(position.searchsorted(position[start] + _TILE_WIDTH)) - start
        width = min(max(width, _FEWEST_PIXELS), _MOST_PIXELS)
        if start + 1.5 * width >= len(wavelength):
            return [slice(*ends) for ends in pairwise([*edges, len(wavelength)])]
        first, last = start + 3 * width // 4, start + 5 * width // 4
        edges.append(first + int(spread[first:last].argmin()))


def local_components(stretch: Stretch, cuts: Sequence[slice]) -> Iterator[tuple[Tile, np.ndarray]]:
    """Each tile with its coefficients (models, K). The grid is streamed, and never held whole."""
    for index in range(0, len(cuts), TILES_AT_ONCE):
        batch = cuts[index : index + TILES_AT_ONCE]
        first = batch[0].start
        part = stretch.part(slice(first, batch[-1].stop))
        inner = [slice(cut.start - first, cut.stop - first) for cut in batch]
        count, total = 0, np.zeros(len(part.wavelength))
        products = [np.zeros((cut.stop - cut.start,) * 2) for cut in batch]
        for depth in part.depths():
            count, total = count + len(depth), total + depth.sum(axis=0, dtype=float)
            for product, pixels in zip(products, inner, strict=True):
                block = depth[:, pixels].astype(float)
                product += block.T @ block
        tiles = [
            _tile(stretch.name, cut, total[pixels] / count, product / count, count)
            for cut, pixels, product in zip(batch, inner, products, strict=True)
        ]
        blocks = [
            [(depth[:, own] - t.mean) @ t.basis.T for t, own in zip(tiles, inner, strict=True)]
            for depth in part.depths()
        ]
        yield from zip(tiles, map(np.vstack, zip(*blocks, strict=True)), strict=True)


def _tile(name: str, pixels: slice, mean: np.ndarray, product: np.ndarray, count: int) -> Tile:
    variances, vectors = principal_axes(product - np.outer(mean, mean))
    kept = min(
        components_within(variances, len(mean) * _TOLERANCE**2), _MOST_COMPONENTS, count // 2
    )
    # A basis fits the models it was made from better than it fits new ones.
    truncation = np.sqrt(variances[kept:] @ vectors[kept:] ** 2) * count / (count - kept - 1)
    arrays = (mean, vectors[:kept], variances[:kept], truncation)
    return Tile(name, pixels, *(array.astype(np.float32) for array in arrays))


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, descending, and the eigenvectors as rows."""
    values, vectors = np.linalg.eigh(covariance)
    return np.maximum(values[::-1], 0), vectors.T[::-1]


def components_within(variances: np.ndarray, allowed: float) -> int:
    """The fewest leading components, one at least, that leave out only the `allowed` variance."""
    return max(1, int(np.sum(np.cumsum(variances[::-1]) > allowed)))


def localising_rotation(basis: np.ndarray) -> np.ndarray:
    """The rotation R for which each row of R @ basis is as narrow as the basis allows.

    A narrow component belongs to one line, and so depends on few labels.
    """
    return np.linalg.eigh(basis * np.arange(basis.shape[1]) @ basis.T)[1].T.astype(np.float32)


def global_components(stretch: Stretch, threshold: float) -> tuple[Tile, np.ndarray]:
    """One tile for a whole segment, as in MAUI (Urbaneja 2026, section 2.4).

    It keeps the fewest components whose relative rms reconstruction error is below `threshold`.
    """
    depth = np.vstack(list(stretch.depths()))
    count = len(depth)
    norms = np.array([np.sum((1 - row) ** 2, dtype=float) for row in depth])
    mean = depth.mean(axis=0, dtype=float).astype(np.float32)
    depth -= mean
    blocks = (block.astype(float) for block in np.array_split(depth, 16, axis=1))
    sums, vectors = principal_axes(sum((b @ b.T for b in blocks), np.zeros((count, count))))
    kept = components_within(sums * np.mean(vectors**2 / norms, axis=1), threshold**2)
    lengths = np.sqrt(sums[:kept, None]) + 1e-30
    basis = (vectors[:kept] / lengths).astype(np.float32) @ depth
    coefficients = depth @ basis.T
    lost = sum((row - own @ basis) ** 2 for row, own in zip(depth, coefficients, strict=True))
    eigenvalues = (sums[:kept] / (count - 1)).astype(np.float32)
    tile = Tile(stretch.name, slice(0, len(mean)), mean, basis, eigenvalues, np.sqrt(lost / count))
    return tile, coefficients
