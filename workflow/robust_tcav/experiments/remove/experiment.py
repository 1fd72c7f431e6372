import math
from typing import ClassVar, TypedDict

import numpy as np
from pydantic import Field

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.settings import Counts
from robust_tcav.experiments.base import Rows, Sweep, Trials, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import columns_of
from robust_tcav.experiments.shared.original_run import OriginalPhotos, OriginalRun, Outcome, ScoredKeys
from robust_tcav.experiments.shared.refits import Sides
from robust_tcav.experiments.shared.trials import (
    TrialSummary,
    TrialViewRow,
    drawn,
    most_to_draw,
    trial_summary,
    trial_view,
)


class _Trial(ScoredKeys):
    n: int
    trial: int


class TrialRow(_Trial, Outcome):
    pass


class _Amount(ScoredKeys):
    n: int
    training_photos: int


class SummaryRow(_Amount, TrialSummary):
    score_error: float
    removed: float  # on average; whole groups can make it more than n


class SpreadRow(TypedDict):
    concept: str
    layer: str
    spread: float
    negative_spread: float
    relative_spread: float


class Remove(Sweep):
    """Refit without n of the concept's training images, drawn at random in whole groups."""

    tables: ClassVar = {
        "remove": columns_of(TrialRow),
        "remove_summary": columns_of(SummaryRow),
        "remove_spread": columns_of(SpreadRow),
        "remove_view": columns_of(TrialViewRow),
    }

    n: Counts = Field(default_factory=lambda: [10, 20, 30])
    trials: Trials = 50

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        photos = start.training.concept
        most = most_to_draw(photos, data)
        if too_many := [str(n) for n in sorted(self.n) if n > most]:
            yield note(
                f"Skipped n = {listed(too_many)} for “{start.concept}”, which trains on "
                f"{counted(len(photos), 'image')} of its {len(start.all.concept)} and must keep one"
                f"{' group' if data.design.groups else ''}. Lower n, or add images."
            )
        choices = {
            n: [start.training.without(gone) for gone in drawn(photos, n, self.trials, data, "remove")]
            for n in sorted(self.n)
            if n <= most
        }
        for layer in data.layers:
            originals = start.originals(layer)
            yield "remove_spread", _spread_row(originals[0])
            for original in originals:
                yield from _rows(original, choices)


def _spread_row(original: OriginalRun) -> SpreadRow:
    of_concept = original.refits.spread(original.start.all.concept)
    of_negatives = original.refits.spread(original.start.all.negatives)
    return SpreadRow(
        concept=original.start.concept,
        layer=original.layer,
        spread=of_concept,
        negative_spread=of_negatives,
        relative_spread=of_concept / of_negatives if of_negatives else np.nan,
    )


def _rows(original: OriginalRun, choices: dict[int, list[Sides]]) -> Rows:
    """`choices` has each n's trials."""
    count = len(original.start.training.concept)
    for n, trials in choices.items():
        outcomes = original.refit(trials)
        removed = count - float(np.mean([len(sides.concept) for sides in trials]))
        for name in original.slopes:
            keys = original.keys_for(name)
            for trial in range(len(trials)):
                yield "remove", TrialRow(**keys, n=n, trial=trial, **original.outcome(outcomes, name, trial))
            summary = trial_summary(original, outcomes, name)
            error = score_error(summary["score_change"], removed, count)
            row = SummaryRow(**keys, n=n, training_photos=count, **summary, score_error=error, removed=removed)
            yield "remove_summary", row
        if n == max(choices):
            for point in trial_view(original, outcomes, n, trials):
                yield "remove_view", point


def score_error(change: float, removed: float, photos: int) -> float:
    """The score's standard error from having only these images, by the delete-d jackknife. `change` is an RMS.

    A mean of k out of m images strays from the mean of all m with a variance of σ²(1/k − 1/m), and the mean of all m
    strays from the truth with σ²/m.
    """
    return change * math.sqrt((photos - removed) / removed)
