"""Units of the labels whose names are conventional."""

UNITS = {
    "teff": "K",
    "logg": "log10(cm/s2)",
    "he": "N(He)/N(H)",
    **dict.fromkeys(["c", "n", "o", "mg", "si", "fe"], "12+log10(N/N(H))"),
    "vmicro": "km/s",
    "vturb": "km/s",
    "vinf": "km/s",
    "radius": "solRad",
    "mdot": "solMass/yr",
}
