import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.settings import Counts
from robust_tcav.experiments.base import Rows, Sweep, Trials, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.original_run import ORIGINAL, OUTCOME, SCORED, OriginalPhotos
from robust_tcav.experiments.shared.trials import TRIAL_SUMMARY, drawn, most_to_draw, trial_rows
from robust_tcav.experiments.shared.views import VIEW


class Remove(Sweep):
    """Refit without n of the concept's training images, drawn at random in whole groups."""

    tables: ClassVar = {
        "remove": [*SCORED, "n", "trial", *OUTCOME],
        "remove_summary": [*SCORED, "n", "training_photos", *TRIAL_SUMMARY, "score_error", "removed"],
        "remove_spread": ["model", "concept", "layer", "spread", "negative_spread", "relative_spread"],
        "remove_view": [*ORIGINAL, "n", *VIEW],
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
        removed = {
            n: len(photos) - float(np.mean([len(sides.concept) for sides in trials])) for n, trials in choices.items()
        }
        for layer in data.layers:
            originals = start.originals(layer)
            of_concept, others = map(originals[0].refits.spread, (start.all.concept, start.all.negatives))
            spread = {
                "spread": of_concept,
                "negative_spread": others,
                "relative_spread": of_concept / others if others else np.nan,
            }
            yield "remove_spread", {"concept": start.concept, "layer": layer} | spread
            for original in originals:
                for table, row in trial_rows("remove", original, choices):
                    error = score_error(row.get("score_change", np.nan), removed[row["n"]], len(photos))
                    yield (
                        table,
                        row | {"training_photos": len(photos), "removed": removed[row["n"]], "score_error": error},
                    )


def score_error(change: float, removed: float, photos: int) -> float:
    """The score's standard error from having only these images, by the delete-d jackknife. `change` is an RMS.

    A mean of k out of m images strays from the mean of all m with a variance of σ²(1/k − 1/m), and the mean of all m
    strays from the truth with σ²/m.
    """
    return change * math.sqrt((photos - removed) / removed)
