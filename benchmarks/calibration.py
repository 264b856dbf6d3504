"""Coverage of the error bars on true models, with right and with wrong physics.

    python benchmarks/calibration.py TEST_GRID [--cases high low wrong wrong-chi2] [--models N]

Plain χ² on the same wrong spectra is the baseline. With --out, a stopped run resumes, and its
time is then only that of the rest.
"""

import argparse
import json
import time
from pathlib import Path

from hotspec.workflows.calibrate import calibrate

CASES = {
    "high": {"resolution": 25_000, "snr": 200},
    "low": {"resolution": 2000, "snr": 50},
    "wrong": {"resolution": 25_000, "snr": 200, "line_error": 0.1},
    "wrong-chi2": {"resolution": 25_000, "snr": 200, "line_error": 0.1, "likelihood": "chi2"},
}
MAUI_RMSE = {"teff": 165, "logg": 0.019}  # Urbaneja (2026), Table 3


def misses(case, found):
    """The targets that a case does not meet."""
    table = found.parameters
    if case == "wrong-chi2":
        return []
    if case == "wrong":
        met = {f"{name} cov68": table[name].cov68 >= 0.55 for name in ("teff", "logg")}
    else:
        met = {"wrong mode": not found.wrong_mode, "failed": not found.failures}
        for name, row in table.items():
            met[f"{name} cov68"] = 0.59 <= row.cov68 <= 0.78
            met[f"{name} cov95"] = row.cov95 >= 0.90
            met[f"{name} bias_z"] = abs(row.bias_z) < 0.25
    if case == "high":
        met |= {f"{name} rmse": table[name].rmse < limit for name, limit in MAUI_RMSE.items()}
    return [name for name, is_met in met.items() if not is_met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grid", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--models", type=int)
    parser.add_argument("--emulator", type=Path)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, help="keep each case's tables and plots here")
    arguments = parser.parse_args()
    shared = {name: getattr(arguments, name) for name in ("models", "emulator", "workers")}
    report = {}
    for case in arguments.cases:
        started = time.perf_counter()
        out = arguments.out and arguments.out / case
        found = calibrate(arguments.grid, out=out, **shared, **CASES[case])
        seconds = round(time.perf_counter() - started, 1)
        summary = {key: value for key, value in found.to_dict().items() if key != "settings"}
        report[case] = CASES[case] | {"seconds": seconds, "misses": misses(case, found)} | summary
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
