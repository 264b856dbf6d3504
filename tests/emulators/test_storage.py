import shutil

import h5py
import numpy as np
import pytest

from hotspec import HotspecError
from hotspec.emulators import Notes, load_emulator, replace_notes, save_emulator
from hotspec.emulators.storage import BUILT_IN


@pytest.fixture
def copy(tmp_path):
    return shutil.copy(BUILT_IN, tmp_path / "copy.h5")


def test_saving_keeps_everything_and_overwrites_nothing(tmp_path):
    save_emulator(load_emulator(), tmp_path / "e.h5")
    again = load_emulator(tmp_path / "e.h5")
    assert again.fingerprint == load_emulator().fingerprint
    assert (again.units["teff"], again.source) == ("K", str(tmp_path / "e.h5"))
    with pytest.raises(HotspecError, match="already exists"):
        save_emulator(again, tmp_path / "e.h5")


def test_notes_are_replaced_without_touching_the_model(copy):
    replace_notes(copy, Notes(provenance="mine", defaults=load_emulator().notes.defaults))
    changed = load_emulator(copy)
    assert changed.notes.provenance == "mine"
    assert changed.fingerprint != load_emulator().fingerprint
    fluxes = [e.predict(teff=2e4, logg=4)[1] for e in (changed, load_emulator())]
    np.testing.assert_array_equal(*fluxes)


@pytest.mark.parametrize("damage", ["cut short", "bytes changed", "part missing", "other class"])
def test_a_damaged_file_is_refused(copy, damage):
    content = bytearray(copy.read_bytes())
    if damage == "cut short":
        copy.write_bytes(content[: len(content) // 2])
    elif damage == "bytes changed":
        content[len(content) // 2 : len(content) // 2 + 8] = b"damaged!"
        copy.write_bytes(content)
    else:
        with h5py.File(copy, "r+") as file:
            if damage == "part missing":
                del file["regressors/0"]
            else:
                file["regressors/0"].attrs["type"] = "Path"
    with pytest.raises(HotspecError, match="damaged"):
        load_emulator(copy)


def test_a_newer_file_asks_for_an_upgrade(copy):
    with h5py.File(copy, "r+") as file:
        file.attrs["version"] = 99
    with pytest.raises(HotspecError, match="upgrade hotspec"):
        load_emulator(copy)
