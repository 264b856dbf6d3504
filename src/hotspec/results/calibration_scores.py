"""How far posteriors lie from the truth: the metrics of Urbaneja (2026), section 3.2."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from hotspec.results.result import Result

WRONG_MODE = 5.0  # a normal score that chance gives once in two million


class Score(NamedTuple):
    """One parameter of one fit."""

    true: float
    mean: float
    sd: float
    z: float
    """The normal score of the posterior probability below the truth."""
    in68: bool
    in95: bool


def score(draws: np.ndarray, true: float, intervals: Sequence[tuple[float, float]]) -> Score:
    mean, sd = float(draws.mean()), max(float(draws.std()), 1e-12 * (1 + abs(true)))
    below = (np.count_nonzero(draws < true) + np.count_nonzero(draws <= true)) / 2
    z = float(ndtri((below + 0.5) / (len(draws) + 1)))
    if below in (0, len(draws)):
        # Beyond the last draw the rank stops growing, and would hide a gross miss.
        z = max(z, (true - mean) / sd, key=abs)
    in68, in95 = (bool(lower <= true <= upper) for lower, upper in intervals)
    return Score(true, mean, sd, z, in68, in95)


def score_fit(result: Result, truth: Mapping[str, float]) -> dict[str, Any]:
    """What a calibration keeps of one fit, as plain values."""
    scores = {}
    for name in (parameter.name for parameter in result.free if parameter.name in truth):
        estimate = result.estimates[name]
        cut = estimate.lower, estimate.upper
        intervals = estimate.hdi68 or cut, estimate.hdi95 or cut
        scores[name] = list(score(result.samples[name], truth[name], intervals))
    return {
        "status": result.status,
        "message": " ".join(result.warnings),
        "intervals": result.outcome.intervals,
        "min_ess": result.min_ess,
        "seconds": result.seconds,
        "scores": scores,
    }


@dataclass(frozen=True)
class Recovery:
    """One parameter over all the fits: a row of that paper's Table 3."""

    bias_z: float
    s_z: float
    cov68: float
    cov95: float
    rmse: float
    bias: float
    error_scale: float

    @classmethod
    def of(cls, scores: Score) -> Self:
        """`scores` holds an array in each field."""
        miss = np.subtract(scores.mean, scores.true)
        pull = miss / scores.sd
        return cls(
            bias_z=float(pull.mean()),
            s_z=float(np.std(scores.z, ddof=1)) if len(miss) > 1 else np.nan,
            cov68=float(np.mean(scores.in68)),
            cov95=float(np.mean(scores.in95)),
            rmse=float(np.sqrt(np.mean(miss**2))),
            bias=float(miss.mean()),
            error_scale=float(np.sqrt(np.mean(pull**2))),
        )

    def cells(self) -> list[str]:
        shares = (f"{value:.2f}" for value in (self.s_z, self.cov68, self.cov95))
        sizes = (f"{float(f'{value:.3g}'):g}" for value in (self.rmse, self.bias))
        return [f"{self.bias_z:+z.2f}", *shares, *sizes, f"{self.error_scale:.2f}"]
