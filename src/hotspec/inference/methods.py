"""The methods by name, their settings, and the one call that runs any of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from hotspec.errors import HotspecError, unknown_name
from hotspec.inference.custom import CustomMethod, run_custom
from hotspec.inference.target import Batched, Outcome, Target


@dataclass(frozen=True)
class Setting:
    """The range of a setting. Its default is in the signature of the method's `run`."""

    lowest: float
    highest: float
    whole: bool = True


_BUDGET = {"max_evaluations": Setting(100, 1e9)}
_STEPS = {"steps": Setting(20, 1e6)}
SETTINGS: Mapping[str, Mapping[str, Setting]] = {
    "auto": _BUDGET,
    "least-squares": _BUDGET,
    "nelder-mead": _BUDGET,
    "genetic": {"population": Setting(8, 1e4), "generations": Setting(1, 1e5), **_BUDGET},
    "metropolis": {"chains": Setting(1, 1024), **_STEPS, **_BUDGET},
    "ensemble": {"walkers": Setting(4, 1024), **_STEPS, **_BUDGET},
    "nuts": {"chains": Setting(1, 64), **_STEPS, **_BUDGET},
    "nested": {"live_points": Setting(100, 1e5), "prior_share": Setting(0, 1, False), **_BUDGET},
}
METHODS = tuple(SETTINGS)


def validate(
    method: str | CustomMethod, settings: Mapping[str, float] | None = None
) -> dict[str, float]:
    """The settings as the method takes them; a HotspecError for any that it does not."""
    if callable(method):
        if settings:
            raise HotspecError("Your own method takes no settings; use functools.partial.")
        return {}
    if method not in SETTINGS:
        raise unknown_name("method", method, METHODS)
    checked = {}
    for name, given in (settings or {}).items():
        if name not in SETTINGS[method]:
            raise unknown_name(f"{method} setting", name, SETTINGS[method])
        allowed = SETTINGS[method][name]
        try:
            value = float(given)
        except (TypeError, ValueError):
            value = np.nan
        if not allowed.lowest <= value <= allowed.highest or (allowed.whole and value % 1):
            raise HotspecError(
                f"The setting {name} cannot be {given}; give a {'whole ' * allowed.whole}number "
                f"from {allowed.lowest:.0f} to {allowed.highest:.0f}."
            )
        checked[name] = int(value) if allowed.whole else value
    return checked


def run(
    method: str | CustomMethod,
    target: Target,
    *,
    seed: int,
    min_ess: int = 400,
    settings: Mapping[str, float] | None = None,
    resume: Outcome | None = None,
) -> Outcome:
    """Run a method until it meets its standard or spends its budget, continuing `resume` if given.

    A callable is called as `method(target, rng)`, and returns an `Outcome` or its draws.
    """
    options = validate(method, settings)
    if not 1 <= min_ess <= 100_000:
        raise HotspecError(f"min_ess cannot be {min_ess}; give a number from 1 to 100000.")
    if seed < 0:
        raise HotspecError(f"The seed cannot be {seed}; give zero or a positive whole number.")
    if resume is not None:
        _check_resumable(resume, method, target)
    before = resume.evaluations if resume else 0
    # A continued run must not repeat the random numbers of its first part.
    rng = np.random.default_rng([seed, before])
    counter = _Counter()
    counted = counter.watch(target)
    if callable(method):
        outcome = run_custom(method, counted, rng, min_ess=min_ess)
        return replace(outcome, evaluations=outcome.evaluations or counter.points)
    module = import_module(f"hotspec.inference.{method.replace('-', '_')}")
    state = resume.state if resume else {}
    outcome = module.run(counted, rng, min_ess=min_ess, state=state, **options)
    return replace(
        outcome,
        evaluations=before + counter.points + outcome.evaluations,
        state={**outcome.state, "best_score": target.log_posterior(outcome.best[None])},
    )


def _check_resumable(earlier: Outcome, method: str | CustomMethod, target: Target) -> None:
    if "best_score" not in earlier.state:
        raise HotspecError(f"That {earlier.method} run kept nothing to continue; start a new fit.")
    if earlier.method != method:
        raise HotspecError(
            f"That run used the method {earlier.method}; continue with it, or start a new fit."
        )
    if earlier.best.shape != target.start.shape or not np.allclose(
        target.log_posterior(earlier.best[None]), earlier.state["best_score"], rtol=0, atol=0.1
    ):
        raise HotspecError(
            "That run had another posterior; give the same data and options, or start a new fit."
        )


class _Counter:
    """Counts the models that a method asks for."""

    points = 0

    def watch(self, target: Target) -> Target:
        functions = {
            name: getattr(target, name) for name in ("log_likelihood", "residuals", "chi2")
        }
        counted: dict[str, Any] = {
            name: self._counting(function) for name, function in functions.items() if function
        }
        return replace(target, **counted)

    def _counting(self, function: Batched) -> Batched:
        def counted(points: np.ndarray) -> np.ndarray:
            self.points += len(points)
            return function(points)

        return counted
