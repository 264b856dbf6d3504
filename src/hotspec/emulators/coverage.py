"""The domain that a grid's models really fill, so that its emulator never extrapolates."""

from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from hotspec.errors import HotspecError
from hotspec.grids.domain import Constraint, Domain
from hotspec.grids.sampling import sample_cube

_PROBES = 4096
_SMALLEST_CORNER = 0.03  # of the domain's volume
_EXPECTED_MODELS = 15  # a corner that should hold this many is not empty by chance
_MARGIN = 0.02  # of the labels' ranges, left beyond the outermost models


def covered_domain(domain: Domain, labels: np.ndarray) -> Domain:
    """`domain`, with a cut across each corner that the models leave empty.

    Hot models of low gravity exceed the Eddington limit, and grids often omit them without saying.
    """
    span = domain.upper - domain.lower
    unit = (labels - domain.lower) / span

    def inside(points: np.ndarray) -> np.ndarray:
        return domain.contains(domain.lower + points * span)

    probes = sample_cube("sobol", _PROBES, len(span), inside, np.random.default_rng(0))
    smallest = _PROBES * max(_SMALLEST_CORNER, _EXPECTED_MODELS / len(labels))
    cuts = list(domain.constraints)
    for pair in map(list, combinations(range(len(span)), 2)):
        try:
            edges = ConvexHull(unit[:, pair]).equations
        except QhullError:
            first, second = (domain.names[index] for index in pair)
            raise HotspecError(
                f"Labels {first} and {second} always change together; set the role of one to "
                '"derived".'
            ) from None
        normals, offsets = edges[:, :2], edges[:, 2] - _MARGIN
        while (
            counts := (beyond := probes[:, pair] @ normals.T > -offsets).sum(0)
        ).max() > smallest:
            edge = counts.argmax()
            slopes = -normals[edge] / span[pair]
            terms = {domain.names[i]: float(slope) for i, slope in zip(pair, slopes, strict=True)}
            cuts.append(Constraint(terms, float(offsets[edge] + slopes @ domain.lower[pair])))
            probes = probes[~beyond[:, edge]]
    return Domain(domain.bounds, tuple(cuts))
