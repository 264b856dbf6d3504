import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from scipy.interpolate import BSpline
from spectrum_forms import multispec_header

from hotspec.errors import HotspecError
from hotspec.spectra.fits_axis import wavelengths
from hotspec.spectra.metadata import Header

PIXEL = np.arange(1.0, 101)
ALONG = (PIXEL - 1) / 99
CENTRED = 2 * ALONG - 1
CURVED = "2 1 1 100 0 1 2"


@pytest.mark.parametrize("kind", ["WAVE", "AWAV", "WAVE-LOG"])
@pytest.mark.parametrize("step", [{"CDELT1": 2e-10, "PC1_1": 0.5}, {"CD1_1": -3e-11}])
def test_standard_axes_agree_with_wcslib(kind, step):
    cards = {"CTYPE1": kind, "CUNIT1": "m", "CRVAL1": 4.5e-7, "CRPIX1": 37.5, **step}
    (expected,) = WCS(fits.Header(cards)).all_pix2world(PIXEL, 1)
    assert wavelengths(Header(cards), 100) == pytest.approx(expected, rel=1e-12, abs=0)


def spline(degree, coefficients):
    pieces = len(coefficients) - degree
    return BSpline(np.arange(-degree, pieces + degree + 1), coefficients, degree)(pieces * ALONG)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("0 4000 0.5 100 0.001 1 2", (4000 + 0.5 * (PIXEL - 1)) / 1.001),
        ("1 3.6 1e-4 100 0 1 2", 10 ** (3.6 + 1e-4 * (PIXEL - 1))),
        (f"{CURVED} 1 0 2 3 1 100 4000 20 2", 4000 + 20 * CENTRED + 3 * CENTRED**2 - 1),
        (f"{CURVED} 1 0 3 2 1 100 660 665 669 675 680", 6 * spline(3, [660, 665, 669, 675, 680])),
        (f"{CURVED} 1 0 4 2 1 100 4000 4010 4030", spline(1, [4000, 4010, 4030])),
        (f"{CURVED} .25 0 1 2 1 100 4000 9 .75 4 1 2 1 100 4000 9", 4003 + 9 * CENTRED),
    ],
)
def test_multispec_functions(spec, expected):
    assert wavelengths(Header(multispec_header([f"1 1 {spec}"])), 100)[0] == pytest.approx(expected)


@pytest.mark.parametrize("spec", ["-1 1 1 100 0 1 2", "2 1 1 100 0 1 2 1 0 1 5 1 100 4000", "0 x"])
def test_a_broken_solution_is_refused(spec):
    with pytest.raises(HotspecError, match="dispersion"):
        wavelengths(Header(multispec_header([f"1 1 {spec}"])), 100)
