import csv
import gzip
import re
import subprocess
import sys

import numpy as np
import pytest
import spectrum_forms as forms
from astropy import units as u
from astropy.io import fits
from astropy.nddata import InverseVariance
from astropy.table import MaskedColumn, QTable, Table

from hotspec.errors import HotspecError
from hotspec.spectra import Spectrum, read_spectrum

W, F, E, TRUE = forms.toy_star(4300, 4500)


def assert_same_star(star):
    """The shift that best matches the lines is within 0.1 km/s, and the errors are right."""
    assert star.wavelength[[0, -1]] == pytest.approx(W[[0, -1]], abs=0.07)
    given, error = forms.on(star.wavelength, W, F, E)
    slope = np.interp(star.wavelength, W, np.gradient(TRUE, forms.C * np.log(W)))
    assert abs(slope @ (star.flux - given) / (slope @ slope)) < 0.1
    assert np.abs(star.flux - given).max() < 0.02
    assert np.median(star.error / error) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("form", forms.FORMS)
def test_every_form_gives_the_same_star(form, tmp_path):
    assert_same_star(read_spectrum(forms.FORMS[form](tmp_path, W, F, E)))


@pytest.mark.parametrize(
    ("form", "frame"),
    [
        ("plain_text", "as in the file"),
        ("iacob", "barycentric"),
        ("iacob_log", "barycentric"),
        ("eso_in_air", "barycentric"),
        ("sdss", "heliocentric"),
        ("hst_x1d", "heliocentric"),
    ],
)
def test_the_frame_is_reported(form, frame, tmp_path):
    assert read_spectrum(forms.FORMS[form](tmp_path, W, F, E)).frame == frame


def test_every_real_file_has_its_listed_range(shared):
    with (shared / "spectra/index.tsv").open() as index:
        entries = list(csv.DictReader(index, delimiter="\t"))
    for entry in entries:
        options = {"row": 0} if "stars in one" in entry["format_quirks"] else {}
        star = read_spectrum(shared / "spectra" / entry["file"], **options)
        listed = entry["wavelength_range"].partition("(")[0]
        ends = np.array(re.findall(r"[\d.]+", listed), dtype=float) * (10 if "nm" in listed else 1)
        read = star.wavelength[[0, -1]]
        if entry["air_vacuum"] == "vacuum":
            read = np.where(read > 2000, forms.air_to_vacuum(read), read)
        assert read[: len(ends)] == pytest.approx(ends, abs=1.1), entry["file"]
        if entry["normalised"].startswith(("yes", "no ")) or entry["normalised"] == "no":
            assert star.is_normalised == entry["normalised"].startswith("yes"), entry["file"]


def test_the_real_elodie_file_puts_gamma_peg_at_its_catalogue_velocity(shared):
    star = read_spectrum(shared / "spectra/exStar.fits")
    near = np.abs(star.wavelength - 4567.84) < 0.6
    depth = (star.flux[near].max() - star.flux[near]) ** 2
    centre = np.average(star.wavelength[near], weights=depth)
    assert (centre / 4567.84 - 1) * forms.C == pytest.approx(3.2, abs=2)


def test_real_multispec_agrees_with_specutils(shared):
    from specutils import SpectrumCollection

    from hotspec.spectra.fits_axis import wavelengths
    from hotspec.spectra.fits_file import header_of

    path = shared / "spectra/TRES.fits"
    theirs = SpectrumCollection.read(path, format="iraf").spectral_axis.value
    assert wavelengths(header_of(fits.getheader(path)), 2304) == pytest.approx(theirs, abs=1e-6)


def test_python_objects():
    from specutils import Spectrum as Theirs

    bad = np.arange(len(W)) == 99
    spoilt = np.where(bad, 9.0, F)
    things = [
        (W, F, E),
        (W / 10, F),
        np.column_stack([W, F, E]),
        ((W * u.AA).to(u.THz, u.spectral()), F * u.Jy, (E * u.Jy).to(u.mJy)),
        {"wave": W, "flux": F, "snr": F / E},
        QTable({"lambda": W / 1e4 * u.um, "FLUX": F * u.Jy, "e_flux": E * u.Jy}),
        Table({"wavelength": W, "flux": MaskedColumn(spoilt, mask=bad), "error": E}),
        Theirs(spoilt * u.Jy, W / 10 * u.nm, uncertainty=InverseVariance(E**-2), mask=bad),
        Spectrum(W, F, E),
    ]
    for thing in things:
        star = read_spectrum(thing, resolution=9000)
        assert_same_star(star)
        assert star.resolution == 9000


def test_options_win_over_the_file(tmp_path):
    path = forms.elodie(tmp_path, W, F, E)
    assert read_spectrum(path).resolution == 42_000
    assert read_spectrum(path, fwhm=0.3).resolving_power(3000) == pytest.approx(10_000)
    assert "estimated" in " ".join(read_spectrum(path, error_column="None").notes)
    path = forms.text(tmp_path, (F, forms.air_to_vacuum(W) * 1e-8, E))
    options = {"wavelength_column": 2, "flux_column": "1", "error_column": 3}
    assert_same_star(read_spectrum(path, unit="cm", medium="Vacuum", **options))


def two_stars():
    return forms.toy_star(4300, 4500, seed=1)[1], F


@pytest.mark.parametrize(
    ("write", "option", "value"),
    [
        (
            lambda d: forms.text(d, (W, *two_stars()), "wave flux_a flux_b\n"),
            "flux_column",
            "flux_b",
        ),
        (lambda d: forms.text(d, (W, *two_stars())), "flux_column", 3),
        (lambda d: forms.save(d, forms.table(WAVE=[W, W], FLUX=two_stars())), "row", 1),
        (lambda d: forms.save(d, *(forms.table(WAVE=W, FLUX=f) for f in two_stars())), "hdu", 2),
        (
            lambda d: forms.save(d, forms.primary(np.array(two_stars()), CRVAL1=4300, CDELT1=0.1)),
            "row",
            1,
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(write, option, value, tmp_path):
    path = write(tmp_path)
    with pytest.raises(HotspecError, match="--" + option.replace("_", "-")):
        read_spectrum(path)
    assert read_spectrum(path, **{option: value}).flux == pytest.approx(F)


@pytest.mark.parametrize("third", [E, E**2, E**-2])
def test_an_unnamed_error_column_is_recognised_by_the_scatter(third, tmp_path):
    assert read_spectrum(forms.text(tmp_path, (W, F, third))).error == pytest.approx(E)


@pytest.mark.parametrize("third", [np.ones_like(W), W // 50, F * (1 + (W > 4450) / 50)])
def test_a_continuum_order_number_or_corrected_flux_is_not_an_error(third, tmp_path):
    assert_same_star(read_spectrum(forms.text(tmp_path, (W, F, third))))


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": -1},
        {"resolution": float("nan")},
        {"resolution": 5000, "fwhm": 1},
        {"unit": "kg"},
        {"medium": "water"},
        {"row": 1},
        {"hdu": "nothing"},
        {"flux_column": "nothing"},
        {"colour": "blue"},
    ],
)
def test_bad_options_are_refused_in_one_line(options, tmp_path):
    with pytest.raises(HotspecError, match=r"^[^\n]+$"):
        read_spectrum(forms.lamost(tmp_path, W, F, E), **options)


@pytest.mark.parametrize("form", ["elodie", "sdss", "gzipped_fits", "gzipped_text", "libre_esprit"])
@pytest.mark.parametrize("kept", [0.01, 0.3, 0.55, 0.9])
def test_a_truncated_file_is_refused(form, kept, tmp_path):
    path = forms.FORMS[form](tmp_path, W, F, E)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(HotspecError, match="again"):
        read_spectrum(path)


@pytest.mark.parametrize(
    "content",
    [
        b"Dear colleague,\nthe spectra are attached.\n",
        b"# only a comment\n",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" * 20,
        np.random.default_rng(0).bytes(5000),
        b"id,price\n" + b"".join(b"%d,2.5\n" % n for n in range(200)),
        b"mjd mag\n59000.1 8.2\n59001.1 8.3\n59002.1 8.1\n",
        b"4000\n4001\n4002\n4003\n",
        b"4000 0\n4001 0\n4002 0\n4003 nan\n",
        b"4000 1.0 0.1\n4001 1.O 0.1\n4002 1.0 0.1\n4003 1.0 0.1\n",
        b"wave,flux\n",
    ],
    ids=range(10),
)
def test_what_is_not_a_spectrum_is_refused(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(HotspecError, match=r"^[^\n]+; [^\n]+$"):
        read_spectrum(tmp_path / "file")


def test_images_and_catalogues_are_refused(tmp_path):
    sky = forms.primary(np.ones((30, 30)), CTYPE1="RA---TAN", CRVAL1=83.0, CDELT1=1e-4)
    for hdu in (sky, forms.primary(), forms.table(RA=[1.0, 2], DEC=[3.0, 4])):
        with pytest.raises(HotspecError):
            read_spectrum(forms.save(tmp_path, hdu))


def test_the_size_limit(tmp_path):
    (tmp_path / "long.gz").write_bytes(gzip.compress(b"1 1\n" * 10_100_000, 1))
    image = forms.primary(np.zeros(10_000_001, np.uint8), CRVAL1=4000, CDELT1=1e-4)
    for path in (tmp_path / "long.gz", forms.save(tmp_path, image)):
        with pytest.raises(HotspecError, match="10,000,000"):
            read_spectrum(path)


def test_text_is_read_without_astropy_or_scipy(tmp_path):
    script = (
        "import sys, hotspec; hotspec.read_spectrum(sys.argv[1]);"
        "assert not {'astropy', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, forms.ecsv(tmp_path, W, F, E)], check=True)
