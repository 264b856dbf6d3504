"""The options that `fit`, `survey` and `calibrate` share, declared once."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hotspec.cli import common
from hotspec.cli.option_groups import READING, in_panel, with_options

_MODEL, _METHOD, _PAIR, _SIZE = "Model", "Method", "Binaries", "Derived values"
_METHODS = "auto, least-squares, nelder-mead, genetic, metropolis, ensemble, nuts or nested."
_EACH = " For several spectra, one value or a comma-separated list."
Many = list[str] | None

_OPTIONS: dict[str, Any] = {
    "resolution": Annotated[Many, typer.Option(metavar="R", help="Resolving power." + _EACH)],
    "fwhm": Annotated[Many, typer.Option(metavar="Å", help="Constant instrumental FWHM, instead.")],
    "config": Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Options in a file.")],
    "emulator": common.EmulatorFile,
    "lines": common.Lines,
    "mask": common.Masks,
    "seed": common.Seed,
    "fix": Annotated[Many, in_panel(_MODEL, "Hold a parameter.", "NAME=VALUE")],
    "prior": Annotated[Many, in_panel(_MODEL, "Uniform or Gaussian.", "NAME=LO:HI|MEAN+-SD")],
    "likelihood": Annotated[str | None, in_panel(_MODEL, "default, chi2, jitter or maui.", "NAME")],
    "limb_darkening": Annotated[float | None, in_panel(_MODEL, "Linear; 0.6 by default.")],
    "method": Annotated[str | None, in_panel(_METHOD, _METHODS, "NAME")],
    "method_settings": Annotated[
        Many, in_panel(_METHOD, "A setting of it.", "NAME=VALUE", "--set")
    ],
    "min_ess": Annotated[
        int | None, in_panel(_METHOD, "Effective draws to reach; 400 by default.")
    ],
}
# These make no sense for the models of a grid.
_FOR_FILES: dict[str, Any] = {
    "binary": Annotated[bool | None, in_panel(_PAIR, "Fit two stars.", None, "--binary")],
    "tie": Annotated[Many, in_panel(_PAIR, "Labels that both share, or abundances.", "NAME,...")],
    "constant_light_ratio": Annotated[
        bool | None, in_panel(_PAIR, "The same at all wavelengths.", None, "--constant-light-ratio")
    ],
    "radius": Annotated[str | None, in_panel(_SIZE, "In solar radii.", "VALUE+-ERROR")],
    "luminosity": Annotated[str | None, in_panel(_SIZE, "log10 L/L☉.", "VALUE+-ERROR")],
    "vinf": Annotated[str | None, in_panel(_SIZE, "Terminal wind speed, km/s.", "VALUE+-ERROR")],
    **READING,
}


def _one_or_each(values: list[str]) -> float | list[float]:
    # "42,000" is one number, not a list: no resolving power is under 100 or starts with a zero.
    joined = [re.sub(r"^(\d\d?|\d{3}(?=,0)),(\d{3})$", r"\1\2", value) for value in values]
    numbers = list(map(float, common.split_commas(joined)))
    return numbers[0] if len(numbers) == 1 else numbers


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "resolution": _one_or_each,
    "fwhm": _one_or_each,
    **dict.fromkeys(("lines", "mask", "tie"), common.split_commas),
    **dict.fromkeys(("fix", "prior", "method_settings"), common.assignments),
}

with_model_options = with_options(_OPTIONS, **_PARSERS)
with_fit_options = with_options(_OPTIONS | _FOR_FILES, **_PARSERS)
