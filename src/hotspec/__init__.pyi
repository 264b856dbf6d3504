from .emulators import load_emulator as load_emulator
from .errors import HotspecError as HotspecError
from .spectra import Spectrum as Spectrum
from .spectra import read_spectrum as read_spectrum
