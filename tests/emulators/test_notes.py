import pytest

from hotspec import HotspecError
from hotspec.emulators import Notes, load_emulator
from hotspec.emulators.storage import BUILT_IN

TOML = """
provenance = "mine"
untrusted = [
    { lower = 4000, upper = 4001, reason = "always" },
    { lower = 4500, upper = 4501, when = { teff = [33000, 40000] }, reason = "hot" },
]
systematics = [
    { parameter = "teff", fraction = 0.02 },
    { parameter = "teff", absolute = 1500, when = { teff = [30000, 40000] } },
]
"""


def test_conditions_choose_the_entries(tmp_path):
    (tmp_path / "n.toml").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    notes = Notes.read(tmp_path / "n.toml")
    assert Notes.from_json(notes.to_json()) == notes
    assert [entry.reason for entry in notes.untrusted_at({"teff": 2e4})] == ["always"]
    assert len(notes.untrusted_at({"teff": 35e3})) == 2
    assert [notes.systematic("teff", {"teff": t}) for t in (2e4, 35e3)] == [400, 1500]
    assert notes.systematic("logg", {"teff": 2e4, "logg": 4}) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("provenence = 'x'", "provenence"),
        ("untrusted = [{ lower = 2, upper = 1 }]", "lower must be less"),
        ("systematics = [{ parameter = 'teff' }]", "either fraction or absolute"),
        ("defaults = ", "not valid TOML"),
        ("defaults = { tef = 1 }", "Unknown label in the notes 'tef'"),
        ("defaults = { he = 1 }", "he the default 1"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "n.toml").write_text(text)
    with pytest.raises(HotspecError, match=message):
        Notes.read(tmp_path / "n.toml").check(load_emulator().domain)


def test_the_built_in_file_carries_its_current_notes():
    assert load_emulator().notes == Notes.read(BUILT_IN.with_name("builtin_notes.toml"))
