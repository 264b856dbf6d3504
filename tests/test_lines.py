import pytest

from hotspec import HotspecError
from hotspec.lines import CATALOGUE, find_line, parse_range


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("He I 4471", "HEI4471"),
        ("hei_4472", "HEI4471"),
        ("Hγ", "HGAMMA"),
        ("H-epsilon", "HEPS"),
        ("SiIII4553", "SIIII4552"),
        ("HeII4686", "HEII4685"),
        ("Si II λ6347", "SIII6347"),
    ],
)
def test_a_line_has_many_spellings(spelling, name):
    assert find_line(spelling).name == name


def test_a_segment_wins_over_the_catalogue():
    line = find_line("hgamma", {"HGAMMA": (4330.0, 4350.0)})
    assert (line.lower, line.upper, line.exact) == (4330, 4350, True)


def test_an_unknown_line_suggests_its_neighbours():
    with pytest.raises(HotspecError, match="HEI4471"):
        find_line("HEI4499")


@pytest.mark.parametrize("spec", ["4470", "4480:4470", "a:b", "1:2:3", "nan:5", (1,)])
def test_bad_ranges_are_refused(spec):
    with pytest.raises(HotspecError, match="LO:HI"):
        parse_range(spec)


def test_every_metal_line_is_one_that_the_grid_has(shared):
    rows = [row.split("\t") for row in (shared / "grids/lines.tsv").read_text().splitlines()[1:]]
    for line in CATALOGUE.values():
        if line.element not in ("h", "he"):
            inside = [ion for at, ion, *_ in rows if line.lower < float(at) < line.upper]
            assert line.ion in inside, line.name
