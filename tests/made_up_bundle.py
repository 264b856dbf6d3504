"""A folder in the form of a SpecFANN bundle, with small networks whose lines look real."""

import io
import json
import zipfile

import h5py
import numpy as np

MEANS, DEVIATIONS = np.array([[35e3, 3.7, 15, 0.18, 7.5], [1e4, 0.5, 6, 0.07, 0.9]])

# Centre, width, and how the depth follows Teff, log g, radius, He/H and the abundance.
LINES = {
    "HGAMMA": (4340.46, 3.0, [-0.02, 0.06, 0, 0, 0]),
    "HEI4471": (4471.48, 0.7, [-0.06, 0, 0, 0.04, 0]),
    "HEII4541": (4541.59, 1.5, [0.08, 0, 0, 0.03, 0]),
    "HEII4200": (4199.83, 1.5, [0.08, -0.02, 0, 0.01, 0]),
    "NIII4379": (4379.11, 0.3, [0.02, 0, 0, 0, 0.08]),
    "SIIV4116": (4116.10, 0.3, [-0.02, 0, 0, 0, 0.08]),
}


def wavelengths(name):
    return LINES[name][0] + 18 * np.linspace(-1, 1, 161) ** 3


def true_flux(name, teff, logg, radius, he, abundance):
    """What the network of a line computes."""
    centre, width, slopes = LINES[name]
    scaled = (np.array([teff, logg, radius, he, abundance]) - MEANS) / DEVIATIONS
    depth = max(0.25 + scaled @ slopes, 0)
    return 1 - depth * np.exp(-0.5 * ((wavelengths(name) - centre) / width) ** 2)


def write_network(path, layers, activations, extra=()):
    described = [{"class_name": "InputLayer", "config": {}}, *extra]
    weights = io.BytesIO()
    with h5py.File(weights, "w") as file:
        for index, (arrays, activation) in enumerate(zip(layers, activations, strict=True)):
            config = {"name": f"dense_{40 + index}", "activation": activation}
            described.append({"class_name": "Dense", "config": config})
            for number, array in enumerate(arrays):
                file[f"layers/dense{f'_{index}' * (index > 0)}/vars/{number}"] = np.float32(array)
    with zipfile.ZipFile(path, "w") as archive:
        model = {"class_name": "Sequential", "config": {"layers": described}}
        archive.writestr("config.json", json.dumps(model))
        archive.writestr("model.weights.h5", weights.getvalue())


def write_bundle(folder):
    folder.mkdir()
    np.savetxt(folder / "norm_array_fw.txt", [MEANS, DEVIATIONS])
    (folder / "specfann_bundle_functions.py").write_text("raise SystemExit('the code was run')")
    for name, (centre, width, slopes) in LINES.items():
        profile = np.exp(-0.5 * ((wavelengths(name) - centre) / width) ** 2)
        layers = [
            (np.hstack([np.eye(5), -np.eye(5)]), np.zeros(10)),
            (np.r_[slopes, np.negative(slopes)][:, None], [0.25]),
            (-profile[None], np.ones(161)),
        ]
        write_network(folder / f"fluxes_{name}_model.keras", layers, ["relu", "relu", "linear"])
        np.save(folder / f"wnew_{name}.npy", wavelengths(name))
    return folder
