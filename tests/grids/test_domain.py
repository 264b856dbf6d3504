import pytest

from hotspec.grids.domain import Constraint


@pytest.mark.parametrize(
    ("coefficients", "minimum", "text"),
    [
        ({"teff": -5e-5, "logg": 1}, 1.75, "logg >= 1.75 + 5e-05 teff"),
        ({"teff": -0.002, "radius": -2}, -130, "radius <= 65 - 0.001 teff"),
    ],
)
def test_a_cut_reads_as_a_limit_on_one_label(coefficients, minimum, text):
    assert str(Constraint(coefficients, minimum)) == text
