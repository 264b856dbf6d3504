"""One star, written as each archive would write it, and spoilt as real spectra are spoilt.

Every function takes wavelengths in Å, in air and barycentric. Conversions are written out here,
so that they check the readers' own.
"""

import gzip

import numpy as np
from astropy import units as u
from astropy.io import fits
from astropy.table import QTable
from scipy.interpolate import CubicSpline

C = 299_792.458
CORRECTION = 21.3  # km/s, still to be added in the forms that are topocentric


def air_to_vacuum(air):
    """Piskunov's inverse of the IAU standard."""
    s2 = (1e4 / air) ** 2
    return air * (
        1.00008336624212083
        + 0.02408926869968 / (130.1065924522 - s2)
        + 0.0001599740894897 / (38.92568793293 - s2)
    )


def topocentric(wavelength):
    return wavelength / (1 + CORRECTION / C)


def on(axis, wavelength, flux, error):
    return CubicSpline(wavelength, flux)(axis), np.interp(axis, wavelength, error)


def even(axis, flux, error):
    """Resampled to the finest step of `axis`: its start, its step, the flux and the error."""
    step = np.diff(axis).min()
    new = axis[0] + step * np.arange(round(np.ptp(axis) / step) + 1)
    return axis[0], step, *on(new, axis, flux, error)


def orders(wavelength, count=12, overlap=0.15):
    """The pixels of overlapping orders of one length, a row each."""
    length = int(len(wavelength) / (count - (count - 1) * overlap))
    starts = np.linspace(0, len(wavelength) - length, count).astype(int)
    return starts[:, None] + np.arange(length)


def save(folder, *hdus, name="star.fits"):
    first = [] if isinstance(hdus[0], fits.PrimaryHDU) else [fits.PrimaryHDU()]
    fits.HDUList([*first, *hdus]).writeto(folder / name, overwrite=True)
    return folder / name


def primary(data=None, cards=(), **keywords):
    hdu = fits.PrimaryHDU(data)
    for key, value in {**dict(cards), **keywords}.items():
        hdu.header[key if len(key) <= 8 else f"HIERARCH {key}"] = value
    return hdu


def table(name="SPECTRUM", cards=(), **columns):
    hdu = fits.table_to_hdu(QTable(columns))
    hdu.name = name
    hdu.header.update(cards)
    return hdu


def text(folder, rows, head="", separator=" ", name="star.txt", spell=str):
    lines = (
        separator.join(spell(f"{value:.10g}") for value in row) for row in zip(*rows, strict=True)
    )
    (folder / name).write_text(head + "\n".join(lines) + "\n", encoding="utf-8")
    return folder / name


def plain_text(folder, w, f, e):
    return text(folder, (w, f, e))


def text_without_errors(folder, w, f, e):
    return text(folder, (w, f), "wave flux\n", "\t")


def text_in_nanometres(folder, w, f, e):
    return text(folder, (w / 10, f, e))


def text_in_vacuum_microns(folder, w, f, e):
    rows = f, e**2, air_to_vacuum(w) / 1e4
    return text(folder, rows, "Flux,Variance,Vacuum wavelength (µm)\n", ",", "star.csv")


def spreadsheet(folder, w, f, e):
    head = "\ufeffMy star, night 2;;\n;;\nWavelength;Flux;Error\n"
    path = text(folder, (w, f, e), head, ";", "star.csv", lambda cell: cell.replace(".", ","))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b";;\r\n")
    return path


def gzipped(write):
    def packed(folder, w, f, e):
        plain = write(folder, w, f, e)
        path = plain.with_name(plain.name + ".gz")
        path.write_bytes(gzip.compress(plain.read_bytes(), 1))
        plain.unlink()
        return path

    return packed


def ecsv(folder, w, f, e):
    columns = {"wavelength": air_to_vacuum(w) * 1e-10 * u.m, "flux": f, "ivar": e**-2}
    QTable(columns, meta={"medium": "vacuum"}).write(folder / "star.ecsv", overwrite=True)
    return folder / "star.ecsv"


def libre_esprit(folder, w, f, e):
    at = orders(w).ravel()
    head = f"***Reduced spectrum of 'star'\n  {len(at)} 5\n"
    return text(folder, (w[at] / 10, f[at], e[at], -e[at], e[at] / 2, e[at]), head, name="star.s")


def linear_image(folder, w, f, e):
    start, step, f, e = even(w, f, e)
    hdu = primary(f, CRVAL1=start + 499 * step, CRPIX1=500, CDELT1=step, CTYPE1="LINEAR")
    return save(folder, hdu, fits.ImageHDU(e, name="ERR"))


def vacuum_image_in_nanometres(folder, w, f, e):
    start, step, f, e = even(air_to_vacuum(w) / 10, f, e)
    hdu = primary(f, CRVAL1=start, CRPIX1=1, CD1_1=step, CTYPE1="WAVE", CUNIT1="nm")
    return save(folder, hdu, fits.ImageHDU(e**2, name="VARIANCE"))


def log10_image(folder, w, f, e):
    start, step, f, _ = even(np.log10(w), f, e)
    return save(folder, primary(f, {"DC-FLAG": 1}, CRVAL1=start - 9 * step, CRPIX1=-8, CD1_1=step))


def standard_log_image(folder, w, f, e):
    _, step, f, e = even(np.log(w), f, e)
    start = w[0] * 1e-10
    hdu = primary(f, CRVAL1=start, CRPIX1=1, CDELT1=start * step, CTYPE1="AWAV-LOG", CUNIT1="m")
    return save(folder, hdu, fits.ImageHDU(e**-2, name="IVAR"))


def iacob(folder, w, f, e):
    start, step, f, _ = even(topocentric(w), f, e)
    cards = {"I-VBAR": CORRECTION, "I-INSTR": "FIES", "CRVAL1": start, "CDELT1": step, "CRPIX1": 1}
    return save(folder, primary(np.array([f, f * np.linspace(900, 4000, len(f))]), cards))


def iacob_log(folder, w, f, e):
    start, step, f, _ = even(np.log(w), f, e)
    cards = {"I-VBAR": CORRECTION, "CRVAL1": start, "CDELT1": step, "CTYPE1": "log(wavelength)"}
    return save(folder, primary(np.array([f, 1e4 * f]), cards))


def elodie(folder, w, f, e):
    start, step, f, e = even(topocentric(w), f, e)
    axis = {"CRVAL1": start, "CRPIX1": 1, "CDELT1": step, "CTYPE1": "AWAV", "CUNIT1": "0.1 nm"}
    hdu = primary(f, axis, INSTRUME="ELODIE", BERV=CORRECTION, EXTNAME="INTENSITY")
    noise = fits.ImageHDU(e, fits.Header(axis), name="NOISE")
    return save(folder, hdu, table("FCANOR", BFIT=np.ones(9)), noise)


def multispec_header(specs):
    whole = "wtype=multispec " + " ".join(f'spec{n + 1} = "{s}"' for n, s in enumerate(specs))
    cards = {f"WAT2_{i // 68 + 1:03}": whole[i : i + 68] for i in range(0, len(whole), 68)}
    return {"WAT0_001": "system=multispec", "WAT1_001": "wtype=multispec units=angstroms", **cards}


def multispec(folder, w, f, e):
    specs, bands = [], []
    for number, at in enumerate(orders(w), start=1):
        pixel = np.arange(1, len(at) + 1)
        solution = np.polynomial.Chebyshev.fit(pixel, w[at], 5)
        terms = " ".join(f"{term:.12g}" for term in solution.coef)
        specs.append(f"{number} {number} 2 1 1 {len(at)} 0. 1 2 1. 0. 1 6 1. {len(at)}. {terms}")
        bands.append(on(solution(pixel), w, f, e))
    cards = multispec_header(specs) | {"BANDID1": "spectrum - clean", "BANDID2": "sigma - clean"}
    return save(folder, primary(np.transpose(bands, (1, 0, 2)), cards))


def eso_in_air(folder, w, f, e):
    hdu = primary(cards={"ESO QC VRAD BARYCOR": CORRECTION}, SPECSYS="TOPOCENT")
    wave = [topocentric(w) / 10] * u.nm
    columns = {"FLUX": [f], "ERR": [e], "FLUX_REDUCED": [99 * f], "ERR_REDUCED": [99 * e]}
    return save(folder, hdu, table(cards={"TUCD1": "em.wl;obs.atmos"}, WAVE=wave, **columns))


def eso_in_vacuum(folder, w, f, e):
    hdu = primary(cards={"ESO QC BERV": CORRECTION}, SPECSYS="BARYCENT")
    bad = np.arange(len(w)) % 997 == 500
    columns = {"FLUX": [np.where(bad, 0.3, f)], "ERR": [e], "QUAL": [bad * 32]}
    wave = [air_to_vacuum(w)] * u.AA
    return save(folder, hdu, table(cards={"TUCD1": "em.wl"}, WAVE=wave, **columns))


def sdss(folder, w, f, e):
    columns = {"flux": f, "loglam": np.log10(air_to_vacuum(w)), "ivar": e**-2, "sky": e}
    hdu = primary(TELESCOP="SDSS 2.5-M", HELIO_RV=CORRECTION)
    return save(folder, hdu, table("COADD", **columns), table("B1-00123", **columns))


def lamost(folder, w, f, e):
    columns = {"FLUX": [f], "IVAR": [e**-2], "WAVELENGTH": [air_to_vacuum(w)], "ANDMASK": [0 * f]}
    return save(folder, primary(TELESCOP="LAMOST", HELIO=True), table("COADD", **columns))


def lamost_image(folder, w, f, e):
    planes = np.array([f, e**-2, air_to_vacuum(w), 0 * f, 0 * f])
    return save(folder, primary(planes, TELESCOP="LAMOST", COEFF0=3.57, COEFF1=1e-4))


def lamost_medium(folder, w, f, e):
    halves = np.array_split(np.arange(len(w)), 2)
    arms = [
        table(name, FLUX=f[at], IVAR=e[at] ** -2, LOGLAM=np.log10(air_to_vacuum(w[at])))
        for name, at in zip(("COADD_B", "COADD_R", "B-8360", "R-8360"), 2 * halves, strict=True)
    ]
    return save(folder, primary(TELESCOP="LAMOST"), *arms)


def mastar(folder, w, f, e):
    return save(folder, table(MANGAID=["60-1"], WAVE=[air_to_vacuum(w)], FLUX=[f], IVAR=[e**-2]))


def bloem(folder, w, f, e):
    half = {"SCI_NORM_a": f[::-1], "SCI_NORM_ERR_a": 2 * e, "SCI_NORM": f, "SCI_NORM_ERR": e}
    cards = {"BARYCORR": (CORRECTION, "Applied barycentric correction")}
    return save(folder, table(cards=cards, WAVELENGTH=w, WAVE_NO_BARY=topocentric(w), **half))


def hst_x1d(folder, w, f, e):
    at = orders(w)
    flags = np.select([at % 1009 == 700, at % 50 == 0], [4, 1024], 0)  # serious, and harmless
    columns = {"NET": 9 * f[at], "FLUX": np.where(flags == 4, 0.2, f[at]), "ERROR": e[at]}
    wave = air_to_vacuum(w[at]) * u.AA
    hdu = table("SCI", {"SDQFLAGS": 31743}, WAVELENGTH=wave, **columns, DQ=flags)
    return save(folder, primary(TELESCOP="HST", HELCORR="COMPLETE"), hdu)


FORMS = {
    write.__name__: write
    for write in (
        plain_text, text_without_errors, text_in_nanometres, text_in_vacuum_microns, spreadsheet,
        ecsv, libre_esprit, linear_image, vacuum_image_in_nanometres, log10_image,
        standard_log_image, iacob, iacob_log, elodie, multispec, eso_in_air, eso_in_vacuum, sdss,
        lamost, lamost_image, lamost_medium, mastar, bloem, hst_x1d,
    )
} | {"gzipped_text": gzipped(plain_text), "gzipped_fits": gzipped(linear_image)}  # fmt: skip


def gaussians(w, lines):
    """The sum of (centre, FWHM, height)."""
    return sum(
        height * np.exp(-2.773 * ((w - centre) / fwhm) ** 2) for centre, fwhm, height in lines
    )


def scaled(w, f, e, factor):
    return w, f * factor, e * factor


def cosmic_rays(w, f, e, rng):
    f = f.copy()
    for start in rng.integers(0, len(w) - 3, len(w) // 300):
        width = rng.integers(1, 4)
        f[start : start + width] += rng.uniform(0.2, 3, width)
    return w, f, e


def dead_pixels(w, f, e, rng):
    return w, np.where(rng.random(len(w)) < 1e-3, 0.01, f), e


def tellurics(w, f, e, rng):
    bands = [(5885, 5980, 60, 0.15), (6276, 6320, 40, 0.4), (6465, 6590, 50, 0.15)]
    bands += [(6867, 6940, 50, 3), (7165, 7320, 120, 0.8)]
    lines = [
        (rng.uniform(lower, upper), 0.2, deepest * rng.random())
        for lower, upper, count, deepest in bands
        for _ in range(count)
    ]
    return scaled(w, f, e, np.exp(-gaussians(w, lines)))


def interstellar(w, f, e, rng):
    gas = {3933.66: 1.5, 3968.47: 0.8, 4232.55: 0.2, 4300.31: 0.2, 5889.95: 4, 5895.92: 3}
    lines = [(centre * (1 - 15 / C), 0.3, depth) for centre, depth in gas.items()]
    lines += [(4428.2, 20, 0.1), (4501.8, 2.5, 0.05), (4726.8, 2.8, 0.06), (4762.6, 2.5, 0.03)]
    lines += [(4882, 22, 0.04), (5780.5, 2.1, 0.25), (5797.1, 0.9, 0.15), (6613.6, 1, 0.2)]
    return scaled(w, f, e, np.exp(-gaussians(w, lines)))


def nebular_emission(w, f, e, rng):
    heights = {6562.8: 3, 4861.32: 0.8, 4340.46: 0.3, 4101.73: 0.15, 3970.07: 0.08, 4471.48: 0.05}
    heights |= {5875.62: 0.2, 6678.15: 0.08, 4958.91: 0.5, 5006.84: 1.5, 6548.05: 0.3, 6583.45: 1}
    lines = [(at * (1 + 12 / C), at * 30 / C, height) for at, height in heights.items()]
    return w, f + gaussians(w, lines), e


def gaps(w, f, e, rng):
    lost = [(4075, 4090), (4345, 4352), (4520, 4560), (5760, 5840)]
    kept = ~np.any([(w > lower) & (w < upper) for lower, upper in lost], axis=0)
    return w[kept], f[kept], e[kept]


def padding(w, f, e, rng):
    f = np.where(rng.random(len(w)) < 0.005, np.nan, f)
    f[:60], f[-80:], f[len(f) // 3 :][:40] = 0, np.nan, 0
    return w, f, e


def sampling_change(w, f, e, rng):
    """Pixels binned in pairs, from a fifth of the way along."""
    start = len(w) // 5 + (len(w) - len(w) // 5) % 2
    w, f, e = (
        np.r_[values[:start], values[start:].reshape(-1, 2).mean(axis=1) / gain]
        for values, gain in ((w, 1), (f, 1), (e, 2**0.5))
    )
    return w, f, e


def oversampling(w, f, e, rng):
    fine = np.interp(np.arange(0, len(w) - 1, 1 / 3), np.arange(len(w)), w)
    return fine, *on(fine, w, f, e)


def errors_too_small(w, f, e, rng):
    return w, f, e / 5


def raw_counts(w, f, e, rng):
    return scaled(w, f, e, 4e4 * np.exp(-(((w - 5200) / 1300) ** 2)) * (1 + 0.04 * np.sin(w / 70)))


def fluxed(w, f, e, rng):
    return scaled(w, f, e, 3e-11 * (w / 4500) ** -3.6 * (0.85 + 0.15 * np.tanh((w - 3720) / 30)))


def wavy_continuum(w, f, e, rng):
    order = 3.5e5 / w
    return scaled(w, f, e, 1 + 0.015 * np.sin(2 * np.pi * order) + 0.04 * np.sin(w / 55))


def overlapping_orders(w, f, e, rng):
    """Every other order is three times as noisy."""
    at = orders(w)
    extra = 8**0.5 * (np.arange(len(at)) % 2)[:, None] * e[at]
    return w[at].ravel(), rng.normal(f[at], extra).ravel(), np.hypot(e[at], extra).ravel()


def blazed_orders(w, f, e, rng):
    at = orders(w, count=round(np.log(w[-1] / w[0]) / 0.013), overlap=0.25)
    blaze = 2e4 * np.sinc(np.linspace(-0.55, 0.55, at.shape[1])) ** 2 * (w[at] / 5000) ** 2
    return w[at].ravel(), (f[at] * blaze).ravel(), (e[at] * blaze).ravel()


def descending(w, f, e, rng):
    return w[::-1], f[::-1], e[::-1]


def unsorted(w, f, e, rng):
    order = rng.permutation(len(w))
    return w[order], f[order], e[order]


BLEMISHES = {
    spoil.__name__: spoil
    for spoil in (
        cosmic_rays, dead_pixels, tellurics, interstellar, nebular_emission, gaps, padding,
        sampling_change, oversampling, errors_too_small, raw_counts, fluxed, wavy_continuum,
        overlapping_orders, blazed_orders, descending, unsorted,
    )
}  # fmt: skip


def toy_star(lower=3950.0, upper=5000.0, step=4.0, snr=150.0, seed=0):
    """Wavelength, noisy flux, error and true flux of a sketch of a B dwarf; `step` is in km/s."""
    w = np.exp(np.arange(np.log(lower), np.log(upper), step / C))
    balmer = sum(11 / (np.abs(w - at) ** 2.1 + 9) for at in (3970.07, 4101.73, 4340.46, 4861.32))
    fixed = np.random.default_rng(7)
    metals = [(at, 0.4, 0.3 * fixed.random() ** 3) for at in fixed.uniform(3900, 5100, 170)]
    helium = [(at, 1.8, 0.5) for at in (4026.19, 4387.93, 4471.48, 4921.93)]
    true = np.exp(-gaussians(w, metals + helium)) / (1 + balmer)
    error = np.sqrt(true) / snr
    return w, np.random.default_rng(seed).normal(true, error), error, true
