import numpy as np
import pytest
from search_cases import GIVEN, brute_force, make_star, rows_of, toy_labels, write_grid

from hotspec import HotspecError
from hotspec.search import clusters as clustering
from hotspec.search.features import Features, feature_lines
from hotspec.workflows.search import index_grid, search_grid

LABELS = {name: np.repeat(values, 3) for name, values in toy_labels(400).items()}
LABELS["vmicro"] = np.tile([5.0, 15.0, 25.0], 400)
STAR = make_star(LABELS, 30, vsini=20)
OPTIONS = GIVEN | {"method": "clustered", "vsini": 20}


@pytest.fixture(autouse=True)
def narrow_network(monkeypatch):
    for module in ("autoencoder", "clusters"):
        monkeypatch.setattr(f"hotspec.search.{module}.ENCODER_WIDTHS", (64, 32, 16, 12))


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return write_grid(tmp_path_factory.mktemp("grid") / "grid.h5", LABELS)


def test_the_second_pass_finds_the_microturbulence(grid):
    everywhere = [cluster.number for cluster in search_grid(grid, STAR, **OPTIONS).clusters]
    result = search_grid(grid, STAR, clusters=everywhere, **OPTIONS)
    assert (result.matches[0].index, result.matches[0].labels["vmicro"]) == (30, 5)
    assert result.rescored == 100 * 3


def test_clusters_are_ranked_and_the_nearest_is_searched(grid):
    result = search_grid(grid, STAR, **OPTIONS)
    assert result.models == 3 * result.clusters[0].models
    assert sum(cluster.models for cluster in result.clusters) == 400
    distances = [cluster.distance for cluster in result.clusters]
    assert distances == sorted(distances)
    assert [c.searched for c in result.clusters] == [True] + [False] * (len(distances) - 1)


def test_a_sharp_lined_star_is_classified_alike_as_it_is_and_deconvolved(grid):
    star = make_star(LABELS, 31, vsini=0, vmacro=0, offsets={"HGAMMA": 0.02}, snr=1000)
    options = OPTIONS | {"vsini": 0, "vmacro": 0, "offsets": {"HGAMMA": 0.02}}
    one, other = (search_grid(grid, star, deconvolve=way, **options) for way in (True, False))
    assert one.matches[0].index == other.matches[0].index == 31
    assert one.clusters[-1].distance == pytest.approx(other.clusters[-1].distance, rel=0.1)


def test_a_fast_rotator_that_lacks_a_line_finds_its_cluster(grid):
    star = make_star(LABELS, 61, vsini=250, snr=1000)
    result = search_grid(grid, star, masks="4540:4570", **OPTIONS | {"vsini": 250})
    assert result.matches[0].index == 61


def test_a_chosen_cluster_gives_its_own_nearest_models(grid):
    second = search_grid(grid, STAR, **OPTIONS).clusters[1].number
    result = search_grid(grid, STAR, clusters=[second], neighbours=5, top=5, **OPTIONS)
    with index_grid(grid) as index:
        found = clustering.open_clusters(index, Features(index, feature_lines(index, [])))
    assert np.all(LABELS["vmicro"][found.leaders] == 15)
    assert found.validation_error < 0.01
    chi2 = brute_force(grid, STAR, result, vsini=20)
    members = found.leaders[found.membership == second]
    variants = (members[np.argsort(chi2[members])[:5], None] + [-1, 0, 1]).ravel()
    assert rows_of(result.matches) == variants[np.argsort(chi2[variants])[:5]].tolist()
    with pytest.raises(HotspecError, match="no cluster 99"):
        search_grid(grid, STAR, clusters=[99], **OPTIONS)


def test_limits_and_groups_apply_within_the_cluster(grid):
    result = search_grid(grid, STAR, limits={"vmicro": "20:"}, per="solution", **OPTIONS)
    assert {match.labels["vmicro"] for match in result.matches} == {25}
    assert result.matches[:1] in result.best_per["solution"].values()


def test_stored_clusters_are_used_only_for_their_own_grid(grid, monkeypatch):
    search_grid(grid, STAR, **OPTIONS)

    def refuse(*_):
        raise RuntimeError("found again")

    monkeypatch.setattr(clustering, "find_clusters", refuse)
    search_grid(grid, STAR, **OPTIONS)
    with pytest.raises(RuntimeError, match="found again"):
        index_grid(grid, method="clustered", training_models=50)
    write_grid(grid, {name: values[::-1] for name, values in LABELS.items()}, overwrite=True)
    with pytest.raises(RuntimeError, match="found again"):
        search_grid(grid, STAR, **OPTIONS)
    write_grid(grid, LABELS, overwrite=True)


@pytest.mark.parametrize("count", [3, 5])
def test_the_elbow_is_at_the_number_of_separate_groups(count):
    from sklearn.cluster import KMeans

    points = np.repeat(np.eye(count), 40, axis=0)
    points += np.random.default_rng(0).normal(0, 0.03, points.shape)
    inertia = [KMeans(k, n_init=3, random_state=0).fit(points).inertia_ for k in range(1, 13)]
    assert clustering.elbow(np.array(inertia)) == count
