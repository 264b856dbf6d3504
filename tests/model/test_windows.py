from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import hotspec
from hotspec.broadening import to_velocity, to_wavelength
from hotspec.lines import find_line
from hotspec.model.lattice import lattice_of
from hotspec.model.windows import default_lines, make_windows, trusted

LATTICE = lattice_of(hotspec.load_emulator())
LINES = default_lines(LATTICE)


@given(st.floats(10, 2500))
def test_every_line_is_held_and_no_pixel_twice(margin):
    windows = make_windows(LINES, LATTICE, margin=margin, reach=0)
    assert all(left.upper <= right.lower for left, right in pairwise(windows))
    for centre in to_velocity([line.centre for line in LINES]):
        assert any(window.lower <= centre <= window.upper for window in windows)


def test_ranges_are_joined_but_never_widened():
    ranges = [find_line("4465:4475"), find_line("4470:4483")]
    (window,) = make_windows(ranges, LATTICE, margin=500, reach=0)
    assert np.allclose(to_wavelength([window.lower, window.upper]), [4465, 4483])


def test_pixels_that_broadening_would_fill_from_beyond_the_edge_are_left_out():
    (window,) = make_windows([find_line("3700:3820")], LATTICE, margin=0, reach=300)
    assert window.lower == LATTICE.spans[0].lower + 300


def test_wind_lines_and_faulty_lines_are_not_fitted():
    cool, hot = ({ln.name for ln in trusted(LINES, LATTICE, {"teff": t})} for t in (22e3, 36e3))
    assert {"HGAMMA", "SIIII4552", "OII4590", "FEIII5156"} <= cool
    assert not {"HALPHA", "HEII4685", "CII4267", "SIII4128"} & cool
    assert {"HGAMMA", "HEI4471", "HEII4541", "SIIV4116"} <= hot
    assert not {"SIIII4552", "OII4590"} & hot
