"""Testing a tuned model beside its original, and deciding whether to hand it back."""

from collections.abc import Mapping, Sequence

import pandas as pd

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.messages import ongoing
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.repairing import settings as measures
from robust_tcav.repairing.analysis import Assessment, editors_for
from robust_tcav.repairing.measures import Measures
from robust_tcav.repairing.release_tests import release_rows
from robust_tcav.repairing.rows import TrialRow, measure_row
from robust_tcav.repairing.verdict import objection, worsened_classes
from robust_tcav.steps.base import Rows, note
from robust_tcav.store.packs import Store
from robust_tcav.store.stored_model import StoredModel


def assessed(
    task: Assessment,
    original: StoredModel,
    repaired: LoadedModel,
    scratch: Store,
    detectors: Mapping[str, DetectorsAt],
    additions: Mapping[str, Addition],
    trials: Sequence[TrialRow],
    files: Sequence[str],
) -> Rows:
    """`repaired` is read from the saved file, and `scratch` takes its activations.

    `files` are those of the model and perhaps of its weights. The trials name them only if the model is better.
    """
    ongoing("repair: testing the repaired model")
    copy = StoredModel(repaired, scratch, original.photos)
    models = original, copy
    rows = list(release_rows(task.tests, original, copy, detectors, additions))
    on_classes = Measures(
        task.tests.testing, models, editors_for(task.concepts, detectors, additions, original), task.seed
    )
    accuracies = list(on_classes.accuracies(measures.ACCURACY, measures.MEAN_ACCURACY))
    rows += [*accuracies, *worsened_classes(accuracies, task.tests.thresholds)]
    rows += on_classes.groups()
    rows += on_classes.answers_kept(set(task.trained_labels))
    if task.test_set.photos:
        rows += Measures(task.test_set, models, [], task.seed).accuracies(measures.TEST_CLASS, measures.TEST_ACCURACY)
    if reason := objection(pd.DataFrame(rows), pd.DataFrame(trials)):
        rows.append(measure_row(measures.NOT_SAVED, reason=reason))
    yield from map(note, task.notes)
    yield from (("repair", row) for row in rows)
    yield from (("repair_photos", row) for row in on_classes.answers())
    saved = {} if reason else dict(zip(("saved_as", "weights_saved_as"), files, strict=False))
    yield from (("repair_trials", {**row, **(saved if row["is_chosen"] else {})}) for row in trials)
