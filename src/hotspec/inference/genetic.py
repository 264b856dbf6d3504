"""A genetic algorithm over the whole box, with the χ²-cut intervals of SpecFANN (its section 6.3).

Genes are real numbers. Mutation and crossover are those of differential evolution, towards one of
the fittest members (Zhang & Sanderson 2009, IEEE Trans. Evol. Comput. 13, 945), which follows
correlated parameters where mutating one gene at a time cannot. A child replaces a less fit parent.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtri

from hotspec.inference.diagnostics import for_plotting, not_converged
from hotspec.inference.quadratic import Quadratic
from hotspec.inference.target import Outcome, Target
from hotspec.inference.weights import DRAWS
from hotspec.progress import progress_bar

CROSSOVER = 0.9
ELITE = 0.2
PATIENCE = 15  # generations
TOLERANCE = 0.05  # in the log posterior
CUT_PROBABILITY = 0.32


def run(
    target: Target,
    rng: np.random.Generator,
    *,
    min_ess: int,
    state: Mapping[str, np.ndarray],
    population: int = 128,
    generations: int | None = None,
    max_evaluations: int = 300_000,
) -> Outcome:
    quadratic = Quadratic.of(target)
    if state:
        members, scores = list(state["members"]), list(state["scores"])
    else:
        members = [rng.uniform(target.lower, target.upper, (population, len(target.names)))]
        scores = [target.log_posterior(members[0])]
    remaining = (generations or max_evaluations // len(members[0])) - (not state)
    with progress_bar("Evolving", generations) as report:
        for generation in range(remaining):
            if not generations and _settled(scores):
                break
            ancestors = members[max(0, len(members) - 5)]
            children = _breed(quadratic, members[-1], scores[-1], ancestors, rng)
            child_scores = target.log_posterior(children)
            fitter = child_scores >= scores[-1]
            members.append(np.where(fitter[:, None], children, members[-1]))
            scores.append(np.maximum(child_scores, scores[-1]))
            report(generation)
    return _outcome(target, np.array(members), np.array(scores), rng)


def chi2_cut(chi2: np.ndarray, freedom: int) -> np.ndarray:
    """Which models pass, once χ² is scaled to make the best one's reduced χ² one."""
    return chi2 <= chi2.min() * max(chdtri(freedom, CUT_PROBABILITY) / freedom, 1)


def _breed(
    quadratic: Quadratic,
    members: np.ndarray,
    scores: np.ndarray,
    ancestors: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    genes, (count, size) = quadratic.to_offsets(members), members.shape
    fittest = rng.choice(genes[np.argsort(-scores)[: int(ELITE * count) + 1]], count)
    others = rng.choice(np.vstack([genes, quadratic.to_offsets(ancestors)]), count)
    strength = rng.uniform(0.4, 1.0, (count, 1))
    mutants = genes + strength * (fittest - genes + rng.permutation(genes) - others)
    # A gene that leaves the box goes halfway to the bound, so that the bound can be approached.
    bounded = np.clip(mutants, quadratic.lower, quadratic.upper)
    mutants = np.where(bounded == mutants, mutants, (genes + bounded) / 2)
    crossed = rng.random((count, size)) < CROSSOVER
    crossed[np.arange(count), rng.integers(size, size=count)] = True
    return quadratic.to_points(np.where(crossed, mutants, genes))


def _settled(scores: list[np.ndarray] | np.ndarray) -> bool:
    """The best no longer improves, and most members have joined it."""
    if len(scores) <= PATIENCE:
        return False
    best = scores[-1].max()
    stalled = scores[-1 - PATIENCE].max() > best - TOLERANCE
    return bool(stalled and np.median(scores[-1]) > best - 5 * TOLERANCE)


def _outcome(
    target: Target, members: np.ndarray, scores: np.ndarray, rng: np.random.Generator
) -> Outcome:
    born = np.ones(scores.shape, dtype=bool)
    born[1:] = np.any(members[1:] != members[:-1], axis=2)
    models, best = members[born], members[-1, np.argmax(scores[-1])]
    chi2 = 2 * (scores.max() - scores[born])
    if target.chi2 is None or target.data_points is None:
        # With no χ² to scale, the cut is the usual one: a rise of one in −2 ln posterior.
        freedom, passed = 1, chi2 <= 1
    else:
        freedom, allowed = max(target.data_points - len(best), 1), np.isfinite(chi2)
        priors = target.log_prior(models[allowed]) - target.log_prior(best[None])
        chi2[allowed] += 2 * priors + target.chi2(best[None])
        passed = chi2_cut(chi2, freedom)
    accepted = np.vstack([best, models[passed]])
    # A survivor keeps the χ² of the generation that it was born in.
    model_of = np.maximum.accumulate(np.cumsum(born).reshape(born.shape) * born) - 1
    behind = target.log_posterior(target.start[None])[0] - scores.max()
    if np.median(scores[-1]) < scores.max() - 1:
        message = not_converged("the population is still improving")
    elif behind > 1:
        message = (
            f"Not converged: the population settled {behind:.1f} in log posterior below the best "
            "fit known. Set a larger population, or try another --method."
        )
    else:
        message = ""
    return Outcome(
        method="genetic",
        samples=rng.choice(accepted, DRAWS),
        best=best,
        converged=not message,
        evaluations=0,
        message=message,
        intervals="chi2-cut",
        interval_bounds=np.array([accepted.min(axis=0), accepted.max(axis=0)]),
        trace=for_plotting(members),
        trace_score=for_plotting(chi2[model_of] / freedom),
        state={"members": members, "scores": scores},
    )
