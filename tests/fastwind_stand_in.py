"""A stand-in for FASTWIND: the same files and dialogue, with made-up profiles.

A model misbehaves if its temperature is one of those below.
"""

import math
import os
import sys
import time
from pathlib import Path

STOPS, DIVERGES, HANGS, TORN, CRASHES = 30001, 30002, 30003, 30004, 30005
CENTRES = {"HALPHA": 6562.8, "HEI4471": 4471.5, "HEII4541": 4541.6}
FORMAL_INPUT = """:T VSINI
50.
:T LINES
HALPHA   2  H12 H13 0 1
            HE24 HE26 0 1
HEI4471  1  HE12P3 HE14D3 0 1
HEII4541 1  HE24 HE29 0 1
"""


def flux(line, wavelength, teff, vmicro):
    velocity = (wavelength / CENTRES[line] - 1) * 3e5
    return 1 - teff / 1e5 * math.exp(-((velocity / (30 + vmicro)) ** 2))


def write_profile(folder, line, teff, vmicro, vinf=2000):
    rows = []
    for k in range(161):
        x = (1 - k / 80) ** 3
        wavelength = round(CENTRES[line] / (1 + x * vinf / 3e5), 2)
        value = flux(line, wavelength, teff, vmicro)
        rows.append(f"{k + 1:4d} {x:.6G} {wavelength:.2f} 0.277197E-06 {value:.6f} 1.0\n")
    ending = f"_VT{int(vmicro):03d}" if vmicro else ""
    text = "".join(rows) + " -0.947\n  INVERSION FOR COMPONENT  1 AT L =  1 2\n"
    Path(folder, f"OUT.{line}{ending}").write_text(text[:5000] if teff == TORN else text)


def write_model(folder, vmicro=(10,), lines=CENTRES, extra="", **given):
    """A finished model, as a user's own scripts leave it."""
    v = {"teff": 35000, "logg": 3.7, "radius": 12, "mdot": 1e-6, "vinf": 2200, "he": 0.1} | given
    folder.mkdir(parents=True)
    (folder / "INDAT.DAT").write_text(
        f"'x'\nT T 0 100\n0.\n{v['teff']}, {v['logg']}, {v['radius']}  TEFF, LOG G, RSTAR\n"
        f"120. 0.6\n{v['mdot']:.5E} 0.1 {v['vinf']} 1.0 0.1\n{v['he']} 2.\nF T F T T\n"
        f"10. 1. T T\nT F 1 2\n1. 0.1 0.2\n{extra}"
    )
    (folder / "CONVERG").write_text(" 67 1.1E-003 -3.6\n 68 2.7E-004 -4.1\n")
    for value in vmicro:
        for line in lines:
            write_profile(folder, line, v["teff"], value, v["vinf"])
    return folder


def install(root):
    """Lay out an installation as the manual does, and return its working folder."""
    folder = Path(root, "ostars")
    folder.mkdir(parents=True)
    Path(root, "inicalc", "DATA").mkdir(parents=True)
    (folder / "FORMAL_INPUT").write_text(FORMAL_INPUT)
    (folder / "ATOM_FILE").write_text("Other.dat\nthom_new.dat\nLINES.dat\n")
    (folder / "A10HHe.dat").write_text("atoms")
    for program in ("pnlte", "pformalsol"):
        script = folder / f"{program}_A10HHe.eo"
        script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{__file__}" {program}\n')
        script.chmod(0o755)
    return folder


def _values(file):
    rows = [line.split() for line in Path(file).read_text().splitlines()]
    return rows, float(rows[3][0])


def pnlte():
    rows, teff = _values("INDAT.DAT")
    folder = Path(rows[0][0].strip("'"))
    (folder / "INDAT.DAT").write_text(Path("INDAT.DAT").read_text())
    (folder / "pid").write_text(str(os.getpid()))
    if teff == STOPS:
        print("STOP  ERROR IN TEMPERATURE", file=sys.stderr)
        return
    if teff == CRASHES:
        sys.exit("Fortran runtime error")
    if teff == HANGS and not Path(os.environ.get("RELEASED", "/nowhere")).exists():
        time.sleep(600)
    last = f"{rows[1][3]} 0.2 -1.0" if teff == DIVERGES else "68 2.7E-004 -4.1"
    (folder / "CONVERG").write_text(f"1 1.0 -0.6\n{last}\n")
    print("STOP ! ESTO ES EL ACABOSE !", file=sys.stderr)


def pformalsol():
    folder, vmicro, scattering = input(), float(input()), input()
    assert scattering == "0"
    rows, teff = _values(Path(folder, "INDAT.DAT"))
    for line in set(CENTRES) & set(Path("FORMAL_INPUT").read_text().split()):
        write_profile(folder, line, teff, vmicro, float(rows[5][2]))


if __name__ == "__main__":
    assert Path("../inicalc/DATA").is_dir()
    assert Path(Path("ATOM_FILE").read_text().split()[0]).read_text() == "atoms"
    {"pnlte": pnlte, "pformalsol": pformalsol}[sys.argv[1]]()
