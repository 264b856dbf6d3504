"""The noise of a spectrum, measured from its own flux.

The estimator is DER_SNR's robust second difference (Stoehr et al. 2008), taken locally, and at
a lag long enough that resampling has left the three pixels independent.
"""

import numpy as np

MAD_TO_SIGMA = 1.4826
_BLOCK = 200  # pixels; the scatter of a block is then known to about 10 %
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_PLATEAU = 1.12
_LONGEST_REACH = 4e-4  # Δλ/λ, or 120 km/s


def blocks(values: np.ndarray, size: int) -> np.ndarray:
    """`values` as rows of about `size`; fewer than one a row are left off the end."""
    count = max(1, len(values) // size)
    return values[: len(values) // count * count].reshape(count, -1)


def row_medians(rows: np.ndarray) -> np.ndarray:
    # NumPy's vectorised sort beats its median several times over on short rows.
    ordered, width = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2


def _scatter(rows: np.ndarray, lag: int) -> np.ndarray:
    curvature = 2 * rows[:, lag:-lag] - rows[:, : -2 * lag] - rows[:, 2 * lag :]
    return MAD_TO_SIGMA / np.sqrt(6) * row_medians(np.abs(curvature))


def correlation(flux: np.ndarray, step: float = 0.0) -> tuple[int, float]:
    """The lag at which pixels are independent, and the pixels that make one independent sample.

    Correlated noise makes the scatter rise with the lag and then level off. Lines make it rise
    much further, and are not taken for noise; `step` is the pixels' Δλ/λ.
    """
    rows = blocks(flux, 2 * _BLOCK)
    rows = rows[:: max(1, len(rows) // 60)]
    scatter = {lag: _scatter(rows, lag) for lag in _LAGS if 8 * lag <= rows.shape[1]}
    if len(scatter) < 2 or not (noisy := scatter[2] > 0).any():
        return 1, 1.0
    rise = {lag: np.median(each[noisy] / scatter[2][noisy]) for lag, each in scatter.items()}
    level = [lag for lag in rise if 2 * lag in rise and rise[2 * lag] < _PLATEAU * rise[lag]]
    if not level or (level[0] > 2 and level[0] * step > _LONGEST_REACH):
        return 2, 1.0
    reach = level[0]
    variance = np.interp(np.arange(reach + 1), list(rise), list(rise.values())) ** 2
    autocorrelation = np.zeros(2 * reach)
    for lag in range(reach - 1, 0, -1):
        shortfall = 1 - variance[lag] / variance[reach]
        autocorrelation[lag] = 0.75 * shortfall + autocorrelation[2 * lag] / 4
    return reach, max(1.0, float(1 + 2 * autocorrelation.sum()))


def local_noise(flux: np.ndarray, lag: int) -> np.ndarray:
    """The standard deviation of each pixel, from the scatter of its neighbourhood."""
    rows = blocks(flux, _BLOCK)
    # Noise-free models would otherwise get errors of zero.
    floor = 1e-5 * (np.median(np.abs(row_medians(rows))) or np.abs(flux).max() or 1.0)
    if rows.shape[1] < 3:
        return np.full(len(flux), floor)
    scatter = _scatter(rows, max(1, min(lag, rows.shape[1] // 8)))
    padded = np.pad(scatter, 1, mode="edge")
    scatter = row_medians(np.lib.stride_tricks.sliding_window_view(padded, 3))
    centres = (np.arange(len(rows)) + 0.5) * rows.shape[1]
    return np.interp(np.arange(len(flux)), centres, np.maximum(scatter, floor))


def excess_scatter(flux: np.ndarray, error: np.ndarray, lag: int) -> float:
    """How many times the flux scatters more than `error` says, where lines add least."""
    if len(flux) < _BLOCK:
        return 1.0
    ratio = _scatter(blocks(flux, _BLOCK), lag) / row_medians(blocks(error, _BLOCK))
    return float(np.quantile(ratio, 0.35))
