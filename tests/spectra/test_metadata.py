import pytest
from astropy.time import Time

from hotspec.spectra import read_spectrum
from hotspec.spectra.metadata import Header, frame_of, stated_width, time_of


@pytest.mark.parametrize(
    ("cards", "frame", "velocity"),
    [
        ({"I-VBAR": 9}, "barycentric", 9),
        ({"I-VBAR": 9, "I-INSTR": "FEROS"}, "barycentric", 0),
        ({"I-VBAR": 9, "FILE NAME": "HD1_log.fits"}, "barycentric", 0),
        ({"I-VBAR": 9, "DOPCOR01": "-9.0 all"}, "barycentric", 0),
        ({"I-VBAR": 9, "DOPCOR01": "55 all"}, "as in the file", 0),
        ({"BVCOR": 9, "INSTRUME": "HERMES"}, "barycentric", 9),
        ({"BERV": 9, "SPECSYS": "BARYCENT"}, "barycentric", 0),
        ({"ESO DRS BERV": 9}, "barycentric", 0),
        ({"ESO QC VRAD HELICOR": 9, "SPECSYS": "TOPOCENT"}, "heliocentric", 9),
        ({"VHELIO": 9}, "as in the file", 0),
    ],
)
def test_a_correction_is_applied_only_when_due(cards, frame, velocity):
    assert frame_of(Header(cards))[:2] == (frame, velocity)


def test_the_time_is_the_middle_of_the_exposure():
    header = Header({"DATE-OBS": "2015-12-24T19:00:00.5", "EXPTIME": 600})
    assert time_of(header) == pytest.approx(Time("2015-12-24T19:05:00.5").mjd, abs=1e-7)
    assert time_of(Header({"BJD": 2458109.75})) == 58109.25


def test_seeing_is_not_taken_for_resolution():
    assert stated_width(Header({"FWHM": 1.2}, {"FWHM": "seeing"}))[0] == {}
    assert stated_width(Header({"FWHM": 2.5}, {"FWHM": "(angstroms)"}))[0] == {"fwhm": 2.5}


def test_comments_of_a_text_file_are_keywords(tmp_path):
    head = "# name: HD 1\n# Resolution = 25,000\n# MJD = 59000.5\n# wavelengths in vacuum\n"
    (tmp_path / "a").write_text(head + "5001.395 1\n5002 1.1\n5003 0.9\n")
    star = read_spectrum(tmp_path / "a")
    assert (star.name, star.resolution, star.time) == ("HD 1", 25_000, 59000.5)
    assert star.wavelength[0] == pytest.approx(5000, abs=1e-3)
