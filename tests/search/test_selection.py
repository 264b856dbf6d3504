import numpy as np
import pytest
from search_cases import toy_labels, write_grid

from hotspec import HotspecError
from hotspec.grids.grid import Grid
from hotspec.search.selection import by_value, within_limits

LABELS = toy_labels(300) | {"logg": np.tile(np.float32([3.3, 3.45, 3.6]), 100)}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    with Grid(write_grid(tmp_path_factory.mktemp("grid") / "grid.h5", LABELS)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("limit", "count"),
    [("3.3", 100), (3.45, 100), ("3.3:3.45", 200), (":3.45", 200), ((3.6, None), 100)],
)
def test_the_ends_of_a_limit_are_included_in_float32_too(grid, limit, count):
    assert within_limits(grid, {"LOGG": limit}).sum() == count


def test_text_is_matched_in_any_case(grid):
    assert np.array_equal(within_limits(grid, {"solution": "Fast"}), LABELS["teff"] > 24_000)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"tef": "1:2"}, "Unknown label"),
        ({"teff": "hot"}, "write LO:HI"),
        ({"teff": "1:2:3"}, "write LO:HI"),
        ({"teff": "30000:20000"}, "No model is left"),
        ({"solution": "slow"}, "choose from fast, δ-slow"),
    ],
)
def test_limits_that_cannot_be_met(grid, limits, message):
    with pytest.raises(HotspecError, match=message):
        within_limits(grid, limits)


def test_a_continuous_label_has_too_many_values(grid):
    with pytest.raises(HotspecError, match="above the limit"):
        by_value(grid, "teff", np.ones(len(grid), bool))
