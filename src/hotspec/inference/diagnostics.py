"""R-hat and effective sample size of chains (steps, chains, parameters).

Both follow Vehtari et al. (2021, Bayesian Analysis 16, 667).
"""

import numpy as np
from scipy.special import ndtri

MAX_TRACE_STEPS = 500


def _halves(chains: np.ndarray) -> np.ndarray:
    half = len(chains) // 2
    return np.concatenate([chains[:half], chains[-half:]], axis=1)


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate of the whole that adds the one between them."""
    within = chains.var(axis=0, ddof=1).mean(axis=0) + 1e-300
    return within, within * (1 - 1 / len(chains)) + chains.mean(axis=0).var(axis=0, ddof=1)


def normal_scores(chains: np.ndarray) -> np.ndarray:
    """Each parameter's values replaced by the normal quantiles of their ranks."""
    scores = np.empty(chains.shape)
    for index in range(chains.shape[2]):
        _, place, repeats = np.unique(chains[..., index], return_inverse=True, return_counts=True)
        ranks = np.cumsum(repeats) - (repeats - 1) / 2
        scores[..., index] = ndtri((ranks - 3 / 8) / (place.size + 1 / 4))[place]
    return scores


def split_r_hat(chains: np.ndarray) -> np.ndarray:
    within, whole = _variances(_halves(chains))
    return np.sqrt(np.minimum(whole, 1e12 * within) / within)


def chain_ess(chains: np.ndarray) -> np.ndarray:
    """With Geyer's initial monotone sequence to end the sum of autocorrelations."""
    chains = _halves(chains)
    steps, count = chains.shape[:2]
    within, whole = _variances(chains)
    size = 1 << (2 * steps - 1).bit_length()
    power = np.abs(np.fft.rfft(chains - chains.mean(axis=0), size, axis=0)) ** 2
    covariance = np.fft.irfft(power.mean(axis=1), size, axis=0)[: steps // 2 * 2] / steps
    correlation = 1 - (within - covariance) / whole
    correlation[0] = correlation[:, whole < 1e-20] = 1
    pairs = np.minimum.accumulate(np.maximum(correlation[::2] + correlation[1::2], 0))
    return steps * count / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(steps * count))


def diagnose(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest ESS of the bulk and either tail, and the higher R-hat of centre and width."""
    ranked = normal_scores(chains)
    folded = normal_scores(np.abs(chains - np.median(chains, axis=(0, 1))))
    views = (ranked, 1.0 * (ranked < ndtri(0.05)), 1.0 * (ranked > ndtri(0.95)))
    ess = np.min([chain_ess(view) for view in views], axis=0)
    return ess, np.maximum(split_r_hat(ranked), split_r_hat(folded))


def r_hat_limit(chains: int) -> float:
    """1.01 for four chains; more for many, since each then needs to hold less of the ESS."""
    return float(np.clip(1 + chains / 400, 1.01, 1.05))


def shortfall(ess: np.ndarray, r_hat: np.ndarray, chains: int, min_ess: int) -> str:
    """What the draws lack, in words; empty if nothing."""
    if ess.min() < min_ess:
        return f"the effective sample size is {ess.min():.0f}, under {min_ess}"
    if r_hat.max() > r_hat_limit(chains):
        return f"R-hat is {r_hat.max():.3f}, over {r_hat_limit(chains):.3g}"
    return ""


def not_converged(cause: str) -> str:
    return f"Not converged: {cause}. Continue the run with --resume, or try another --method."


def for_plotting(steps: np.ndarray) -> np.ndarray:
    return steps[:: -(-len(steps) // MAX_TRACE_STEPS)]
