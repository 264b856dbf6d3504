"""A grid's models in clusters of similar profiles: finding them, and keeping them by the index."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hotspec.emulators.network import Layer
from hotspec.errors import HotspecError
from hotspec.grids.grid import Grid
from hotspec.hdf5 import create_stamped, open_stamped
from hotspec.search.autoencoder import ENCODER_WIDTHS, Encoder, train_encoder
from hotspec.search.features import Features
from hotspec.search.index import GridIndex, made_for

KIND, VERSION = "clusters", 1
TRAINING_MODELS = 4000
_MICROTURBULENCE, _USUAL_MICROTURBULENCE = "vmicro", 15.0
_MOST_CLUSTERS = 12
_ELBOW_MODELS = 50_000
_ARRAYS = ("family", "leaders", "membership", "centroids", "inertia", "validation_error")


@dataclass(frozen=True, eq=False)
class Clusters:
    encoder: Encoder
    family: np.ndarray
    """For each model; those of one family differ in microturbulence alone."""
    leaders: np.ndarray
    """The ascending rows that were clustered: of each family, the one nearest to 15 km/s."""
    membership: np.ndarray
    """The cluster of each leader."""
    centroids: np.ndarray
    inertia: np.ndarray
    """With 1, 2, ... clusters."""
    validation_error: float
    """The autoencoder's rms error in flux, on models that it was not trained on."""


def families(grid: Grid, possible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's family, and the ascending rows that lead the families."""
    labels = {n.lower(): label.values for n, label in grid.labels.items() if label.role == "free"}
    speeds = labels.pop(_MICROTURBULENCE, None)
    if speeds is None or speeds.dtype.kind not in "fiu":
        return np.arange(len(grid)), np.flatnonzero(possible)
    family = np.zeros(len(grid), int)
    for values in labels.values():
        codes = np.unique(values, return_inverse=True)[1]
        family = np.unique(family * len(grid) + codes, return_inverse=True)[1]
    order = np.argsort(np.abs(speeds - _USUAL_MICROTURBULENCE), kind="stable")
    order = order[possible[order]]
    return family, np.sort(order[np.unique(family[order], return_index=True)[1]])


def elbow(inertia: np.ndarray) -> int:
    """The number of clusters at which the curve, scaled to a unit square, bends most.

    Curvature is f″/(1 + f′²)^1.5 (Satopää et al. 2011).
    """
    if len(inertia) < 3:
        return len(inertia)
    curve, step = (inertia - inertia.min()) / np.ptp(inertia), 1 / (len(inertia) - 1)
    slope, bend = (curve[2:] - curve[:-2]) / (2 * step), np.diff(curve, 2) / step**2
    return int(np.argmax(bend / (1 + slope**2) ** 1.5)) + 2


def find_clusters(index: GridIndex, features: Features, training_models: int) -> Clusters:
    from sklearn.cluster import KMeans

    possible = np.ones(len(index), bool)
    possible[list(index.impossible(features.tiles))] = False
    family, leaders = families(index.grid, possible)
    if not len(leaders):
        raise HotspecError(f"No model of {index.grid.path} is possible; choose other lines.")
    order = np.random.default_rng(0).permutation(len(leaders))
    encoder, error = train_encoder(features.of_models, leaders[order[:training_models]])
    codes = encoder.encode(features.of_models, leaders).astype(float)
    sample = codes[order[:_ELBOW_MODELS]]
    most = min(_MOST_CLUSTERS, len(np.unique(sample.round(3), axis=0)))
    trials = [
        KMeans(count, init="random", n_init=3, tol=1e-4, random_state=0).fit(sample)
        for count in range(1, most + 1)
    ]
    inertia = np.array([trial.inertia_ for trial in trials])
    start = trials[elbow(inertia) - 1].cluster_centers_
    final = KMeans(len(start), init=start, tol=1e-4).fit(codes)
    return Clusters(encoder, family, leaders, final.labels_, final.cluster_centers_, inertia, error)


def open_clusters(
    index: GridIndex,
    features: Features,
    training_models: int | Literal["all"] | None = None,
    *,
    overwrite: bool = False,
) -> Clusters:
    """The stored clusters for these features; found now if there are none for this grid.

    With `training_models`, those from an autoencoder trained on another number are replaced.
    """
    key = hashlib.sha256(features.ranges.round(3).tobytes()).hexdigest()[:8]
    path = index.path.with_name(f"{index.path.stem}.clusters-{key}.h5")
    wanted = len(index) if training_models == "all" else training_models or TRAINING_MODELS
    wanted = min(wanted, len(index))
    if not overwrite and made_for(path, KIND, VERSION) == index.fingerprint:
        with open_stamped(path, KIND, VERSION) as file:
            if training_models is None or file.attrs["training_models"] == wanted:
                layers = (file[f"encoder/{depth}"] for depth in range(len(ENCODER_WIDTHS)))
                encoder = Encoder(tuple(Layer(g["weights"][:], g["bias"][:]) for g in layers))
                return Clusters(encoder, *(file[name][()] for name in _ARRAYS))
    clusters = find_clusters(index, features, wanted)
    with create_stamped(path, KIND, VERSION, overwrite=True) as file:
        file.attrs.update(fingerprint=index.fingerprint, training_models=wanted)
        file.update({name: getattr(clusters, name) for name in _ARRAYS})
        for depth, layer in enumerate(clusters.encoder.layers):
            file.create_group(f"encoder/{depth}").update(layer._asdict())
    return clusters
