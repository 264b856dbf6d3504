"""The ISOSCELES search: the nearest models in the star's cluster, then their microturbulences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotspec.errors import HotspecError
from hotspec.search.clusters import Clusters
from hotspec.search.features import Features
from hotspec.search.ranking import Ranking, in_order
from hotspec.search.scoring import Scorer, Scores

NEIGHBOURS = 100
_MIXED = 500
_TREE_VALUES = 2**22  # coordinates in one tree
_LEAF_SIZE = 1000  # a tree answers one query, so a deep one would not repay its building


@dataclass(frozen=True)
class Cluster:
    number: int
    distance: float
    """From the star's code to the centroid."""
    models: int
    searched: bool


def deconvolved(scorer: Scorer, features: Features, clusters: Clusters) -> np.ndarray:
    """The star's features without its broadening, which the autoencoder has never seen.

    They are those of the mixture of models that fits it best, with the grid's own spread as prior.
    """
    rows = np.setdiff1d(clusters.leaders, list(scorer.impossible), assume_unique=True)
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _MIXED), replace=False)
    points, vectors = scorer.coordinates(rows), features.of_models(rows)
    centred, centre = points - points.mean(axis=0), vectors.mean(axis=0)
    normal = centred @ centred.T + len(rows) * np.eye(len(rows))
    return centre - np.linalg.solve(normal, centred @ points.mean(axis=0)) @ (vectors - centre)


class ClusteredRanking:
    """Answers as a `Ranking` does, from the `chosen` clusters; by default the nearest."""

    def __init__(
        self,
        ranking: Ranking,
        clusters: Clusters,
        star: np.ndarray,
        chosen: Sequence[int],
        neighbours: int,
    ) -> None:
        self._scorer, self._family, self._neighbours = ranking.scorer, clusters.family, neighbours
        distances = np.linalg.norm(clusters.centroids - clusters.encoder(star[None]), axis=1)
        order = np.argsort(distances).tolist()
        if unknown := set(chosen).difference(order):
            raise HotspecError(
                f"There is no cluster {min(unknown)}; choose from 0 to {len(order) - 1}."
            )
        usable = self._related(ranking.allowed)[clusters.leaders]
        usable &= ~np.isin(clusters.leaders, list(self._scorer.impossible))
        sizes = np.bincount(clusters.membership[usable], minlength=len(order))
        chosen = chosen or [number for number in order if sizes[number]][:1]
        self._leaders = clusters.leaders[usable & np.isin(clusters.membership, chosen)]
        if not len(self._leaders):
            raise HotspecError("The cluster has no model within the limits; choose another.")
        self.allowed = ranking.allowed & self._related(self._leaders)
        self.clusters = [Cluster(n, float(distances[n]), int(sizes[n]), n in chosen) for n in order]
        self.rescored: dict[int, float] = {}

    def _related(self, models: np.ndarray) -> np.ndarray:
        """Which models share a family with any of these, given as rows or as a mask."""
        marked = np.zeros(len(self._family), bool)
        marked[self._family[models]] = True
        return marked[self._family]

    def _nearest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """By the Euclidean distance of broadened model and star, in units of the errors."""
        from sklearn.neighbors import BallTree

        size = max(_TREE_VALUES // sum(len(form.triangle) for form in self._scorer.forms), 1)
        nearest, distances = [], []
        for some in np.array_split(rows, -(-len(rows) // size)):
            points = self._scorer.coordinates(some)
            tree = BallTree(points, leaf_size=_LEAF_SIZE)
            distance, found = tree.query(np.zeros_like(points[:1]), min(count, len(some)))
            nearest.append(some[found[0]])
            distances.append(distance[0])
        return np.concatenate(nearest)[np.argsort(np.concatenate(distances))[:count]]

    def best(self, count: int, among: np.ndarray | None = None) -> Scores:
        among = self.allowed if among is None else self.allowed & among
        leaders = self._leaders[self._related(among)[self._leaders]]
        nearest = self._nearest(leaders, max(self._neighbours, count))
        scores = self._scorer.full(np.flatnonzero(among & self._related(nearest)))
        self.rescored.update(zip(scores.rows.tolist(), scores.chi2.tolist(), strict=True))
        return in_order(scores, count)

    def below(self, highest: float) -> np.ndarray:
        return np.array([row for row, chi2 in self.rescored.items() if chi2 <= highest], int)
