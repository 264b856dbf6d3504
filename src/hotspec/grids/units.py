"""Units of the labels whose names are conventional."""

UNITS = {
    "teff": "K",
    "vmicro": "km/s",
    "vturb": "km/s",
    "vinf": "km/s",
    "radius": "solRad",
    "mdot": "solMass/yr",
}
