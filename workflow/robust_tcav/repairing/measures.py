"""The accuracy of the original and of the repaired model, on images that the repair never saw."""

from collections.abc import Iterator, Sequence

import numpy as np

from robust_tcav.backends.outputs import is_predicted, target_values
from robust_tcav.backends.predictions import predictions
from robust_tcav.core.blocks import Floats
from robust_tcav.core.messages import listed
from robust_tcav.images.design import FEWEST_SCORED, Codes
from robust_tcav.reliance.edits import Editor, Edits
from robust_tcav.repairing.before_after import Resampler, Sample
from robust_tcav.repairing.rows import AnswerRow, MeasureRow, measure_row
from robust_tcav.repairing.settings import GROUP, MEAN_GROUP, SAME_ANSWER, WORST_GROUP
from robust_tcav.repairing.split import LabelledImages
from robust_tcav.store.stored_model import StoredModel

MOST_MISFILED = 0.25  # of a group: where the detector's mistakes may fill more, the group is unknown


class Measures:
    """The original's detectors sort the images into groups: each class with and without each concept."""

    def __init__(
        self, part: LabelledImages, models: tuple[StoredModel, StoredModel], editors: Sequence[Editor], seed: int
    ) -> None:
        self._part = part
        self._head = models[1].model.info.head
        self._models = models
        self._edits = {editor.concept.name: editor.edits(part.labelled) for editor in editors}
        self._editors = editors
        self._sources = {photo: photo for photo in part.labelled}  # by image: what it is a copy of
        for edits in self._edits.values():
            self._sources |= {copy: photo for photo, copy in (edits.stamped | edits.covered).items()}
        self._units = dict(zip(self._sources, part.design.units(self._sources.values()), strict=True))
        self._resampler = Resampler(int(max(self._units.values())) + 1, seed)

    def accuracies(self, of_class: str, of_all: str) -> Iterator[MeasureRow]:
        """Under these two names of measures."""
        samples = {name: self._is_right(name, photos) for name, photos in self._part.photos.items()}
        for name, sample in samples.items():
            yield measure_row(of_class, self._resampler.share(sample), name)
        yield measure_row(of_all, self._resampler.share(*samples.values()))

    def answers_kept(self, trained: set[int]) -> Iterator[MeasureRow]:
        """Of the independent sigmoids that had no training images, the one that changed most."""
        photos = self._part.labelled
        answers = np.delete(self._logits_of(photos), sorted(trained), axis=2) > 0
        if answers.size:
            is_same = answers == answers[0]
            row = self._resampler.share((is_same[..., is_same[1].mean(axis=0).argmin()], self._units_of(photos)))
            row["before_low"] = 1
            yield measure_row(SAME_ANSWER, row)

    def groups(self) -> Iterator[MeasureRow]:
        samples = []
        unknown = []
        for editor in self._editors:
            concept = editor.concept.name
            edits = self._edits[concept]
            for name, photos in self._part.photos.items():
                for side, group in edits.groups(photos).items():
                    if len(group) < FEWEST_SCORED or _misfiled(editor, edits, photos, side) > MOST_MISFILED * len(
                        group
                    ):
                        unknown.append(f"“{name}” {side} “{concept}”")
                        yield measure_row(GROUP, None, name, concept, side)
                    else:
                        samples.append(self._is_right(name, group))
                        yield measure_row(GROUP, self._resampler.share(samples[-1]), name, concept, side)
        if unknown:
            yield measure_row(WORST_GROUP, reason=f"too few images surely show {listed(unknown, 2, 'or')}")
        else:
            yield measure_row(WORST_GROUP, self._resampler.least_share(*samples))
            yield measure_row(MEAN_GROUP, self._resampler.share(*samples))

    def answers(self) -> Iterator[AnswerRow]:
        versions: list[tuple[str, str | None, dict[str, str]]] = []  # each with its copies, by image
        versions.append(("none", None, {photo: photo for photo in self._part.labelled}))
        for removed, edits in self._edits.items():
            versions += [("stamped", removed, edits.stamped), ("covered", removed, edits.covered)]
        for name, photos in self._part.photos.items():
            label = self._part.labels[name]
            for edit, concept, copies in versions:
                copy_of = {photo: copies[photo] for photo in photos if photo in copies}
                logits = self._logits_of([*copy_of.values()])
                log_odds = target_values(logits, label, "log_odds", self._head)
                labels = [predictions(model_logits, label, self._head) for model_logits in logits]
                for place, photo in enumerate(copy_of):
                    yield {
                        "class": name,
                        "sha256": photo,
                        "edit": edit,
                        "concept": concept,
                        "label_before": labels[0][place],
                        "label_after": labels[1][place],
                        "log_odds_before": log_odds[0, place],
                        "log_odds_after": log_odds[1, place],
                    }

    def _logits_of(self, photos: list[str]) -> Floats:
        """2 × images × classes."""
        return np.stack([model.logits(photos) for model in self._models])

    def _units_of(self, photos: list[str]) -> Codes:
        return np.array([self._units[photo] for photo in photos], np.intp)

    def _is_right(self, name: str, photos: list[str]) -> Sample:
        """A shortcut may turn on another class's independent sigmoid, and leave the image's own on too."""
        logits = self._logits_of(photos)
        labels = self._part.labels
        is_right = is_predicted(logits, labels[name], self._head)
        for other in (other for other in labels if labels[other] != labels[name] and self._head == "sigmoids"):
            is_of_both = np.isin([self._sources[photo] for photo in photos], self._part.photos.get(other, []))
            is_right &= is_of_both | ~is_predicted(logits, labels[other], self._head)
        return is_right, self._units_of(photos)


def _misfiled(editor: Editor, edits: Edits, photos: list[str], side: str) -> float:
    """How many of a class's images the detector may have put on this side by mistake."""
    misses, false_alarms = editor.mistakes
    showing = len(edits.shows.intersection(photos))
    if side == "with":
        return min(showing, false_alarms * len(photos))
    return min(len(photos) - showing, misses * len(photos))
