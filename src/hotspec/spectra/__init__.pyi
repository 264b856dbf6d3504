from .reading import read_spectrum as read_spectrum
from .spectrum import Spectrum as Spectrum
