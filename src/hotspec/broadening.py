"""Line broadening as products in Fourier space, and resampling on a velocity axis.

Frequencies are in cycles per km/s. No kernel is sampled or cut, so each holds down to zero width.
The transfer functions take NumPy or JAX arrays, and answer in the same kind.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, sparse

SPEED_OF_LIGHT = 299_792.458  # km/s
FWHM_PER_SIGMA = 2.3548200450309493
LIMB_DARKENING = 0.6
FINEST_STEP = 0.25  # km/s; far below the thermal width of any line in a hot star

Array = Any  # NumPy or JAX


def to_velocity(wavelength: ArrayLike) -> np.ndarray:
    """c ln λ: the axis on which a Doppler shift is a translation."""
    return SPEED_OF_LIGHT * np.log(np.asarray(wavelength, dtype=float))


def to_wavelength(velocity: ArrayLike) -> np.ndarray:
    return np.exp(np.asarray(velocity, dtype=float) / SPEED_OF_LIGHT)


def doppler_shift(rv: Array) -> Array:
    """The translation in c ln λ for λ → λ (1 + rv/c), by a series that is safe in float32."""
    beta = rv / SPEED_OF_LIGHT
    return rv * (1 - beta / 2 + beta**2 / 3)


def instrument_sigma(resolution: ArrayLike, grid_resolution: float | None = None) -> np.ndarray:
    """The Gaussian σ in km/s that takes a grid to `resolution`; zero if the grid is coarser."""
    variance = np.asarray(resolution, dtype=float) ** -2 - (grid_resolution or np.inf) ** -2
    return SPEED_OF_LIGHT / FWHM_PER_SIGMA * np.sqrt(np.maximum(variance, 0))


def _disc_transfer(x: Array) -> Array:
    """2 J₁(x)/x, good to 1e-7: Poisson's integral at small x, Hankel's expansion beyond."""
    xp = x.__array_namespace__()
    angles = (np.arange(1, 7) * np.pi / 13).tolist()
    near = sum(4 / 13 * float(np.sin(a)) ** 2 * xp.cos(x * float(np.cos(a))) for a in angles)
    far = xp.maximum(x, 10.0)
    u, phase = far**-2, far - 0.75 * np.pi
    even = 1 + u * (15 / 128 - u * 4725 / 32768)
    odd = (3 / 8 - u * (105 / 1024 - u * 72765 / 262144)) / far
    hankel = (even * xp.cos(phase) - odd * xp.sin(phase)) * xp.sqrt(8 / (np.pi * far**3))
    return xp.where(x < 10, near, hankel)


def _sphere_transfer(x: Array) -> Array:
    """3 (sin x/x − cos x)/x², with its series where the difference cancels."""
    xp = x.__array_namespace__()
    far, s = xp.maximum(x, 0.7), x**2
    series = 1 - s / 10 * (1 - s / 28 * (1 - s / 54 * (1 - s / 88)))
    return xp.where(x < 0.7, series, 3 * (xp.sin(far) / far - xp.cos(far)) / far**2)


def rotation_transfer(
    frequency: Array, vsini: Array, limb_darkening: Array = LIMB_DARKENING
) -> Array:
    """Rigid rotation with linear limb darkening (Gray 2005, chapter 18)."""
    x = 2 * np.pi * frequency * vsini
    disc, sphere = 1 - limb_darkening, 2 * limb_darkening / 3
    return (disc * _disc_transfer(x) + sphere * _sphere_transfer(x)) / (disc + sphere)


def macroturbulence_transfer(frequency: Array, vmacro: Array) -> Array:
    """Radial-tangential macroturbulence in equal parts, integrated over the disc."""
    y = (np.pi * frequency * vmacro) ** 2
    xp = y.__array_namespace__()
    far = xp.maximum(y, 0.01)
    return xp.where(y < 0.01, 1 - y / 2 * (1 - y / 3 * (1 - y / 4)), -xp.expm1(-far) / far)


def gaussian_transfer(frequency: Array, sigma: Array) -> Array:
    exponent = -2 * (np.pi * frequency * sigma) ** 2
    return exponent.__array_namespace__().exp(exponent)


def stellar_transfer(
    frequency: Array, vsini: Array, vmacro: Array, limb_darkening: Array = LIMB_DARKENING
) -> Array:
    rotation = rotation_transfer(frequency, vsini, limb_darkening)
    return rotation * macroturbulence_transfer(frequency, vmacro)


def kernel_reach(vsini: float, vmacro: float, sigma: float) -> float:
    """The distance in km/s beyond which the joint kernel holds under 1e-4 of its weight."""
    return vsini + float(np.hypot(2.3 * vmacro, 3.8 * sigma))


def pixel_edges(wavelength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper edges of pixels, in Å. A pixel beside a gap keeps its usual width."""
    steps = np.diff(wavelength)
    below, above = np.r_[steps[0], steps], np.r_[steps, steps[-1]]
    usual = np.minimum(below, above)
    below, above = np.where([below, above] > 1.5 * usual, usual, [below, above])
    return wavelength - below / 2, wavelength + above / 2


def interpolation_matrix(source: np.ndarray, target: np.ndarray) -> sparse.csr_array:
    """Linear interpolation as a (target, source) matrix; zero beyond the ends of `source`."""
    left = np.clip(np.searchsorted(source, target) - 1, 0, len(source) - 2)
    fraction = (target - source[left]) / (source[left + 1] - source[left])
    inside = (fraction > -1e-6) & (fraction < 1 + 1e-6)
    weights = np.column_stack([1 - fraction, fraction]) * inside[:, None]
    columns = np.column_stack([left, left + 1])
    layout = (weights.ravel(), columns.ravel(), 2 * np.arange(len(target) + 1))
    return sparse.csr_array(layout, shape=(len(target), len(source)))


def even_axis(wavelength: np.ndarray) -> tuple[np.ndarray, sparse.csr_array | None]:
    """An evenly spaced velocity axis that loses no detail, and the matrix that resamples onto it.

    The matrix is None when `wavelength` is already even in ln λ.
    """
    velocity = to_velocity(wavelength)
    steps = np.diff(velocity)
    if np.ptp(steps) < 1e-3 * steps.mean():
        return np.linspace(velocity[0], velocity[-1], len(velocity)), None
    count = int(np.ceil(np.ptp(velocity) / np.clip(steps.min(), FINEST_STEP, 2.0))) + 1
    axis = np.linspace(velocity[0], velocity[-1], count)
    return axis, interpolation_matrix(velocity, axis)


def broaden(
    wavelength: np.ndarray,
    flux: np.ndarray,
    onto: np.ndarray | tuple[np.ndarray, np.ndarray],
    *,
    vsini: float = 0.0,
    vmacro: float = 0.0,
    sigma: float = 0.0,
    rv: float = 0.0,
    limb_darkening: float = LIMB_DARKENING,
) -> np.ndarray:
    """Broaden and shift spectra (..., pixels), all alike, with one Fourier transform each.

    `onto` is wavelengths to sample at, or the (lower, upper) edges of pixels to average over.
    The spectra are continued flat beyond their ends, so the operation is linear in `flux`.
    """
    from scipy.interpolate import BSpline

    axis, resample = even_axis(wavelength)
    rows = np.asarray(flux, dtype=float).reshape(-1, len(wavelength))
    if resample is not None:
        rows = (resample @ rows.T).T
    step = (axis[-1] - axis[0]) / (len(axis) - 1)
    reach = kernel_reach(vsini, vmacro, sigma)
    pad = int(2 * reach / step) + 16
    size = fft.next_fast_len(len(axis) + 2 * pad, real=True)
    # A ramp between the two ends is not changed by a symmetric kernel, and makes the rest periodic.
    padded = np.pad(rows, [(0, 0), (pad, size - len(axis) - pad)], mode="edge")
    start, slope = padded[:, :1], (padded[:, -1:] - padded[:, :1]) / size
    frequency = fft.rfftfreq(size, step)
    transfer = stellar_transfer(frequency, vsini, vmacro, limb_darkening)
    modes = fft.rfft(padded - start - slope * np.arange(size))
    modes *= transfer * gaussian_transfer(frequency, sigma)
    # Twice the sampling keeps a cubic spline exact to 1e-5 on the narrowest lines. Dividing by the
    # B-spline's own transform gives its coefficients with no system to solve.
    modes *= 2 * 3 / (2 + np.cos(np.pi * frequency * step))
    knots = np.arange(-2, 2 * size + 2) / 2
    spline = BSpline(knots, fft.irfft(modes, 2 * size) + slope * knots[2:-2], 3, axis=1)

    def position(points: np.ndarray) -> np.ndarray:
        index = (to_velocity(points) - doppler_shift(rv) - axis[0]) / step + pad
        return np.clip(index, pad / 2, size - pad / 2)

    if isinstance(onto, tuple):
        lower = position(onto[0])
        upper = np.maximum(position(onto[1]), lower + 1e-3)
        integral = spline.antiderivative()
        values = (integral(upper) - integral(lower)) / (upper - lower)
    else:
        values = spline(position(onto))
    return (values + start).reshape(*np.shape(flux)[:-1], -1)
