"""A 95% bootstrap interval for alignment, over concept photos, negatives and class photos."""

import numpy as np

from robust_tcav.blocks import BLOCK_VALUES, Floats

RESAMPLES = 2000


def alignment_interval(
    cosines: Floats, weights: Floats, projections: Floats, concept_count: int, seed: int
) -> tuple[float, float]:
    """Resample all three sets of photos, without a refit.

    `cosines` has each class photo's mean cosine over the runs. `weights` has each training photo's mean coefficient
    and `projections` its activation · unit gradient, the concept's `concept_count` photos first.

    A CAV is a weighted sum of photos, so a photo that is drawn twice or not at all moves every cosine by its own
    term. Refitting on a resample would instead lengthen the CAV with repeated photos, and pull alignment towards 0.
    """
    rng = np.random.default_rng(seed)
    resampled = np.tile(cosines, (RESAMPLES, 1))
    for side in (slice(concept_count), slice(concept_count, None)):
        terms = weights[side, None] * (projections[side] - projections[side].mean(axis=0))
        for block in np.array_split(resampled, 1 + 4 * RESAMPLES * len(terms) // BLOCK_VALUES):
            block += (draw_counts(len(terms), rng, len(block)) - 1) @ terms
    alignments = (resampled * draw_counts(len(cosines), rng)).mean(axis=1)
    low, high = np.quantile(alignments, [0.025, 0.975]).clip(-1, 1)
    return float(low), float(high)


def draw_counts(photos: int, rng: np.random.Generator, resamples: int = RESAMPLES) -> Floats:
    """How often each photo is drawn, in each resample."""
    draws = rng.integers(photos, size=(resamples, photos)) + photos * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)
