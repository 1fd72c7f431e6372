from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.base import Rows, Sweep, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import OfImage, columns_of
from robust_tcav.experiments.shared.original_run import (
    OriginalPhotos,
    OriginalRun,
    Outcome,
    Outcomes,
    RunKeys,
    ScoredKeys,
)
from robust_tcav.experiments.shared.views import ViewPoint, roles_of, view_of_refit


class _LeftOut(ScoredKeys):
    role: str
    sha256: str


class RefitRow(_LeftOut, Outcome):
    pass


class FitRow(RunKeys, OfImage):
    margin: float
    fit: float  # the mean of its margins over the layers


class ViewRow(RunKeys, ViewPoint):
    """An image of the refit that turned most."""


class LeaveOneOut(Sweep):
    """Refit without each training image and its group in turn, and see how well each concept image fits the others."""

    tables: ClassVar = {
        "leave_one_out": columns_of(RefitRow),
        "leave_one_out_fit": columns_of(FitRow),
        "leave_one_out_view": columns_of(ViewRow),
    }

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        training = start.training
        if min(data.design.units(side).max() for side in (training.concept, training.negatives)) == 0:
            yield note(f"“{start.concept}” was skipped: it trains on a single image or group on one side. Add images.")
            return
        choices = [training.without(data.design.related(training.photos, [photo])) for photo in training.photos]
        runs = {}
        margins = {}
        for layer in data.layers:
            for original in start.originals(layer):
                outcomes = original.refit(choices)
                yield from _refit_rows(original, outcomes)
                most = int(np.argsort(outcomes.cosines)[0])
                for point in view_of_refit(original, outcomes, most, choices[most]):
                    yield "leave_one_out_view", ViewRow(**original.keys, **point)
                runs[layer, original.method] = original.keys
                margins[layer, original.method] = _out_of_fold_margins(original, outcomes)
        for run, keys in runs.items():
            fits = _mean_over_layers([margins[layer, keys["method"]] for layer in data.layers])
            for photo, margin, fit in zip(start.all.concept, margins[run], fits, strict=True):
                yield "leave_one_out_fit", FitRow(**keys, sha256=photo, margin=margin, fit=fit)


def _refit_rows(original: OriginalRun, outcomes: Outcomes) -> Rows:
    training = original.start.training
    for name in original.slopes:
        for refit, (photo, role) in enumerate(roles_of(training, training).items()):
            outcome = original.outcome(outcomes, name, refit)
            yield "leave_one_out", RefitRow(**original.keys_for(name), role=role, sha256=photo, **outcome)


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
