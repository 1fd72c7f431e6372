from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.base import Rows, Sweep, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.shared.original_run import ORIGINAL, OUTCOME, SCORED, OriginalPhotos, OriginalRun, Outcomes
from robust_tcav.experiments.shared.views import VIEW, roles_of, view_rows


class LeaveOneOut(Sweep):
    """Refit without each training image and its group in turn, and see how well each concept image fits the others."""

    tables: ClassVar = {
        "leave_one_out": [*SCORED, "role", "file", "sha256", *OUTCOME],
        "leave_one_out_fit": [*ORIGINAL, "file", "sha256", "margin", "fit"],
        "leave_one_out_view": [*ORIGINAL, *VIEW],
    }

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        training = start.training
        if min(data.design.units(side).max() for side in (training.concept, training.negatives)) == 0:
            yield note(f"“{start.concept}” was skipped: it trains on a single image or group on one side. Add images.")
            return
        choices = [training.without(data.design.related(training.photos, [photo])) for photo in training.photos]
        labels = [{"role": role, "sha256": photo} for photo, role in roles_of(training, training).items()]
        margins = {}
        for layer in data.layers:
            for original in start.originals(layer):
                outcomes = original.refit(choices)
                yield from (("leave_one_out", row) for row in original.outcome_rows(outcomes, labels))
                most = int(np.argsort(outcomes.cosines)[0])
                yield from (("leave_one_out_view", row) for row in view_rows(original, outcomes, most, choices[most]))
                margins[layer, original.method] = original.keys, _out_of_fold_margins(original, outcomes)
        for (_, method), (keys, run_margins) in margins.items():
            fits = _mean_over_layers([margins[layer, method][1] for layer in data.layers])
            for photo, margin, fit in zip(start.all.concept, run_margins, fits, strict=True):
                yield "leave_one_out_fit", keys | {"sha256": photo, "margin": margin, "fit": fit}


def _out_of_fold_margins(original: OriginalRun, outcomes: Outcomes) -> Floats:
    """Each concept image's margin under a CAV that did not see it, in units of all the images' typical margin."""
    start = original.start
    margins = original.unchanged.margins[0].copy()
    rows = original.refits.rows(start.training.photos)
    margins[rows] = outcomes.margins[np.arange(len(rows)), rows]
    of_concept, others = (margins[original.refits.rows(side)] for side in (start.all.concept, start.all.negatives))
    typical = np.sqrt((np.mean(of_concept**2) + np.mean(others**2)) / 2)
    return of_concept / typical if typical > 0 else np.full(len(of_concept), np.nan)


def _mean_over_layers(margins: Sequence[Floats]) -> Floats:
    usable = [values for values in margins if np.isfinite(values).all()]
    mean: Floats = np.mean(usable or margins, axis=0)
    return mean
