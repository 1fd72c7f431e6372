"""Resampling images group by group, for the confidence intervals of every step."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import Codes

RESAMPLES = 2000


def resampled_weights(units: Codes, rng: np.random.Generator, always: bool = False) -> Floats:
    """Resamples × images, with a mean of 1 in each resample."""
    draws = draw_groups(units, rng)
    weights: Floats = 1 + (draws / draws.mean(axis=1, keepdims=True) - 1) * widening(units, 1, always)
    return weights


def widening(units: Codes, strata: int, always: bool = False) -> float:
    """Resampling a few groups, or many small strata, understates the spread. This gives Student's interval.

    Images without groups or strata are left as they are, unless `always`.
    """
    from scipy import stats

    count = units.max() + 1
    if count == len(units) and strata == 1 and not always:
        return 1
    freedom = max(1, count - strata)
    return float(np.sqrt(count / freedom) * stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975))


def draw_counts(photos: int, rng: np.random.Generator, resamples: int = RESAMPLES) -> Floats:
    """How often each image is drawn, in each resample."""
    draws = rng.integers(photos, size=(resamples, photos)) + photos * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)


def draw_groups(units: Codes, rng: np.random.Generator) -> Floats:
    """The same, where an image is drawn with its whole group."""
    return draw_counts(units.max() + 1, rng)[:, units]
