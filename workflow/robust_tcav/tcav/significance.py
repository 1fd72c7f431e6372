"""Is a concept's effect more than chance?"""

import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from robust_tcav.core.blocks import BLOCK_VALUES, Floats, means_by
from robust_tcav.core.tables import Table
from robust_tcav.images.design import Codes, Design
from robust_tcav.tcav.analysis import FEWEST_PERMUTATIONS

LEVEL = 0.05
TEST = ["model", "class", "concept", "layer", "negative_size"]
ENOUGH_IN_TAIL = 200  # p is then known to 7% of itself: only a small one needs all of a large study's permutations


Strata = tuple[tuple[int, int], ...]  # of each: how many values it has, and how many are the concept's


def fair_test(
    values: Floats, concept: Sequence[str], negatives: Sequence[str], design: Design, permutations: int, seed: int
) -> tuple[float, float]:
    """The test on a value for each image of `concept`, then of `negatives`.

    Each value is taken relative to its stratum's mean. A group counts once, by its mean, in its commonest stratum.
    """
    levels = design.levels([*concept, *negatives])
    units = design.units(concept)
    count = units.max() + 1
    units = np.concatenate([units, count + design.units(negatives)])
    means = means_by(units, values - means_by(levels, values)[levels] if design.strata else values)
    search_counts = np.zeros((len(means), levels.max() + 1), np.int32)
    np.add.at(search_counts, (units, levels), 1)
    return permutation_test(means[:count], means[count:], permutations, seed, search_counts.argmax(axis=1))


def permutation_test(
    concept: Floats, negatives: Floats, permutations: int, seed: int, levels: Codes | None = None
) -> tuple[float, float]:
    """Welch's t between the images' projections, and its two-sided p-value over relabellings within `levels`."""
    values = np.concatenate([concept, negatives])
    if np.ptp(values) == 0 or min(len(concept), len(negatives)) < 2:
        return 0.0, 1.0
    values = (values - values.mean()) / values.std()
    observed = _welch(values[None, : len(concept)], values)[0]
    levels = np.zeros(len(values), np.intp) if levels is None else levels
    sizes = np.bincount(levels)
    strata = tuple(zip(sizes.tolist(), np.bincount(levels[: len(concept)], minlength=len(sizes)).tolist(), strict=True))
    values = values[np.argsort(levels, kind="stable")]
    relabellings = _remembered if permutations * len(concept) <= BLOCK_VALUES else _relabellings
    below = above = done = 0
    for chosen in relabellings(strata, permutations, seed):
        null = _welch(values[chosen], values)
        ties = np.isclose(null, observed, rtol=1e-9, atol=1e-12)
        below += int(np.sum((null < observed) | ties))
        above += int(np.sum((null > observed) | ties))
        done += len(chosen)
        if done >= FEWEST_PERMUTATIONS and min(below, above) >= ENOUGH_IN_TAIL:
            break
    return float(observed), min(1.0, 2 * (min(below, above) + 1) / (done + 1))


def _relabellings(strata: Strata, permutations: int, seed: int) -> Iterator[NDArray[np.int32]]:
    """Which values stand for the concept: a row per permutation, in blocks."""
    ends = np.cumsum([size for size, _ in strata])
    rng = np.random.default_rng(seed)
    batch = max(1, BLOCK_VALUES // 8 // ends[-1])
    for start in range(0, permutations, batch):
        parts = []
        for (size, members), end in zip(strata, ends, strict=True):
            rows = np.tile(np.arange(end - size, end), (min(batch, permutations - start), 1))
            parts.append(rng.permuted(rows, axis=1, out=rows)[:, :members].astype(np.int32))
        yield np.hstack(parts)


@lru_cache(maxsize=4)
def _remembered(strata: Strata, permutations: int, seed: int) -> list[NDArray[np.int32]]:
    """Drawing them takes most of a test's time, and most of a study's tests draw the same."""
    return list(_relabellings(strata, permutations, seed))


def _welch(groups: Floats, values: Floats) -> Floats:
    """Welch's t of each row of `groups` against the rest of `values`."""
    size = groups.shape[1]
    sums = groups.sum(axis=1)
    squares = np.square(groups).sum(axis=1)
    sides = [(size, sums, squares), (len(values) - size, values.sum() - sums, values @ values - squares)]
    variance = sum((square - total**2 / count) / (count - 1) / count for count, total, square in sides)
    # The floor keeps t finite, and comparable, where neither side varies.
    t: Floats = (sums / size - sides[1][1] / sides[1][0]) / np.sqrt(np.maximum(variance, 1e-12))
    return t


def t_test(scores: Floats, control_scores: Floats) -> float:
    """The original TCAV's test. NaN where it is undefined."""
    if min(len(scores), len(control_scores)) < 2 or np.ptp(scores) == np.ptp(control_scores) == 0:
        return np.nan
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # one side is often constant at 1.00
        return float(stats.ttest_ind(scores, control_scores).pvalue)


def adjusted(p_values: Floats) -> Floats:
    """Benjamini-Hochberg."""
    return np.asarray(stats.false_discovery_control(p_values))


def verdict(t: float, p_adjusted: float) -> str:
    return "no evidence" if p_adjusted >= LEVEL else "raises" if t > 0 else "lowers"


def with_verdicts(summary: Table) -> Table:
    """Corrected for the number of tests in the table."""
    if summary.empty:  # the study only discovers
        return summary
    tests = summary.groupby(TEST, sort=False)
    p_adjusted = adjusted(tests["p_value"].first().to_numpy())[tests.ngroup()]
    verdicts = np.array([*map(verdict, summary["t_statistic"], p_adjusted)], object)
    disagrees = (verdicts != "no evidence") & (summary["alignment"] * summary["t_statistic"] < 0)
    return summary.assign(p_adjusted=p_adjusted, verdict=verdicts, method_disagrees=disagrees)
