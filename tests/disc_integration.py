"""Broadening by adding up the stellar disc, as a check that shares nothing with the product."""

import numpy as np
from scipy.special import erf

C = 299_792.458


def broadened_gaussian(lower, upper, width, *, vsini=0.0, vmacro=0.0, sigma=0.0, limb=0.6):
    """A unit-area Gaussian of σ `width`, averaged between the velocities `lower` and `upper`.

    Rotation is summed over a limb-darkened disc. Macroturbulence is summed over an undarkened one,
    half of the motion radial and half tangential; the two are convolved, as IACOB does.
    """
    # Rotation: each strip of constant x weighs its chord plus its share of μ.
    angle = (np.arange(600 if vsini else 1) + 0.5) / (600 if vsini else 1) * np.pi
    y = np.linspace(-1, 1, 401)[1::2]
    chord = np.sin(angle)
    brightness = (1 - limb + limb * chord[:, None] * np.sqrt(1 - y**2)).mean(axis=1)
    strips = brightness * chord**2
    # Macroturbulence: rings of constant μ.
    nodes, weights = np.polynomial.legendre.leggauss(32 if vmacro else 1)
    theta = (nodes + 1) * np.pi / 4
    rings = np.tile(weights * np.sin(theta) * np.cos(theta), 2)
    zeta = vmacro * np.r_[np.cos(theta), np.sin(theta)]
    scales = np.sqrt(2 * (width**2 + sigma**2) + zeta**2)

    axis = np.linspace(-1, 1, 40_001) * (6 * scales.max())
    cumulative = erf(axis[:, None] / scales) @ rings / rings.sum() / 2
    shifts = vsini * np.cos(angle)
    ends = [np.interp(edge[:, None] - shifts, axis, cumulative) for edge in (lower, upper)]
    return (ends[1] - ends[0]) @ strips / strips.sum() / (upper - lower)
