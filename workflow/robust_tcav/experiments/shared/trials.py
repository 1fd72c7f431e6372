"""Random changes to a concept's images, repeated."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.original_run import OriginalRun, Outcomes, RunKeys
from robust_tcav.experiments.shared.refits import Sides
from robust_tcav.experiments.shared.views import ViewPoint, view_of_refit
from robust_tcav.images.design import first_groups


class TrialSummary(TypedDict):
    """Over the trials that have a direction. With fewer than two, the statistics are NaN."""

    trials: int
    original_score: float
    score_mean: float
    score_sd: float
    score_change: float  # the root mean square
    cosine_mean: float
    cosine_min: float


class _ViewKeys(RunKeys):
    n: int


class TrialViewRow(_ViewKeys, ViewPoint):
    """An image of the trial with the middle cosine."""


def drawn(photos: Sequence[str], n: int, trials: int, data: ConceptData, purpose: str) -> list[list[str]]:
    """At least n images for each trial, in whole groups.

    Every method and layer gets the same ones, and a larger n extends a smaller.
    """
    return [first_groups(data.design.shuffled(photos, data.seed, f"{purpose} {trial}"), n) for trial in range(trials)]


def most_to_draw(photos: Sequence[str], data: ConceptData) -> int:
    """The largest n that always leaves a group."""
    return len(photos) - max(Counter(map(data.design.group_of, photos)).values(), default=0)


def trial_summary(original: OriginalRun, outcomes: Outcomes, name: str) -> TrialSummary:
    has_direction = np.isfinite(outcomes.cosines)
    count = int(has_direction.sum())
    scores = outcomes.scores[name][has_direction]
    cosines = outcomes.cosines[has_direction]
    if count < 2:
        scores = cosines = np.full(2, np.nan)
    before = original.unchanged.scores[name][0]
    return TrialSummary(
        trials=count,
        original_score=before,
        score_mean=scores.mean(),
        score_sd=scores.std(ddof=1),
        score_change=np.sqrt(np.mean((scores - before) ** 2)),
        cosine_mean=cosines.mean(),
        cosine_min=cosines.min(),
    )


def trial_view(original: OriginalRun, outcomes: Outcomes, n: int, trials: list[Sides]) -> Iterator[TrialViewRow]:
    typical = outcomes.typical()
    for point in view_of_refit(original, outcomes, typical, trials[typical]):
        yield {**original.keys, "n": n, **point}
