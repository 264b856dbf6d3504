"""Scaling an emulator's stated error so that it holds for the fluxes of models it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hotspec.emulators.compression import TILES_AT_ONCE
from hotspec.emulators.measured_error import ONE_SIGMA
from hotspec.emulators.regressor import Regressor
from hotspec.emulators.stretches import Stretch
from hotspec.emulators.tiles import Tile, columns_of


class HeldOut(NamedTuple):
    """Predicted coefficients and their stated errors, for `rows` the regressor had not seen."""

    rows: np.ndarray
    coefficients: np.ndarray
    sigma: np.ndarray


class Trained(NamedTuple):
    """Tiles, their regressor, and each one's mean absolute error in held-out flux."""

    tiles: Sequence[Tile]
    regressor: Regressor
    errors: np.ndarray | None


def calibrated(
    stretches: Mapping[str, Stretch], tiles: Sequence[Tile], regressor: Regressor, held: HeldOut
) -> Trained:
    """Scale each tile's errors so that 68% of its held-out fluxes lie within one sigma."""
    result, factors, errors = [], np.ones(regressor.size), []
    pairs = enumerate(zip(tiles, columns_of(tiles), strict=True))
    for (name, _), group in groupby(pairs, lambda p: (p[1][0].segment, p[0] // TILES_AT_ONCE)):
        batch = [pair for _, pair in group]
        first, last = batch[0][0].pixels.start, batch[-1][0].pixels.stop
        depth = stretches[name].part(slice(first, last)).depth(held.rows)
        for tile, columns in batch:
            true = depth[:, tile.pixels.start - first : tile.pixels.stop - first] - tile.mean
            error = np.abs(true - held.coefficients[:, columns] @ tile.basis)
            stated = np.sqrt(held.sigma[:, columns] ** 2 @ tile.basis**2 + tile.truncation**2)
            factor = max(float(np.quantile(error / (stated + 1e-12), ONE_SIGMA)), 1e-3)
            result.append(replace(tile, truncation=tile.truncation * np.float32(factor)))
            factors[columns] = factor
            errors.append(error.mean())
    return Trained(result, regressor.with_scaled_error(factors), np.array(errors))


def held_out_errors(parts: Sequence[Trained]) -> dict[str, float]:
    """The mean absolute flux error of each segment for which it was measured."""
    pixels: dict[str, list[np.ndarray]] = {}
    for part in parts:
        if part.errors is not None:
            for tile, error in zip(part.tiles, part.errors, strict=True):
                pixels.setdefault(tile.segment, []).append(np.full(len(tile.mean), error))
    return {name: float(np.concatenate(errors).mean()) for name, errors in pixels.items()}
