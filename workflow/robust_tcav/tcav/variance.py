"""Why a score varies between runs, and how far its mean could be off."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.images.bootstrap import RESAMPLES, draw_counts, draw_groups
from robust_tcav.images.design import Codes

CAUSES = ("seed", "negative_set", "neither")


def variance_shares(scores: Floats) -> dict[str, float]:
    """Split the variance of a negative sets × seeds grid by cause, as a two-way random-effects model does.

    Plain sums of squares would credit each cause with some of the rest. The shares are NaN where the causes cannot
    be told apart (one seed, one set or a missing run) and where nothing varies.
    """
    sets, seeds = scores.shape
    if min(sets, seeds) < 2 or np.isnan(scores).any() or np.ptp(scores) == 0:
        return dict.fromkeys(CAUSES, np.nan)
    by_set = scores.mean(axis=1)
    by_seed = scores.mean(axis=0)
    residuals = scores - by_set[:, None] - by_seed + scores.mean()
    rest = np.square(residuals).sum() / ((sets - 1) * (seeds - 1))
    parts = np.clip([by_seed.var(ddof=1) - rest / sets, by_set.var(ddof=1) - rest / seeds, rest], 0, None)
    return dict(zip(CAUSES, map(float, parts / parts.sum()), strict=True))


@dataclass(frozen=True)
class SetRuns:
    """One method's runs against one negative set. Rows are NaN where it found no direction."""

    cosines: Floats  # seeds × class images
    coefficients: Floats  # seeds × the concept's images, then the negatives
    projections: Floats  # those images × class images: activation · unit gradient

    @property
    def scores(self) -> Floats:
        return np.where(np.isnan(self.cosines).any(axis=1), np.nan, np.mean(self.cosines > 0, axis=1))


def score_interval(
    by_set: Sequence[SetRuns], concept_count: int, seed: int, units: Sequence[Codes] = ()
) -> tuple[float, float]:
    """A 95% interval for the mean score that resamples seeds, negative sets, concept images and class images.

    As for alignment, a resampled image moves a CAV by its own term, without a refit. That adds noise to CAVs that
    already have their own, which draws every score towards a half, so the resamples are centred on the observed mean.
    `units` has the groups of the class's images, the concept's and the first negative set's.
    """
    scores = np.array([runs.scores for runs in by_set])
    if np.isnan(scores).all():
        return np.nan, np.nan
    rng = np.random.default_rng(seed)
    set_draws, seed_draws = (draw_counts(count, rng) for count in scores.shape)
    counts = by_set[0].cosines.shape[1], concept_count, len(by_set[0].projections) - concept_count
    class_units, concept_units, negative_units = units or [np.arange(count) for count in counts]
    class_draws = draw_groups(class_units, rng)
    class_draws /= class_draws.mean(axis=1, keepdims=True)
    sides = [(slice(concept_count), draw_groups(concept_units, rng) - 1)]
    if len(by_set) == 1:  # a lone set can only vary through its images
        sides.append((slice(concept_count, None), draw_groups(negative_units, rng) - 1))
    totals, weights = np.zeros((2, RESAMPLES))
    for index, run in np.argwhere(~np.isnan(scores)):
        runs = by_set[index]
        weight = set_draws[:, index] * seed_draws[:, run]
        cosines = runs.cosines[run]
        for side, extra_draws in sides:
            centred = runs.projections[side] - runs.projections[side].mean(axis=0)
            cosines = cosines + (extra_draws * runs.coefficients[run, side]) @ centred
        totals += weight * ((cosines > 0) * class_draws).mean(axis=1)
        weights += weight
    means = totals[weights > 0] / weights[weights > 0]
    low, high = (np.quantile(means, [0.025, 0.975]) - means.mean() + np.nanmean(scores)).clip(0, 1)
    return float(low), float(high)
