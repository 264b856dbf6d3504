import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotspec.errors import HotspecError
from hotspec.journal import FILE_NAME, open_journal, read_journal

SETTINGS = {"seed": 1, "fit": {"resolution": 2000.0, "lines": ("HALPHA",)}, "file": Path("a")}


def test_results_survive_and_the_latest_wins(tmp_path):
    with read_journal(tmp_path) as nothing:
        assert not nothing
    with open_journal(tmp_path, SETTINGS) as journal:
        journal.record("a\nb", {"draws": np.arange(3), "chi2": np.float32(0.5)})
        journal.record("c", 1)
        assert journal["a\nb"] == {"draws": [0, 1, 2], "chi2": 0.5}
        journal.record("c", None)
        with read_journal(tmp_path) as meanwhile:
            assert list(meanwhile) == ["a\nb", "c"]
    with open_journal(tmp_path, SETTINGS) as journal:
        assert dict(journal) == {"a\nb": {"draws": [0, 1, 2], "chi2": 0.5}, "c": None}


@given(lost=st.integers(1, 24))
def test_a_torn_record_is_dropped_and_spoils_no_other(lost):
    with tempfile.TemporaryDirectory() as folder:
        with open_journal(folder, {}) as journal:
            journal.record("whole", 1)
            journal.record("torn", "a longer result")
        file = Path(folder, FILE_NAME)
        file.write_bytes(file.read_bytes()[:-lost])
        with open_journal(folder, {}) as journal:
            journal.record("x", 3)
        with read_journal(folder) as journal:
            assert dict(journal) == {"whole": 1, "x": 3}


def test_changed_settings_are_named_unless_overwritten(tmp_path):
    with open_journal(tmp_path, SETTINGS) as journal:
        journal.record("a", 1)
    changed = SETTINGS | {"fit": {"resolution": 3000.0, "lines": ["HALPHA"]}}
    message = r"\(fit.resolution was 2000.0, is now 3000.0\)"
    with pytest.raises(HotspecError, match=message), open_journal(tmp_path, changed):
        pass
    with open_journal(tmp_path, SETTINGS) as journal:
        assert "a" in journal
    with open_journal(tmp_path, changed, overwrite=True) as journal:
        assert not journal


def test_a_second_run_and_a_foreign_file_are_refused(tmp_path):
    with open_journal(tmp_path, {}) as journal:
        journal.record("a", 1)
        with pytest.raises(HotspecError, match="Another run"):
            open_journal(tmp_path, {}, overwrite=True).__enter__()
        assert journal["a"] == 1
    (tmp_path / FILE_NAME).write_text("my notes\n")
    with pytest.raises(HotspecError, match="not a hotspec journal"), open_journal(tmp_path, {}):
        pass
