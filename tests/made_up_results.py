"""A result made of invented records, for testing what is done with one."""

from dataclasses import replace

import numpy as np

from hotspec.inference.target import Outcome
from hotspec.lines import CATALOGUE
from hotspec.results import Result
from hotspec.results.records import Exclusion, ExposureInfo, LineAbundance, LineFit, Parameter

PARAMETERS = (
    Parameter("teff", "K", 15000, 45000, systematic=500),
    Parameter("logg", "dex", 2.5, 4.5, systematic=0.1),
    Parameter("he", "", 0.05, 0.3, fixed=0.1),
    Parameter("si", "dex", 6.5, 8.5),
    Parameter("fe", "dex", 6.5, 8.5),
    Parameter("vsini", "km/s", 0, 500),
    Parameter("vmacro", "km/s", 0, 200),
    Parameter("rv", "km/s", -500, 500),
)


def made_up_draws(rng, count):
    first, second = rng.normal(size=(2, count))
    return np.column_stack(
        [
            22000 + 250 * first,
            3.9 + 0.024 * first + 0.018 * second,
            rng.normal(7.5, 0.05, count),
            rng.uniform(6.5, 8.5, count),
            rng.normal(200, 5, count),
            np.abs(rng.normal(0, 4, count)),
            rng.normal(-10, 0.3, count),
        ]
    )


def made_up_line(rng, line):
    half = (line.upper - line.lower) / 2 + 0.8
    wavelength = np.arange(line.centre - half, line.centre + half, 0.03)
    model = 1 - 0.4 / (1 + ((wavelength - line.centre) / (half / 7)) ** 2)
    error = np.full_like(model, 0.006)
    flux, used = rng.normal(model, error), np.ones(len(model), bool)
    flux[10:12], used[10:12] = 3.0, False
    band = 0.03 * (1 - model) + 0.001
    return LineFit(line.name, 0, wavelength, flux, error, model, band, used, line.name != "HALPHA")


def made_up_result(*, name="HD 886", windows=6, draws=2000, outcome=None, **changes):
    rng = np.random.default_rng(1)
    samples = made_up_draws(rng, draws)
    found = Outcome(
        "ensemble",
        samples,
        np.median(samples, axis=0),
        converged=True,
        evaluations=12000,
        ess=np.linspace(812.7, 1500, 7),
        r_hat=np.full(7, 1.002),
        trace=samples[: draws // 8 * 8].reshape(-1, 8, 7),
        trace_score=rng.normal(-500, 2, (draws // 8, 8)),
        state={"walkers": samples[:8], "steps": np.array(250), "rng": np.array("PCG64")},
    )
    lines = [*list(CATALOGUE.values())[: windows - 2], CATALOGUE["HGAMMA"], CATALOGUE["HALPHA"]]
    result = Result(
        PARAMETERS,
        replace(found, **(outcome or {})),
        lines=tuple(made_up_line(rng, line) for line in lines),
        abundances=(
            LineAbundance("SIIII4567", "Si III", 4567.84, 101.0, 7.46, 0.04),
            LineAbundance("SIII4128", "Si II", 4128.05, 22.5, 7.61, 0.08),
            LineAbundance("SIIII4552", "Si III", 4552.62, 125.2, 7.52, 0.03),
        ),
        exclusions=(Exclusion(0, 4427.0, 4431.0, "interstellar band"),),
        exposures=(ExposureInfo(name, f"{name}.fits", "R = 42000", "barycentric", ("Air.",)),),
        findings={"reduced_chi2": 1.07, "emulator": {"name": "made up", "models": 1400}},
        settings={"resolution": 42000.0, "fwhm": None, "fix": {"he": 0.1}, "seed": 7},
        seconds=1.42,
    )
    return replace(result, **changes)
