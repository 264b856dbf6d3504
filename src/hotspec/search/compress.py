"""Writing an index: every tile of every model as a few coefficients, and the norm of the rest.

The basis comes from a sample of the models, and the norms from all of them. So a poor sample can
make a search slower, but never wrong.
"""

import h5py
import numpy as np

from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid
from hotspec.progress import progress_bar
from hotspec.search.spans import Span, make_spans, overlapping

COARSE_TERMS = 4
FINE_TERMS = 32

_FAINTEST, _BRIGHTEST = -0.01, 100.0  # interpolation can take a black core just below zero
FAULTS = (
    "flux that is not a finite number",
    "negative flux",
    f"flux above {_BRIGHTEST:g} times the continuum",
    "no flux at all",
)

# Each norm is raised by this fraction of the model's distance from the mean. That covers the
# float32 coefficients (6e-8), the difference of squares below (3e-7), and the float32 sums of the
# coarse pass (6e-8 n^1.5 for n terms).
_COARSE_ROUNDING, _FINE_ROUNDING = 3e-4, 1e-6

_SAMPLE_MODELS = 4096
_MOST_VALUES = 2**25  # fluxes in memory at once
_BLOCK_VALUES = 2**21


def write_index(grid: Grid, file: h5py.File) -> None:
    """Fill `file`, in one pass over the grid and with little of it in memory."""
    pixels = [len(segment.wavelength) for segment in grid.segments.values()]
    if not len(grid) or min(pixels) < 2:
        raise HotspecError(f"{grid.path} has no models, or a segment of one pixel; make it again.")
    count = min(len(grid), _SAMPLE_MODELS, max(_MOST_VALUES // max(pixels), 2 * FINE_TERMS))
    sample = np.sort(np.random.default_rng(0).choice(len(grid), count, replace=False))
    means = file.create_group("mean_depths")
    for name in (name for names in overlapping(grid) if len(names) > 1 for name in names):
        means[name] = _mean(_possible(1 - grid.segments[name].flux(sample)))
    spans = make_spans(grid, {name: mean[:] for name, mean in means.items()})
    tiles = sum(len(span.tiles) for span in spans)
    # Read for all models: the first terms, then the squared norms of the others and of the rest.
    file.create_dataset("coarse", (tiles, COARSE_TERMS + 2, len(grid)), "f4")
    # Read for a few: all terms, then the squared norm of the rest.
    file.create_dataset("fine", (tiles, len(grid), FINE_TERMS + 1), "f4")
    faults, done = [np.zeros((0, 3), int)], 0
    with progress_bar("Indexing", len(grid) * sum(len(s.wavelength) for s in spans)) as report:
        for number, span in enumerate(spans):
            terms = _principal_components(span, span.depth(sample))
            end_depths, size = np.zeros(2), _block_rows(span)
            for start in range(0, len(grid), size):
                depth = span.depth(slice(start, start + size))
                faults += _write_block(file, span, terms, depth, start)
                end_depths = np.maximum(end_depths, np.abs(depth[:, [0, -1]]).max(axis=0))
                report(done := done + depth.size)
            file[f"spans/{number}/terms"], file[f"spans/{number}/end_depths"] = terms, end_depths
    file["faults"] = np.concatenate(faults)


def _block_rows(span: Span) -> int:
    """Whole chunks of the file where they fit, so that none is unpacked twice."""
    pixels = len(span.wavelength)
    chunk = max((s.group["flux"].chunks or (1,))[0] for s in span.segments.values())
    return max(1, min(max(_BLOCK_VALUES // pixels // chunk, 1) * chunk, _MOST_VALUES // pixels))


def _faults(depth: np.ndarray) -> np.ndarray:
    """For each profile, its place in `FAULTS`, or -1 if a star could have it."""
    lowest, highest = 1 - depth.max(axis=1), 1 - depth.min(axis=1)
    finite = np.isfinite(lowest) & np.isfinite(highest)
    tests = [~finite, lowest < _FAINTEST, highest > _BRIGHTEST, highest <= 0]
    return np.select(tests, range(len(FAULTS)), -1)


def _possible(depth: np.ndarray) -> np.ndarray:
    return depth[_faults(depth) < 0]


def _mean(depth: np.ndarray) -> np.ndarray:
    return depth.sum(axis=0, dtype=float) / max(len(depth), 1)


def _principal_components(span: Span, sample: np.ndarray) -> np.ndarray:
    """The mean depth, then each tile's orthonormal basis (Halko, Martinsson & Tropp 2011)."""
    terms = np.zeros((1 + FINE_TERMS, len(span.wavelength)))
    generator = np.random.default_rng(0)
    for tile in span.tiles.values():
        depth, scale = _possible(sample[:, tile]), np.sqrt(span.widths[tile])
        terms[0, tile] = _mean(depth)
        centred = (depth - terms[0, tile]) * scale
        space = generator.standard_normal((len(scale), FINE_TERMS + 16))
        for _ in range(2):
            space = np.linalg.qr(centred.T @ np.linalg.qr(centred @ space).Q).Q
        basis = (np.linalg.svd(centred @ space, full_matrices=False).Vh @ space.T)[:FINE_TERMS]
        terms[1 : 1 + len(basis), tile] = basis / scale
    return terms


def _write_block(
    file: h5py.File, span: Span, terms: np.ndarray, depth: np.ndarray, start: int
) -> list[np.ndarray]:
    """Store some models, and return their (row, tile, fault) records. Faulty depths become zero."""
    rows, records = slice(start, start + len(depth)), []
    for number, tile in span.tiles.items():
        faults = _faults(depth[:, tile])
        if len(faulty := np.flatnonzero(faults >= 0)):
            depth[faulty, tile] = 0
            records.append(np.c_[start + faulty, np.full(len(faulty), number), faults[faulty]])
        scale = np.sqrt(span.widths[tile])
        centred = depth[:, tile] - terms[0, tile]
        centred *= scale
        fine, whole = centred @ (terms[1:, tile] * scale).T, np.vecdot(centred, centred)
        first, others = fine[:, :COARSE_TERMS], fine[:, COARSE_TERMS:]
        rest = np.sqrt(np.maximum(whole - np.vecdot(fine, fine), 0))
        loose, tight = (
            (rest + r * np.sqrt(whole)) ** 2 for r in (_COARSE_ROUNDING, _FINE_ROUNDING)
        )
        coarse = np.vstack([first.T, np.vecdot(others, others), loose], dtype="f4")
        file["coarse"][number, :, rows] = coarse
        file["fine"][number, rows] = np.hstack([fine, tight[:, None]], dtype="f4")
    return records
