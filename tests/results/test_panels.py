import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_results import made_up_result
from matplotlib.path import Path

from hotspec.results import panels, svg
from hotspec.results.draw_panels import corner_panels
from hotspec.results.fit_panels import line_panels
from hotspec.results.panels import Axis, Panel


@given(st.floats(-1e5, 1e5), st.floats(1e-3, 1e5), st.integers(3, 6))
def test_ticks_lie_on_the_axis_and_say_where(start, length, most):
    axis = Axis(start, start + length)
    ticks = axis.ticks(most)
    assert 1 <= len(ticks) <= most and ticks == axis.reversed().ticks(most)
    for value, text in ticks:
        assert -1e-6 <= axis.fraction(value) <= 1 + 1e-6
        assert float(text) == pytest.approx(value, abs=1e-3 * length)


def test_logarithmic_axes():
    axis = Axis.around([0, 1e-5, 1e-2, np.nan], log=True, margin=0.1)
    assert [text for _, text in axis.ticks()] == ["1e-5", "1e-4", "1e-3", "1e-2"]
    assert axis.fraction(10**-3.5) == pytest.approx(0.5)


def test_paths_break_at_nan_and_put_high_values_at_the_top():
    mark = panels.curve([0, 1, 2, 3, 4], [0, 1, np.nan, 0.5, 0.5], "data")
    (shape,) = svg.shapes(Panel("", Axis(0, 4), Axis(0, 1), [mark]), mark)
    assert shape.path == "M0 2000l500-2000M1500 1000l500 0"


def test_a_long_curve_is_thinned_but_keeps_its_spike():
    y = np.zeros(200_000)
    y[77_777] = 1
    mark = panels.curve(np.linspace(0, 1, len(y)), y, "data")
    (shape,) = svg.shapes(Panel("", Axis(0, 1), Axis(0, 1), [mark]), mark)
    heights = np.array(re.findall(r"-?\d+", shape.path), int)[1::2].cumsum()
    assert len(heights) < 5000 and (heights.min(), heights.max()) == (0, svg.SIDE)


@pytest.mark.parametrize(("x", "y"), [("teff", "logg"), ("si", "vmacro"), ("fe", "vmacro")])
def test_corner_regions_hold_68_and_95_percent(x, y):
    result = made_up_result(draws=8000)
    points = np.column_stack([result.samples[x], result.samples[y]])
    for mark, mass in zip(corner_panels(result, [x, y])[1][0].marks, (0.95, 0.68), strict=True):
        rings = np.split(np.column_stack([mark.x, mark.y]), np.flatnonzero(np.isnan(mark.x)))
        inside = sum(Path(ring[~np.isnan(ring[:, 0])]).contains_points(points) for ring in rings)
        assert np.mean(inside % 2) == pytest.approx(mass, abs=0.025)


def test_a_line_is_found_inside_another_ones_window():
    assert [panel.title for panel in line_panels(made_up_result(), ["O II 4320"])] == ["HGAMMA"]


def test_a_band_breaks_at_a_gap():
    mark = panels.band([0, 1, np.nan, 3, 4], 0, [1, 2, 3, 4, 5], "band")
    np.testing.assert_array_equal(mark.x, [0, 1, 1, 0, np.nan, 3, 4, 4, 3])
    np.testing.assert_array_equal(mark.y, [0, 0, 2, 1, np.nan, 0, 0, 5, 4])


def test_a_cosmic_ray_is_marked_without_squashing_the_line():
    (panel,) = line_panels(made_up_result(), ["H-gamma"])
    (aside,) = [mark for mark in panel.marks if mark.style == "aside"]
    assert panel.y.stop < 1.1 and len(aside.y) == 2 and aside.y.max() < panel.y.stop
