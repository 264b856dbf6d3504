import numpy as np
import pytest
from search_cases import GIVEN, brute_force, make_star, roughen, rows_of, toy_labels, write_grid

from hotspec import HotspecError
from hotspec.workflows.search import search_grid

LABELS = toy_labels(1500)


def assert_equals_brute_force(path, star, top=10, **options):
    result = search_grid(path, star, top=top, **GIVEN | options)
    chi2 = brute_force(path, star, result, **options)
    order = np.argsort(chi2.round(6), kind="stable")[:top]
    assert result.fitted == []
    assert rows_of(result.matches) == order.tolist()
    np.testing.assert_allclose([match.chi2 for match in result.matches], chi2[order], rtol=2e-5)
    return result


@pytest.mark.parametrize(("vsini", "snr"), [(0, 400), (60, 30), (220, 150)])
def test_top_ten_are_those_of_brute_force_with_few_rescored(tmp_path, vsini, snr):
    path = write_grid(tmp_path / "grid.h5", LABELS)
    star = make_star(toy_labels(1, seed=vsini + 1), vsini=vsini, snr=snr)
    assert assert_equals_brute_force(path, star, vsini=vsini).rescored < 40


def test_models_that_differ_only_beyond_the_basis_are_all_rescored(tmp_path):
    alike = {name: np.repeat(values[:1], 700) for name, values in LABELS.items()}
    path = write_grid(tmp_path / "grid.h5", alike, change=roughen)
    assert assert_equals_brute_force(path, make_star(alike)).rescored > 600


def test_duplicated_models_come_in_the_order_of_their_rows(tmp_path):
    tripled = {name: np.tile(values[:50], 3) for name, values in LABELS.items()}
    result = assert_equals_brute_force(
        write_grid(tmp_path / "g.h5", tripled), make_star(tripled, 7)
    )
    assert rows_of(result.matches)[:3] == [7, 57, 107]


@pytest.mark.parametrize("count", [1, 2, 3, 5, 12, 40])
def test_a_star_between_the_models_of_a_small_grid_gets_plain_chi2(tmp_path, count):
    path = write_grid(tmp_path / "grid.h5", toy_labels(count))
    for seed in range(1, 4):
        result = assert_equals_brute_force(path, make_star(toy_labels(1, seed), snr=300))
        assert len(result.matches) == min(count, 10)


def test_a_whole_spectrum_of_several_tiles_and_its_own_resolving_power(tmp_path):
    axes = {"blue": np.geomspace(4310, 4590, 5000)}
    path = write_grid(tmp_path / "grid.h5", toy_labels(60), axes, roughen, resolving_power=50_000)
    star = make_star(LABELS)
    result = assert_equals_brute_force(path, star)
    assert len(result.lines) == 6
    assert result.pixels > 0.97 * 280 / 0.08


def test_limits_groups_and_spread_agree_with_brute_force(tmp_path):
    path = write_grid(tmp_path / "grid.h5", LABELS)
    star = make_star(LABELS | {"teff": np.array([24_000.0])}, snr=12)
    limits = {"Teff": "20000:", "logg": (None, 4.2)}
    result = search_grid(path, star, limits=limits, per=["solution", "vmicro"], per_top=2, **GIVEN)
    chi2 = brute_force(path, star, result)
    chi2[(LABELS["teff"] < 20_000) | (LABELS["logg"] > 4.2)] = np.inf
    assert rows_of(result.matches) == np.argsort(chi2)[:10].tolist()
    groups = {("solution", "fast"): LABELS["teff"] > 24_000, ("vmicro", 5.0): LABELS["vmicro"] == 5}
    for (label, value), members in groups.items():
        expected = np.argsort(np.where(members, chi2, np.inf))[:2].tolist()
        assert rows_of(result.best_per[label][value]) == expected
    acceptable = chi2 <= result.acceptable.chi2
    assert result.acceptable.chi2 - chi2.min() == pytest.approx(11.07, rel=0.1)  # five labels
    assert result.acceptable.count == acceptable.sum() > 3
    assert result.acceptable.labels["teff"].maximum == LABELS["teff"][acceptable].max()
    assert sum(result.acceptable.labels["solution"].values()) == acceptable.sum()


def test_impossible_profiles_are_left_out_where_they_matter(tmp_path):
    def spoil(name, flux):
        if name == "SIIII4552":
            flux[0, 3], flux[1, 80], flux[2, 5], flux[3], flux[4, 0] = np.nan, -0.5, 1e6, 0, np.inf
        return flux

    path, star = (
        write_grid(tmp_path / "grid.h5", toy_labels(30), change=spoil),
        make_star(toy_labels(30)),
    )
    result = search_grid(path, star, top=30, **GIVEN)
    assert sorted(rows_of(result.matches)) == list(range(5, 30))
    reasons = ["finite", "negative", "above 100", "no flux", "finite"]
    assert all(reason in result.impossible[row] for row, reason in enumerate(reasons))
    assert "Left out 5 models" in result.warnings[0]
    assert search_grid(path, star, lines="Hγ, HeI4471", **GIVEN).matches[0].index == 0
    with pytest.raises(HotspecError, match="impossible profile"):
        search_grid(path, star, limits={"teff": toy_labels(30)["teff"][1]}, **GIVEN)
