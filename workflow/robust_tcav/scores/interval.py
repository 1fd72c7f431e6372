"""A 95% bootstrap interval for alignment, over concept photos, negatives and class photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robust_tcav.core.blocks import BLOCK_VALUES, Floats, means_by, sums_by
from robust_tcav.scores.design import Codes, Design

RESAMPLES = 2000


class Side(NamedTuple):
    """The concept's photos, or the negatives."""

    photos: Sequence[str]
    weights: Floats  # each photo's mean coefficient
    projections: Floats  # photos × class photos: activation · unit gradient


def alignment_interval(
    cosines: Floats, sides: Sequence[Side], class_photos: Sequence[str], design: Design, seed: int
) -> tuple[float, float]:
    """Resample all three sets of photos, group by group, without a refit. `cosines` is each class photo's mean.

    A CAV is a weighted sum of photos, so a photo that is drawn twice or not at all moves every cosine by its own
    term. Refitting on a resample would instead lengthen the CAV with repeated photos, and pull alignment towards 0.
    Matching fixes the mix of strata, so a term is taken from its own stratum's mean.
    """
    rng = np.random.default_rng(seed)
    resampled = np.tile(cosines, (RESAMPLES, 1))
    for photos, weights, projections in sides:
        levels, units = design.levels(photos), design.units(photos)
        terms = weights[:, None] * (projections - means_by(levels, projections)[levels])
        terms = sums_by(units, terms) * widening(units, levels.max() + 1)
        for block in np.array_split(resampled, 1 + 4 * RESAMPLES * len(terms) // BLOCK_VALUES):
            block += (draw_counts(len(terms), rng, len(block)) - 1) @ terms
    draws = resampled_weights(design.units(class_photos), rng)
    low, high = np.quantile((resampled * draws).mean(axis=1), [0.025, 0.975]).clip(-1, 1)
    return float(low), float(high)


def resampled_weights(units: Codes, rng: np.random.Generator, always: bool = False) -> Floats:
    """Resamples × photos, with a mean of 1 in each resample."""
    draws = draw_groups(units, rng)
    weights: Floats = 1 + (draws / draws.mean(axis=1, keepdims=True) - 1) * widening(units, 1, always)
    return weights


def widening(units: Codes, strata: int, always: bool = False) -> float:
    """Resampling a few groups, or many small strata, understates the spread. This gives Student's interval.

    Photos without groups or strata are left as they are, unless `always`.
    """
    from scipy import stats

    count = units.max() + 1
    if count == len(units) and strata == 1 and not always:
        return 1
    freedom = max(1, count - strata)
    return float(np.sqrt(count / freedom) * stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975))


def draw_counts(photos: int, rng: np.random.Generator, resamples: int = RESAMPLES) -> Floats:
    """How often each photo is drawn, in each resample."""
    draws = rng.integers(photos, size=(resamples, photos)) + photos * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)


def draw_groups(units: Codes, rng: np.random.Generator) -> Floats:
    """The same, where a photo is drawn with its whole group."""
    return draw_counts(units.max() + 1, rng)[:, units]
