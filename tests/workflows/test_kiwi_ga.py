import json
import tomllib

import pytest
from made_up_bundle import write_bundle

from hotspec import HotspecError
from hotspec.workflows.fit import check_options
from hotspec.workflows.fit_options import FitOptions
from hotspec.workflows.importing import import_kiwi_ga, import_specfann

LINES = """\
NIV3480  7000  3475.0 3488.0 0.0   3475.0 0.0  3488.0 0.0 1.0 0.0
HGAMMA   7000  4325.0 4358.0 0.0   4325.0 0.02 4358.0 0.0 1.0 0.0
HEI4471  7000  4469.0 4479.0 150.0 4469.0 0.0  4479.0 0.0 2.0 0.0
HEII4541 7000  4531.0 4549.0 0.0   4531.0 0.0  4549.0 0.0 0.0 0.0
OIII5592 11000 5586.0 5599.0 0.0   5586.0 0.0  5599.0 0.0 1.0 0.2
HALPHA   11000 6540.0 6600.0 0.0   6540.0 0.0  6600.0 0.0 1.0 0.0
"""
PARAMETERS = """\
teff  30000.0 50000.0 250.0
logg  3.5     4.2     0.05
mdot  -8.0    -5.0    0.05
yhe   0.1     0.1     0.0
vrot  10.0    300.0   5.0
macro -1.0    -1.0    0.0
Si    6.0     6.0     0.0
"""


def convert(folder, lines=LINES, parameters=PARAMETERS, **options):
    (folder / "line_list.txt").write_bytes(lines.encode())
    (folder / "parameter_space.txt").write_bytes(parameters.encode())
    return import_kiwi_ga(folder, folder / "fit.toml", overwrite=True, **options)


def test_what_carries_over(tmp_path):
    settings, _ = convert(tmp_path)
    assert settings == tomllib.loads((tmp_path / "fit.toml").read_text())
    assert settings == {
        "resolution": 7000,
        "lines": [
            {"line": "4325.000:4358.000", "name": "HGAMMA"},
            {"line": "4466.764:4476.759", "name": "HEI4471"},
            {"line": "5586.000:5599.000", "name": "OIII5592", "resolution": 11000},
        ],
        "fix": {"he": 0.1, "vmacro": 0},
        "prior": {"teff": "30000.0:40000.0", "logg": "3.5:4.2", "vsini": "10.0:300.0"},
    }


def test_a_fit_accepts_the_file(tmp_path):
    convert(tmp_path)
    problem = check_options(FitOptions.gather(tmp_path / "fit.toml"))
    assert [line.name for line in problem.lines] == ["HGAMMA", "HEI4471", "OIII5592"]
    assert problem.space.lower[problem.space.names.index("teff")] == 30000


def test_everything_else_is_told(tmp_path):
    _, warnings = convert(tmp_path)
    told = [
        ("not cover", "NIV3480"),
        ("renormalisation", "HGAMMA"),
        ("velocity", "HEI4471"),
        ("weight is dropped", "HEI4471"),
        ("weight is zero", "HEII4541"),
        ("step", "OIII5592"),
        ("no wind", "HALPHA"),
        ("is cut", "teff"),
        ("no such label", "mdot"),
        ("outside", "Si = 6"),
        ("Not in the file", "vmicro"),
    ]
    for why, what in told:
        assert any(why in warning and what in warning for warning in warnings), why


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# my star\n\n" + text.replace("\n", "  # checked\n\n#HEI 1 2\n", 2),
        lambda text: "\n".join("\t".join(row.split()) for row in text.splitlines()),
        lambda text: "\n".join(",".join(row.split()) for row in text.splitlines()),
        lambda text: "Run of March\n" + text.replace("teff", "Teff").replace("30000.0", "3.0D4"),
    ],
)
def test_files_as_people_type_them(tmp_path, retype):
    assert convert(tmp_path, retype(LINES), retype(PARAMETERS))[0] == convert(tmp_path)[0]


def test_files_of_one_row(tmp_path):
    settings, _ = convert(tmp_path, LINES.splitlines()[1], PARAMETERS.splitlines()[1])
    assert len(settings["lines"]) == 1 and settings["prior"] == {"logg": "3.5:4.2"}


def test_another_emulator_sets_the_limits(tmp_path):
    import_specfann(write_bundle(tmp_path / "bundle"), tmp_path / "own.h5")
    settings, _ = convert(tmp_path, emulator=tmp_path / "own.h5")
    assert settings["emulator"] == str(tmp_path / "own.h5")
    assert (settings["prior"]["teff"], settings["fix"]["si"]) == ("30000.0:50000.0", 6)


@pytest.mark.parametrize(
    ("lines", "parameters", "message"),
    [
        (PARAMETERS, PARAMETERS, "has 4 columns"),
        (LINES.replace("4358.0 0.0  ", "4300.0 0.0  "), PARAMETERS, "HGAMMA needs"),
        (LINES.replace("150.0", "fast"), PARAMETERS, "number for RV"),
        (LINES.splitlines()[0], PARAMETERS, "can fit no line"),
        (LINES, PARAMETERS + "vrot 1 2 1\n", "vrot must appear once"),
        (LINES, "", "is empty"),
    ],
)
def test_bad_files_are_refused(tmp_path, lines, parameters, message):
    with pytest.raises(HotspecError, match=message):
        convert(tmp_path, lines, parameters)
    assert not (tmp_path / "fit.toml").exists()


def test_kiwi_gas_own_example(cli, shared, tmp_path):
    folder = shared / "models" / "kiwi_ga"
    files = folder / "line_list.txt", folder / "parameter_space.txt"
    status, printed, error = cli(
        "import", "kiwi-ga", *files, "--out", tmp_path / "a.toml", "--json"
    )
    settings = json.loads(printed)["settings"]
    assert status == 0 and len(settings["lines"]) == 24 and "fclump" in error
