"""What a column's name says that it holds."""

import re

from hotspec.spectra.units import angstroms_in

# In order: "flux_ivar" is an inverse variance before it is a variance or a flux.
_ROLES = {
    "other": r"\b(sky\w*|bg|bkg|back\w*|model|gross|cont\w*|normali[sz]ation|blaze|order|or ?mask"
    r"|syserr\w*|wave\w* err\w*|wgt)\b",
    "ivar": r"ivar|inv\w* ?var|^weights?$",
    "variance": r"\b(flux)?var(iance)?\b|^stat$",
    "sigma": r"err(or)?s?[ab]?\b|\b(sig(ma)?|σ|unc|uncert\w*|noise|std\w*|stddev|rms|[ed] ?flux)\b",
    "snr": r"^(snr|s n|sn|s2n)$",
    "flags": r"^((and|pix|bad|bit) ?)?mask$|\b(dq|(data ?)?qual(ity)?|flags?|bad|good)\b",
    "width": r"^(fwhm|wdisp|predisp|disp|resolution|resolving power|spec ?res)$",
    "wavelength": r"wave|^(log ?|ln ?|obs ?)?(wav|wvl|wl|lam|λ)|^(awav|spectral axis|w|x)$",
    "flux": r"flux|intens|count|norm|^(spec|spectrum|sci|data|signal|f ?lam\w*|f ?nu|f|i|y)\b",
}
_ROLE_WORDS = r"flux|(stat)?err(ors?|s)?|ivar|var(iance)?|sig(ma)?|unc(ert\w*)?|noise|\b[ed]\b"
ERRORS = ("sigma", "ivar", "variance", "snr")


def words(name: str) -> str:
    """The name without its unit or punctuation: "Flux_err (erg/s)" is "flux err"."""
    return " ".join(re.split(r"[\W_]+", re.split(r"(?<=.)[(\[]", name.lower())[0])).strip()


def role(name: str) -> str | None:
    plain = words(name)
    found = next((role for role, pattern in _ROLES.items() if re.search(pattern, plain)), None)
    return found or ("wavelength" if len(plain) > 1 and angstroms_in(plain) else None)


def subject(name: str) -> set[str]:
    """What pairs a flux with its error: "sci_norm" with "sci_norm_err", "flux" with "ivar"."""
    return set(re.sub(_ROLE_WORDS, " ", words(name)).split())


def unit_in(name: str) -> str | None:
    """The length unit in "wavelength (nm)", "wave[0.1 nm]" or "lambda_nm"."""
    bracketed = re.findall(r"[(\[]([^)\]]*)", name)
    spelt = [word for word in re.findall(r"[^\W\d_]+", name) if word != "a"]
    return next((unit for unit in bracketed + spelt if angstroms_in(unit)), None)


def medium_in(text: str) -> str | None:
    """The medium that a name or a comment mentions, if it mentions only one."""
    plain = re.sub(r"[\W_]+", " ", text.lower())
    air = re.search(r"\b(wave|wl|lambda)?air\b(?! ?mass)|\bawav\b", plain)
    vacuum = re.search(r"\b(wave|wl|lambda)?vac(uum)?\b", plain)
    return None if bool(air) == bool(vacuum) else "air" if air else "vacuum"
