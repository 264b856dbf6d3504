"""Simulated spectra from an emulator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hotspec.broadening import LIMB_DARKENING
from hotspec.emulators import load_emulator
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath
from hotspec.model.simulate import simulate
from hotspec.results.spectrum_file import write_spectrum
from hotspec.spectra import Spectrum

_RESOLUTIONS = 50, 1_000_000


def example_spectrum() -> Path:
    """The path of a simulated B star; the file's header gives its parameters."""
    return Path(__file__).parents[1] / "simulated_b_star.fits"


def synth(
    *,
    emulator: Any = None,
    resolution: float | None = None,
    fwhm: float | None = None,
    snr: float | None = None,
    seed: int | None = None,
    vsini: float = 0.0,
    vmacro: float = 0.0,
    rv: float = 0.0,
    limb_darkening: float = LIMB_DARKENING,
    **labels: float,
) -> Spectrum:
    """A simulated star with the given labels: broadened, shifted, binned and, with `snr`, noisy."""
    if resolution is not None and fwhm is not None:
        raise HotspecError("Both a resolution and a FWHM were given; give one of them.")
    power = resolution if fwhm is None else 5000 / max(fwhm, 1e-9)
    if power is not None and not _RESOLUTIONS[0] <= power <= _RESOLUTIONS[1]:
        raise HotspecError(f"The resolving power {power:g} is out of range; use 50 to 1,000,000.")
    if snr is not None and not snr > 0:
        raise HotspecError(f"The S/N is {snr:g}; give a positive number, or none for no noise.")
    model = load_emulator(emulator)
    return simulate(
        *model.predict(line=None, **labels),
        covered=[(axis[0], axis[-1]) for axis in model.segments.values()],
        grid_resolution=model.resolving_power,
        resolution=resolution,
        fwhm=fwhm,
        vsini=vsini,
        vmacro=vmacro,
        rv=rv,
        limb_darkening=limb_darkening,
        snr=snr,
        rng=np.random.default_rng(seed),
    )


def write_simulated(
    path: FilePath,
    parameters: Mapping[str, float],
    instrument: Mapping[str, Any],
    *,
    emulator: Any = None,
    overwrite: bool = False,
) -> None:
    """Write `synth`'s spectrum, with its parameters and resolution in the header."""
    model = load_emulator(emulator)
    known = [*model.domain.names, "vsini", "vmacro", "rv", "limb_darkening"]
    spelt = {name.lower(): name for name in known}
    for name in parameters.keys() - spelt.keys():
        raise unknown_name("parameter", name, known)
    values: dict[str, Any] = {spelt[name]: value for name, value in parameters.items()}
    spectrum = synth(emulator=model, **instrument, **values)
    width = {"spec_res": spectrum.resolution, "fwhm": spectrum.fwhm}
    header = {"object": "simulated", "medium": "air", "specsys": "BARYCENT", **width, **values}
    header |= {"snr": instrument["snr"], "seed": instrument["seed"]}
    stated = {key: value for key, value in header.items() if value is not None}
    write_spectrum(spectrum, path, stated, overwrite=overwrite)
