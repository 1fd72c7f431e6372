"""Tuning the later layers to do without the concepts.

In each step, every image takes the concepts' directions from another image, drawn at random. Those directions then say
nothing about the label, and the later layers learn to ignore them. Some of a cue always lies outside them. So the
images that go against the cue are also drawn more often, until it does not pay to learn that rest.

With `method: erase`, the directions are projected out instead, in tuning and in the saved model.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.rebuilding import first_tuner, save_repaired
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.messages import StudyError, ongoing
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.edits import Editor
from robust_tcav.repairing.examples import chances_of, examples_of, images_lacking, require_every_output
from robust_tcav.repairing.held_out import HeldOutTest, Score, Version, sides_of
from robust_tcav.repairing.losses import cross_entropy_gradient
from robust_tcav.repairing.rows import TrialRow
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.repairing.split import LabelledImages
from robust_tcav.repairing.subspaces import RemovedConcept, projection_at
from robust_tcav.store.stored_model import StoredModel

ROUND = 20  # steps for each label, between two looks at the held-out images
WARM_UP = 0.15  # of a round, in which the rate rises; it then falls to 0
RATE, GROWTH, MOST_RATE = 0.006, 3, 0.2
SLOW = 0.75  # of the effect: a round that leaves more is followed by one at a higher rate
SMALL_EFFECT = 0.1  # of the gap
WORSE = 0.02  # a round that raises the held-out score by so much ends the tuning


class TuningTask(BaseModel):
    settings: RepairSettings
    layers: list[str]
    class_names: list[str] | None
    tuning: LabelledImages
    choosing: LabelledImages
    concepts: list[RemovedConcept]
    seed: int


class Tuning:
    def __init__(
        self, task: TuningTask, of: StoredModel, detectors: Mapping[str, DetectorsAt], editors: Sequence[Editor]
    ) -> None:
        self._task = task
        self._settings = task.settings
        self._of = of
        self._erases = task.settings.method == "erase"
        self._layer, self._tuner = first_tuner(of.model, task.layers, self._erases)
        self._originals = self._tuner.weights()
        ongoing("repair: editing the training images")
        self._examples = examples_of(task.tuning, of, editors, task.seed)
        require_every_output(self._examples, task.class_names)
        self._photos = list(self._examples.labels)
        self._chances = chances_of(self._examples, [concept.sought for concept in task.concepts], detectors, of)
        pairs = [
            (concept.sought, [*concept.pairs, *self._examples.pairs[concept.sought.name]]) for concept in task.concepts
        ]
        self._projection = projection_at(self._layer, pairs, of.store, task.settings.rank)
        held_out = examples_of(task.choosing, of, editors, task.seed)
        sides = []
        for concept in task.concepts:
            lacking = images_lacking(concept.sought, detectors[concept.sought.name], of)
            sides += sides_of(concept, held_out, self._examples, lacking)
        self._test = HeldOutTest(held_out, sides, of.model.info.head)

    def run(self) -> list[TrialRow]:
        """A row for the original, and one for each round. The tuner is left with the best round's weights."""
        settings = self._settings
        rate = settings.learning_rate or RATE
        rows = [self._row(0, 0, self._test.score(partial(self._logits_of, erases=False)))]
        least, best, chosen = np.inf, self._originals, 0
        length = ROUND * len(self._task.tuning.labels)
        for start in range(0, settings.max_steps, length):
            steps = range(start, min(start + length, settings.max_steps))
            self._tune(steps, rate)
            score = self._test.score(partial(self._logits_of, erases=self._erases))
            rows.append(self._row(rate, steps.stop, score))
            if score.total < least:
                least, best, chosen = score.total, self._tuner.weights(), len(rows) - 1
            is_worse = math.isnan(score.total) or score.total >= least + WORSE
            if score.effect <= SMALL_EFFECT or is_worse:
                break
            if not settings.learning_rate and score.effect > SLOW * rows[-2]["effect"]:
                rate = min(GROWTH * rate, MOST_RATE)
        if not chosen:
            raise StudyError("tuning gave NaN or infinite values. Give a lower learning_rate.")
        self._tuner.start(best, [0] * len(best))
        rows[chosen]["is_chosen"] = True
        return rows

    def save(self, file: Path) -> LoadedModel:
        model = self._of.model
        record = model.record(self._task.class_names, self._layer)
        return save_repaired(model, self._layer, self._tuner, self._projection if self._erases else None, record, file)

    def _tune(self, steps: range, rate: float) -> None:
        """A weight's rate goes by its size, so that one setting suits models of any scale."""
        squares = np.array([np.square(original, dtype=np.float64).mean() for original in self._originals])
        usual = np.average(squares, weights=[original.size for original in self._originals])
        self._tuner.start(self._tuner.weights(), (rate * np.sqrt(np.maximum(squares, usual))).tolist())
        size = self._settings.batch_size
        for done, step in enumerate(steps):
            ongoing(f"repair: step {step + 1} of tuning")
            rng = np.random.default_rng([self._task.seed, step])
            photos = [self._photos[number] for number in rng.choice(len(self._photos), size, p=self._chances)]
            donors = [self._photos[number] for number in rng.integers(len(self._photos), size=size)]
            targets = np.stack([self._examples.targets[photo] for photo in photos])
            gradient = partial(cross_entropy_gradient, targets=targets, head=self._of.model.info.head)
            pace = min((done + 1) / (WARM_UP * len(steps)), (len(steps) - done) / ((1 - WARM_UP) * len(steps)), 1)
            try:
                self._tuner.step(self._activations(photos, donors, self._erases), self._inputs(photos), gradient, pace)
            except MemoryError:
                raise StudyError("memory ran out in tuning. Lower repair.batch_size.") from None

    def _logits_of(self, versions: list[Version], erases: bool) -> Floats:
        size = self._settings.batch_size
        parts = []
        for start in range(0, len(versions), size):
            photos, donors = map(list, zip(*versions[start : start + size], strict=True))
            parts.append(self._tuner.logits(self._activations(photos, donors, erases), self._inputs(photos)))
        return np.concatenate(parts).astype(np.float64)

    def _activations(self, photos: list[str], donors: list[str], erases: bool) -> Values:
        activations = self._of.activations(self._layer, photos)
        if erases:
            return self._projection.applied(activations)
        return self._projection.swapped(activations, self._of.activations(self._layer, donors))

    def _inputs(self, photos: list[str]) -> Values:
        """The images themselves are decoded only where a skip connection bypasses the layer."""
        if self._is_bypassed:
            return self._decoded(photos)
        return np.zeros((len(photos), *self._of.model.info.input_shape), np.float32)

    def _decoded(self, photos: list[str]) -> Values:
        return self._of.model.preprocess(np.stack([self._of.pixels(photo) for photo in photos]))

    @cached_property
    def _is_bypassed(self) -> bool:
        photos = self._photos[:2]
        activations = self._of.activations(self._layer, photos)
        inputs = self._decoded(photos)
        seen, unseen = (self._tuner.logits(activations, images) for images in (inputs, 0 * inputs))
        return not np.array_equal(seen, unseen, equal_nan=True)

    def _row(self, rate: float, steps: int, score: Score) -> TrialRow:
        return {
            "repair_method": self._settings.method,
            "layer": self._layer,
            "rank": self._projection.rank,
            "learning_rate": rate,
            "steps": steps,
            "error": score.error,
            "effect": score.effect,
            "is_chosen": False,
        }
