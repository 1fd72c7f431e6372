"""Random changes to a concept's photos, repeated."""

from collections.abc import Iterator, Sequence

import numpy as np

from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.base import Row
from robust_tcav.experiments.shared.original_run import OriginalRun, Outcomes

TRIAL_SUMMARY = ["trials", "original_score", "score_mean", "score_sd", "score_change", "cosine_mean", "cosine_min"]


def drawn(photos: Sequence[str], n: int, trials: int, seed: int, purpose: str) -> list[list[str]]:
    """n photos for each trial. Every method and layer gets the same ones, and a larger n extends a smaller."""
    return [shuffled(photos, seed, f"{purpose} {trial}")[:n] for trial in range(trials)]


def trial_summary(original: OriginalRun, outcomes: Outcomes) -> Iterator[tuple[str, Row]]:
    """By class, over the trials that have a direction."""
    found = np.isfinite(outcomes.cosines)
    for name, scores in outcomes.scores.items():
        before, scores, cosines = original.unchanged.scores[name][0], scores[found], outcomes.cosines[found]
        row = original.keys | {"class": name, "trials": len(scores), "original_score": before}
        if len(scores) > 1:
            row |= {"score_mean": scores.mean(), "score_sd": scores.std(ddof=1)}
            row |= {"score_change": np.sqrt(np.mean((scores - before) ** 2))}
            row |= {"cosine_mean": cosines.mean(), "cosine_min": cosines.min()}
        yield name, row
