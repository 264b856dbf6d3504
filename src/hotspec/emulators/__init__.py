"""Emulators: a grid's spectra as smooth functions of its labels."""

from hotspec.emulators.emulator import Emulator
from hotspec.emulators.notes import Notes
from hotspec.emulators.storage import load_emulator, replace_notes, save_emulator
from hotspec.emulators.tiles import Tile

__all__ = ["Emulator", "Notes", "Tile", "load_emulator", "replace_notes", "save_emulator"]
