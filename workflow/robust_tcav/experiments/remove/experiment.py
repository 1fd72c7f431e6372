from typing import ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.core.blocks import Floats
from robust_tcav.core.messages import counted, listed
from robust_tcav.core.settings import Counts
from robust_tcav.experiments.base import Rows, Sweep, Trials, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.original_run import ORIGINAL, OUTCOME, SCORED, OriginalPhotos
from robust_tcav.experiments.shared.trials import TRIAL_SUMMARY, drawn, trial_summary
from robust_tcav.experiments.shared.views import VIEW, view_rows


class Remove(Sweep):
    """Refit without n of the concept's training photos, drawn at random."""

    tables: ClassVar = {
        "remove": [*SCORED, "n", "trial", *OUTCOME],
        "remove_summary": [*SCORED, "n", "training_photos", *TRIAL_SUMMARY, "score_error"],
        "remove_spread": ["model", "concept", "layer", "spread", "negative_spread", "relative_spread"],
        "remove_view": [*ORIGINAL, "n", *VIEW],
    }

    n: Counts = Field(default_factory=lambda: [10, 20, 30])
    trials: Trials = 50

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        photos = start.training.concept
        if too_many := [str(n) for n in sorted(self.n) if n >= len(photos)]:
            yield note(
                f"Skipped n = {listed(too_many)} for “{start.concept}”, which trains on "
                f"{counted(len(photos), 'photo')} of its {len(start.all.concept)} and must keep one. Lower n, or add "
                "photos."
            )
        choices = {
            n: [start.training.without(gone) for gone in drawn(photos, n, self.trials, data.seed, "remove")]
            for n in sorted(self.n)
            if n < len(photos)
        }
        for layer in data.layers:
            originals = start.originals(layer)
            own, others = map(originals[0].refits.spread, (start.all.concept, start.all.negatives))
            spread = {"spread": own, "negative_spread": others, "relative_spread": own / others if others else np.nan}
            yield "remove_spread", {"concept": start.concept, "layer": layer} | spread
            for original in originals:
                for n, trials in choices.items():
                    outcomes = original.refit(trials)
                    labels = [{"n": n, "trial": trial} for trial in range(self.trials)]
                    yield from (("remove", row) for row in original.outcome_rows(outcomes, labels))
                    for name, row in trial_summary(original, outcomes):
                        error = score_error(outcomes.scores[name] - row["original_score"], n, len(photos))
                        yield "remove_summary", row | {"n": n, "training_photos": len(photos), "score_error": error}
                    if n == max(choices):
                        rows = view_rows(original, outcomes, outcomes.typical(), trials[outcomes.typical()])
                        yield from (("remove_view", row | {"n": n}) for row in rows)


def score_error(changes: Floats, removed: int, photos: int) -> float:
    """The score's standard error from having only these photos, by the delete-d jackknife.

    A mean of k out of m photos strays from the mean of all m with a variance of σ²(1/k − 1/m), and the mean of all m
    strays from the truth with σ²/m.
    """
    changes = changes[np.isfinite(changes)]
    return float(np.sqrt(np.mean(changes**2) * (photos - removed) / removed)) if len(changes) else np.nan
