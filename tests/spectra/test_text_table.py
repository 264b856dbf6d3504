import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from hotspec.errors import HotspecError
from hotspec.spectra.text_table import parse_table, read_table


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=3, max_size=20),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Night 2 of 3", "# a, b; c", "My nice star"]),
    comment=st.sampled_from(["", "# "]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_dialect_reads_the_same(rows, style, ending, title, comment, encoding):
    separator, decimal = style
    lines = [separator.join(f"{value:.6e}".replace(".", decimal) for value in row) for row in rows]
    lines = [title, "", comment + separator.join("ABC"), lines[0], "", *lines[1:], ""]
    table = parse_table(ending.join(lines).encode(encoding)).columns
    assert list(table) == ["a", "b", "c"]
    assert np.transpose(list(table.values())) == pytest.approx(np.array(rows), rel=1e-6)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.5D+03", 1500),
        ("−2", -2),
        ("1,234.5", 1234.5),
        ("1 234.5", 1234.5),
        ("NA", np.nan),
        ("", np.nan),
    ],
)
def test_spellings_of_numbers(cell, value):
    table = parse_table(f"a;b\n1.5;1.5\n2.5;{cell}\n3.5;1\n".encode()).columns
    assert table["b"][1] == pytest.approx(value, nan_ok=True)


def test_a_comma_that_may_mean_thousands_is_refused():
    with pytest.raises(HotspecError, match="85,000"):
        parse_table(b"file;resolution\na.fits;85,000\n")


@pytest.mark.parametrize(
    "head", ["wave (nm) flux", "wave flux\nnm adu", "# wave flux\n# [nm] [adu]"]
)
def test_units_join_their_names(head):
    first, _ = parse_table(f"{head}\n400 1\n401 2\n".encode()).columns
    assert first.replace(" ", "") == "wave(nm)"


@pytest.mark.parametrize("form", ["ascii.csv", "ascii.tab", "ascii.basic", "ascii.ecsv", "fits"])
def test_tables_with_strings(form, tmp_path):
    files = ["HD 1, a.fits", "b.fits", "c.fits"]
    power = MaskedColumn([1.0, 5000, 85000], mask=[True, False, False])
    Table({"File": files, "Resolution": power}).write(tmp_path / "t", format=form)
    table = read_table(tmp_path / "t")
    assert list(table["file"]) == files
    np.testing.assert_array_equal(table["resolution"], [np.nan, 5000, 85000])


@pytest.mark.parametrize(
    "content",
    [
        "file\nHD 1.fits\nHD 2.fits\n",
        "Our stars\n\nfile,resolution\nHD 1.fits\nHD 2.fits,9000\n",
        "Our stars;\n;\nfile;note\nHD 1.fits;\nHD 2.fits;bright, blue\n;\n",
    ],
)
def test_short_rows_and_titles_lose_no_star(content):
    assert list(parse_table(content.encode()).columns["file"]) == ["HD 1.fits", "HD 2.fits"]


def test_a_column_of_rare_remarks_is_text():
    table = parse_table(b"teff,logg,note\n1,2,\n3,4,\n5,6,odd\n7,8,\n").columns
    assert list(table["note"]) == ["", "", "odd", ""]


def test_odd_rows_deep_in_a_long_table():
    rows = [f"{n} 1.5" for n in range(5000)]
    rows[1201], rows[2503], rows[3707] = "1201", "2503 1.5 # remark", "a b\n3707 #DIV/0!"
    table = parse_table("\n".join(["a b", *rows, "end of data"]).encode()).columns
    assert table["a"].tolist() == list(range(5000))
    assert np.flatnonzero(table["b"] != 1.5).tolist() == [1201, 3707]
    rows[4001] = "4001 l.5"
    with pytest.raises(HotspecError, match=r"'l\.5'"):
        parse_table("\n".join(rows).encode())
