"""Random changes to a concept's images, repeated."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from robust_tcav.experiments.base import Rows
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.original_run import OriginalRun
from robust_tcav.experiments.shared.refits import Sides
from robust_tcav.experiments.shared.views import view_rows
from robust_tcav.images.design import first_groups

TRIAL_SUMMARY = ["trials", "original_score", "score_mean", "score_sd", "score_change", "cosine_mean", "cosine_min"]


def drawn(photos: Sequence[str], n: int, trials: int, data: ConceptData, purpose: str) -> list[list[str]]:
    """At least n images for each trial, in whole groups.

    Every method and layer gets the same ones, and a larger n extends a smaller.
    """
    return [first_groups(data.design.shuffled(photos, data.seed, f"{purpose} {trial}"), n) for trial in range(trials)]


def most_to_draw(photos: Sequence[str], data: ConceptData) -> int:
    """The largest n that always leaves a group."""
    return len(photos) - max(Counter(map(data.design.group_of, photos)).values(), default=0)


def trial_rows(table: str, original: OriginalRun, choices: dict[int, list[Sides]]) -> Rows:
    """`choices` has each n's trials. The rows are those of `table`, of its summary and of its view."""
    for n, trials in choices.items():
        outcomes = original.refit(trials)
        labels = [{"n": n, "trial": trial} for trial in range(len(trials))]
        yield from ((table, row) for row in original.outcome_rows(outcomes, labels))
        found = np.isfinite(outcomes.cosines)  # the trials that have a direction
        for name, scores in outcomes.scores.items():
            before = original.unchanged.scores[name][0]
            scores = scores[found]
            cosines = outcomes.cosines[found]
            row = original.keys | {"class": name, "n": n, "trials": len(scores), "original_score": before}
            if len(scores) > 1:
                row |= {"score_mean": scores.mean(), "score_sd": scores.std(ddof=1)}
                row |= {"score_change": np.sqrt(np.mean((scores - before) ** 2))}
                row |= {"cosine_mean": cosines.mean(), "cosine_min": cosines.min()}
            yield f"{table}_summary", row
        if n == max(choices):
            rows = view_rows(original, outcomes, outcomes.typical(), trials[outcomes.typical()])
            yield from ((f"{table}_view", row | {"n": n}) for row in rows)
