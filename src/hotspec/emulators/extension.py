"""Adding lines to an emulator, or replacing some, without training the rest again."""

from dataclasses import replace
from typing import Any

import numpy as np

from hotspec.emulators.emulator import Emulator
from hotspec.errors import HotspecError
from hotspec.grids.domain import Domain
from hotspec.lines import canonical_name


def check_extensible(base: Emulator, domain: Domain, resolving_power: float | None) -> None:
    """Refuse a grid whose lines could not be used wherever those of `base` can."""
    if set(domain.names) != set(base.domain.names):
        raise HotspecError(
            f"{base.source} has the labels {', '.join(base.domain.names)} but the grid has "
            f"{', '.join(domain.names)}; extend it from a grid with the same labels."
        )
    for name, (lower, upper) in base.domain.bounds.items():
        own_lower, own_upper = domain.bounds[name]
        if min(upper, own_upper) - max(lower, own_lower) < 0.9 * (upper - lower):
            raise HotspecError(
                f"{base.source} spans {name} {lower:g} to {upper:g} but the grid only "
                f"{own_lower:g} to {own_upper:g}; extend it from a grid of the same range."
            )
    if resolving_power != base.resolving_power:
        raise HotspecError(
            f"{base.source} has resolving power {base.resolving_power} but the grid has "
            f"{resolving_power}; extend it from a grid of the same resolving power."
        )


def extended(base: Emulator, new: Emulator) -> Emulator:
    """`base` with the segments of `new`, which replace those of the same name.

    The domain is what the two have in common.
    """
    replaced = {canonical_name(name) for name in new.segments}
    segments = {n: w for n, w in base.segments.items() if canonical_name(n) not in replaced}
    kept = np.concatenate([np.full(len(t.basis), t.segment in segments) for t in base.tiles])
    edges = np.cumsum([regressor.size for regressor in base.regressors])[:-1]
    old = [
        regressor.subset(np.flatnonzero(own))
        for regressor, own in zip(base.regressors, np.split(kept, edges), strict=True)
        if own.any()
    ]
    place = np.array([base.domain.names.index(name) for name in new.domain.names], np.int32)
    bounds = {
        name: (max(lower, new.domain.bounds[name][0]), min(upper, new.domain.bounds[name][1]))
        for name, (lower, upper) in base.domain.bounds.items()
    }
    cuts = [cut for cut in new.domain.constraints if cut not in base.domain.constraints]
    # A continuum is known only near its own segments, so the fit that spans more is kept.
    fits = [base.continuum_fit, new.continuum_fit and _reordered(new.continuum_fit, place)]
    continuum = max(filter(None, fits), key=lambda fit: np.ptp(fit.wavelength), default=None)
    return replace(
        base,
        domain=Domain(bounds, (*base.domain.constraints, *cuts)),
        segments=segments | new.segments,
        tiles=(*(tile for tile in base.tiles if tile.segment in segments), *new.tiles),
        regressors=(*old, *(_reordered(regressor, place) for regressor in new.regressors)),
        continuum_fit=continuum,
        source="memory",
    )


def _reordered(reader: Any, place: np.ndarray) -> Any:
    """A regressor or continuum that finds its label i at `place[i]`."""
    return replace(reader, inputs=reader.inputs._replace(columns=place[reader.inputs.columns]))
