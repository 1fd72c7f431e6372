"""The original and the repaired model side by side, on photos that the repair never saw."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from robust_tcav.backends.outputs import is_predicted, target_values
from robust_tcav.backends.predictions import predictions
from robust_tcav.core.blocks import Floats
from robust_tcav.core.messages import listed
from robust_tcav.images.design import Codes
from robust_tcav.reliance.columns import PAIR
from robust_tcav.reliance.edits import Editor, Pair
from robust_tcav.reliance.pixel_test import outcomes_of, pairs_by_test
from robust_tcav.reliance.presence import FEW_HITS
from robust_tcav.repairing.before_after import Resampler, Sample
from robust_tcav.repairing.reliance_change import RelianceQuestion
from robust_tcav.repairing.rows import AnswerRow, MeasureRow, measure_row
from robust_tcav.repairing.settings import (
    ACCURACY,
    GROUP,
    MEAN_ACCURACY,
    MEAN_GROUP,
    SAME_ANSWER,
    WORST_GROUP,
)
from robust_tcav.repairing.split import LabelledImages
from robust_tcav.repairing.subspaces import RemovedConcept
from robust_tcav.steps.base import Rows, note
from robust_tcav.store.stored_model import StoredModel

FEWEST_IN_GROUP = 5  # photos: a smaller group is listed, but cannot be the worst


class Assessment(BaseModel):
    testing: LabelledImages
    concepts: list[RemovedConcept]
    questions: list[RelianceQuestion]
    notes: list[str]
    seed: int


class Measures:
    def __init__(
        self, task: Assessment, original: StoredModel, repaired: StoredModel, editors: Sequence[Editor]
    ) -> None:
        self._task = task
        self._part = task.testing
        self._head = repaired.model.info.head
        self._editors = editors
        self._models = original, repaired
        original.fill(photos := self._part.labelled, task.concepts[0].sought.layers, with_logits=True)
        self._edits = {editor.concept.name: editor.edits(photos) for editor in editors}
        self._pairs = {
            editor.concept.name: pairs_by_test(editor, self._edits[editor.concept.name], photos)
            | {PAIR: {pair[0]: pair for pair in concept.pairs}}
            for editor, concept in zip(editors, task.concepts, strict=True)
        }
        self._sources = {photo: photo for photo in (*photos, *self._part.others)}  # by image: what it is a copy of
        for name, edits in self._edits.items():
            self._sources |= {copy: photo for photo, copy in (edits.stamped | edits.covered).items()}
            for photo, pair in chain(*(pairs.items() for pairs in self._pairs[name].values())):
                self._sources |= {copy: photo for copy in pair if copy not in self._sources}
        self._numbers = {photo: number for number, photo in enumerate(self._sources)}
        self._units = self._part.design.units(self._sources.values())
        self._resampler = Resampler(int(self._units.max()) + 1, task.seed)

    def rows(self) -> Rows:
        yield from map(note, self._task.notes)
        rows = chain(self._accuracies(), self._groups(), self._tests())
        yield from (("repair", row) for row in rows)
        yield from (("repair_photos", row) for row in self._answers())
        for editor in self._editors:
            edits = self._edits[editor.concept.name]
            name = editor.concept.name
            if not editor.concept.photos.twins:
                yield note(
                    f"“{name}” has no stamp or pairs. Much of a strong cue can then survive the repair, unseen by "
                    "these tests. Give a stamp or pairs if you can."
                )
            if not editor.is_found:
                yield note(
                    f"No layer finds “{name}” in held-out photos of it, so the repair cannot tell which photos show it."
                )
            elif editor.hit_rate < FEW_HITS:
                yield note(
                    f"“{name}” is found in only {editor.hit_rate:.0%} of its own photos, so the repair's groups "
                    "“without” it may still show it. Use negatives that lack it, or a stamp."
                )
            sizes = {
                (key, side): len(group)
                for key, class_images in self._part.photos.items()
                for side, group in edits.groups(class_images).items()
            }
            if editor.is_found and (
                few := [f"“{key}” {side} it" for (key, side), size in sizes.items() if size < FEWEST_IN_GROUP]
            ):
                yield note(
                    f"For “{name}”, the repair's worst group leaves out {listed(few)}: there are under "
                    f"{FEWEST_IN_GROUP} such test photos. Add some."
                )

    def _accuracies(self) -> Iterator[MeasureRow]:
        samples = {name: self._is_right(name, photos) for name, photos in self._part.photos.items()}
        for name, sample in samples.items():
            yield measure_row(ACCURACY, self._resampler.share(sample), name)
        yield measure_row(MEAN_ACCURACY, self._resampler.share(*samples.values()))
        if others := self._part.others:
            answers = self._answers_to(others)
            is_same = (answers == answers[0]).all(axis=2)
            row = self._resampler.share((is_same, self._units_of(others)))
            row["before_low"] = 1
            yield measure_row(SAME_ANSWER, row)

    def _groups(self) -> Iterator[MeasureRow]:
        large = []
        for concept, edits in self._edits.items():
            for name, photos in self._part.photos.items() if edits.shows or edits.stamped else ():
                for side, group in filter(lambda entry: entry[1], edits.groups(photos).items()):
                    sample = self._is_right(name, group)
                    if len(group) >= FEWEST_IN_GROUP:
                        large.append(sample)
                    yield measure_row(GROUP, self._resampler.share(sample), name, concept, shows=side)
        if large:
            yield measure_row(WORST_GROUP, self._resampler.least_share(*large))
            yield measure_row(MEAN_GROUP, self._resampler.share(*large))

    def _tests(self) -> Iterator[MeasureRow]:
        for concept, by_test in self._pairs.items():
            for test, pairs in by_test.items():
                if pairs:
                    yield from self._test(test, concept, list(pairs.values()))

    def _test(self, test: str, concept: str, pairs: list[Pair]) -> Iterator[MeasureRow]:
        """How many answers the concept changes, and how far it moves the class that it raised most."""
        shown, plain = (list(side) for side in zip(*pairs, strict=True))
        changed = (self._answers_to(shown) != self._answers_to(plain)).any(axis=2)
        units = self._units_of(shown)
        yield measure_row(f"{test} answers", self._resampler.share((changed, units)), concept=concept)
        effects = {
            name: np.stack(
                [outcomes_of(pairs, model, self._part.labels[name]).differences()[0] for model in self._models]
            )
            for name in self._part.photos
        }
        name = max(effects, key=lambda candidate: effects[candidate][0].mean())
        yield measure_row(f"{test} log-odds", self._resampler.mean((effects[name], units)), name, concept)

    def _answers(self) -> Iterator[AnswerRow]:
        versions: list[tuple[str, str | None, dict[str, str]]] = []  # each with its copies, by image
        versions.append(("none", None, {photo: photo for photo in self._numbers}))
        for removed, edits in self._edits.items():
            versions += [("stamped", removed, edits.stamped), ("covered", removed, edits.covered)]
        for name, photos in self._part.photos.items():
            for edit, concept, copies in versions:
                copy_of = {photo: copies[photo] for photo in photos if photo in copies}
                logits = self._logits_of([*copy_of.values()])
                log_odds = self._log_odds(name, [*copy_of.values()])
                labels = [predictions(model_logits, self._part.labels[name], self._head) for model_logits in logits]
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
        """2 × photos × classes."""
        return np.stack([model.logits(photos) for model in self._models])

    def _units_of(self, photos: list[str]) -> Codes:
        return self._units[[self._numbers[photo] for photo in photos]]

    def _answers_to(self, photos: list[str]) -> NDArray[Any]:
        logits = self._logits_of(photos)
        return logits > 0 if self._head == "sigmoids" else logits.argmax(axis=2, keepdims=True)

    def _log_odds(self, name: str, photos: list[str]) -> Floats:
        return target_values(self._logits_of(photos), self._part.labels[name], "log_odds", self._head)

    def _is_right(self, name: str, photos: list[str]) -> Sample:
        """A shortcut may turn on another class's independent sigmoid, and leave the photo's own on too."""
        logits = self._logits_of(photos)
        labels = self._part.labels
        is_right = is_predicted(logits, labels[name], self._head)
        for other in (other for other in labels if labels[other] != labels[name] and self._head == "sigmoids"):
            is_of_both = np.isin([self._sources[photo] for photo in photos], self._part.photos[other])
            is_right &= is_of_both | ~is_predicted(logits, labels[other], self._head)
        return is_right, self._units_of(photos)
