"""A SpecFANN bundle as an emulator. Only weights and numbers are read; its code is never run."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from hotspec.emulators.emulator import Emulator
from hotspec.emulators.inputs import Inputs
from hotspec.emulators.network import ACTIVATIONS, Network
from hotspec.emulators.notes import Notes
from hotspec.errors import HotspecError, unknown_name
from hotspec.files import FilePath, require_file
from hotspec.grids.domain import Constraint, Domain
from hotspec.lines import canonical_name
from hotspec.progress import progress_bar

STELLAR_LABELS = ("teff", "logg", "radius", "he")
ABUNDANCES = ("c", "n", "o", "si")
DOMAIN = Domain(
    {"teff": (15_000.0, 60_000.0), "logg": (2.0, 4.5), "radius": (5.0, 30.0), "he": (0.06, 0.3)}
    | dict.fromkeys(ABUNDANCES, (6.0, 9.0)),
    (
        Constraint({"logg": 1.0, "teff": -1 / 22_500}, 4 / 3),
        Constraint({"radius": -1.0, "teff": -1 / 1000}, -65.0),
    ),
)

# Each network takes one abundance: by the line's whole name, or else by its first letter.
_ROUTING = {"HGAMMA": "si", "HEI4121": "si", "H": "n", "C": "c", "N": "n", "O": "o", "S": "si"}
_NETWORK_FILE = re.compile(r"fluxes_(.+)_model\.keras")


def bundle_lines(folder: FilePath) -> list[str]:
    """The names of the lines that a bundle has networks for."""
    files = Path(folder).iterdir() if Path(folder).is_dir() else ()
    names = sorted(match[1] for file in files if (match := _NETWORK_FILE.fullmatch(file.name)))
    if not names:
        raise HotspecError(
            f"{folder} holds no fluxes_LINE_model.keras; give the folder of an unpacked bundle."
        )
    return names


def route_abundances(
    folder: FilePath, lines: Sequence[str] = (), abundance: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The abundance label that feeds each chosen line; all lines unless some are named."""
    known = {canonical_name(name): name for name in bundle_lines(folder)}
    overrides = {canonical_name(line): label.lower() for line, label in (abundance or {}).items()}
    chosen = [canonical_name(line) for line in lines] or list(known)
    for name in (*chosen, *overrides):
        if name not in known:
            raise unknown_name("line of the bundle", name, known.values())
    for label in overrides.values():
        if label not in ABUNDANCES:
            raise unknown_name("abundance", label, ABUNDANCES)
    table = _ROUTING | overrides
    routes = {known[name]: table.get(name) or table.get(name[0], "") for name in chosen}
    if unrouted := [name for name, label in routes.items() if not label]:
        raise HotspecError(
            f"No rule says which abundance feeds {', '.join(unrouted)}; "
            f"add --abundance {unrouted[0]}=si (or c, n, o), or choose --lines."
        )
    return routes


def read_bundle(folder: FilePath, routes: Mapping[str, str]) -> Emulator:
    """The lines in `routes`, each fed by its abundance, in order of wavelength."""
    bundle = Path(folder)
    means, deviations = _read_scaling(bundle / "norm_array_fw.txt")
    lines = {}
    with progress_bar("Reading networks", len(routes)) as advance:
        for name, label in routes.items():
            layers, activation = read_dense_layers(bundle / f"fluxes_{name}_model.keras")
            kernel, bias = layers[-1]
            # The networks' own pixels may repeat, or descend.
            wavelength, pixels = np.unique(
                _read_wavelengths(bundle / f"wnew_{name}.npy", len(bias)), return_index=True
            )
            layers[-1] = kernel[:, pixels], bias[pixels]
            inputs = Inputs.linear(DOMAIN, [*STELLAR_LABELS, label], means, deviations)
            lines[name] = wavelength, Network.dense(inputs, layers, activation)
            advance(len(lines))
    feeds = ", ".join(f"{name}: {label}" for name, label in routes.items())
    return Emulator.from_networks(
        DOMAIN,
        dict(sorted(lines.items(), key=lambda item: item[1][0].mean())),
        units={"teff": "K", "radius": "solRad"} | dict.fromkeys(("logg", *ABUNDANCES), "dex"),
        notes=Notes(
            provenance=f"The SpecFANN bundle {bundle.resolve().name}. Abundances: {feeds}.",
            # Solar (Asplund et al. 2009).
            defaults={"he": 0.1, "c": 8.43, "n": 7.83, "o": 8.69, "si": 7.51},
        ),
    )


def _read_scaling(path: Path) -> tuple[list[float], list[float]]:
    file = require_file(path, "a bundle that has this file")
    try:
        means, deviations = table = np.loadtxt(file, ndmin=2, encoding="utf-8-sig")
        if table.shape != (2, 5) or not (np.isfinite(table).all() and (deviations > 0).all()):
            raise ValueError
    except ValueError:
        raise HotspecError(
            f"{file} is not two rows of five numbers, means then standard deviations; correct it."
        ) from None
    return means.tolist(), deviations.tolist()


def _read_wavelengths(path: Path, count: int) -> np.ndarray:
    file = require_file(path, "a bundle that has this file")
    try:
        wavelength = np.load(file, allow_pickle=False).astype(float).ravel()
    except (AttributeError, EOFError, ValueError):
        raise HotspecError(f"{file} is not an array of numbers; copy the bundle again.") from None
    if len(wavelength) != count or not np.all(np.isfinite(wavelength) & (wavelength > 0)):
        raise HotspecError(
            f"{file} needs {count} positive wavelengths, one for each output of its network; "
            "copy the bundle again."
        )
    return wavelength


def read_dense_layers(path: Path) -> tuple[list[tuple[np.ndarray, np.ndarray]], str]:
    """Each layer's (kernel, bias), and the hidden activation, from a Keras 3 archive."""
    try:
        with zipfile.ZipFile(path) as archive:
            described = json.loads(archive.read("config.json"))["config"]["layers"]
            weights = io.BytesIO(archive.read("model.weights.h5"))
        kinds = {layer["class_name"] for layer in described} - {"InputLayer", "Dropout", "Dense"}
        dense = [layer["config"] for layer in described if layer["class_name"] == "Dense"]
        with h5py.File(weights, "r") as file:
            # Keras files the layers by their class and order, not by their names.
            names = [f"dense_{index}" if index else "dense" for index in range(len(dense))]
            layers = [_kernel_and_bias(file[f"layers/{name}/vars"]) for name in names]
        *hidden, last = (str(layer["activation"]) for layer in dense)
    except (KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise HotspecError(
            f"{path} is not a whole Keras 3 archive ({error}); copy the bundle again."
        ) from None
    if kinds or last != "linear" or len(set(hidden)) != 1 or hidden[0] not in ACTIVATIONS:
        raise HotspecError(
            f"{path} has {', '.join(map(str, sorted(kinds) or [*hidden, last]))} layers; give "
            f"Dense layers that are all {' or all '.join(ACTIVATIONS)}, with a linear output."
        )
    widths = [len(STELLAR_LABELS) + 1, *(len(bias) for _, bias in layers)]
    if [kernel.shape for kernel, _ in layers] != list(pairwise(widths)):
        raise HotspecError(f"{path} is not a chain from five inputs; give a SpecFANN 1.0 bundle.")
    if not all(np.isfinite(array).all() for layer in layers for array in layer):
        raise HotspecError(f"{path} has weights that are not finite; leave it out with --lines.")
    return layers, hidden[0]


def _kernel_and_bias(variables: h5py.Group) -> tuple[np.ndarray, np.ndarray]:
    kernel = variables["0"][:]
    return kernel, variables["1"][:] if "1" in variables else np.zeros(kernel.shape[-1], "f4")
