"""Tuning the later layers, and choosing the layer, the rank, the learning rate and when to stop on held-out photos."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.rebuilding import save_repaired, tuners_for
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.messages import StudyError, listed, ongoing
from robust_tcav.core.shuffling import shuffled
from robust_tcav.reliance.edits import Editor, Edits, Pair
from robust_tcav.repairing.losses import (
    constrained_gradient,
    cross_entropy_gradient,
    own_log_odds,
    probabilities,
    squared_errors,
)
from robust_tcav.repairing.rows import TrialRow
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.repairing.split import LabelledImages
from robust_tcav.repairing.subspaces import RemovedConcept, projection_at
from robust_tcav.store.stored_model import StoredModel

ROUND = 10  # steps between two looks at the held-out photos
RANK, RATE, FACTOR = 16, 0.0015, 4  # where the search starts, and its stride
MOST_EDITED = 160  # training photos, for each concept's subspace
FULL_GROUP = 10  # held-out photos: a smaller group counts for less
SWAY = 0.02  # the error that one unit of log-odds counts for, between a held-out photo and its copy
GAIN = 0.001  # the least fall of the held-out error that justifies a change
MISSES = 2  # rounds in a row without a gain, after which tuning stops


class Tuning(BaseModel):
    settings: RepairSettings
    layers: list[str]
    class_names: list[str] | None
    tuning: LabelledImages
    choosing: LabelledImages
    concepts: list[RemovedConcept]
    seed: int


@dataclass(frozen=True)
class Trial:
    layer: str
    rank: int
    rate: float
    steps: int = 0
    error: float = np.inf
    weights: Sequence[Values] = field(default=(), repr=False, compare=False)


class TuningSearch:
    def __init__(self, task: Tuning, of: StoredModel, editors: Sequence[Editor]) -> None:
        self._task = task
        self._settings = task.settings
        self._of = of
        self._erases = task.settings.method == "erase"
        self._record = of.model.record(task.class_names)
        self._tuners = tuners_for(of.model, task.layers, self._erases, self._record)
        self._originals = {layer: tuner.weights() for layer, tuner in self._tuners.items()}
        self._is_bypassed = cache(self._find_bypass)
        self._targets = self._targets_of(task.tuning) | self._targets_of(task.choosing)
        self._trained = [*task.tuning.labelled, *task.tuning.others]
        ongoing("repair: making pairs of photos")
        self._held_out_pairs: list[Pair] = []
        self._groups = [*self._held_out_groups(editors)]
        photos = shuffled(task.tuning.labelled, task.seed, "edited")
        pairs = [
            (concept, [*concept.pairs, *self._stored_edits(editor, photos, MOST_EDITED).pairs])
            for concept, editor in zip(task.concepts, editors, strict=True)
        ]
        projections = {layer: projection_at(layer, pairs, of.store, self._most_rank(layer)) for layer in self._tuners}
        self._projections = {layer: projection for layer, projection in projections.items() if projection.rank}
        if not self._projections:
            raise StudyError(f"the concepts change nothing at {listed(task.layers)}. Check their photos.")
        self._trials: list[Trial] = []

    def run(self) -> list[TrialRow]:
        settings = self._settings
        start = self._settings.learning_rate or RATE
        firsts = (Trial(layer, self._first_rank(layer), start) for layer in self._projections)
        best = min(map(self._tuned, firsts), key=lambda trial: trial.error)
        best = best if settings.learning_rate else self._stepped(best, "rate", FACTOR)
        if not settings.rank:
            more = self._stepped(best, "rank", FACTOR)
            best = self._stepped(best, "rank", 1 / FACTOR) if more is best else more
        latest, misses = best, 0
        while misses < MISSES and latest.steps < settings.max_steps:
            latest = self._tuned(replace(latest, rate=latest.rate / 2) if misses else latest)
            best, misses = (latest, 0) if latest.error < best.error - GAIN else (best, misses + 1)
        if self._erases:
            self._start(untuned := replace(best, steps=0, weights=()))
            if (untuned := self._judged(untuned)).error < best.error + GAIN:
                best = untuned
        if not np.isfinite(best.error):
            raise StudyError("tuning gave NaN or infinite values. Give a lower learning_rate.")
        self._best = best
        return [
            {
                "repair_method": settings.method,
                "layer": trial.layer,
                "rank": trial.rank,
                "learning_rate": trial.rate,
                "steps": trial.steps,
                "error": trial.error,
                "is_chosen": trial == best,
            }
            for trial in self._trials
        ]

    def save(self, file: Path) -> LoadedModel:
        """The best model that `run` found."""
        self._start(best := self._best)
        projection = self._projections[best.layer].first(best.rank) if self._erases else None
        return save_repaired(self._of.model, best.layer, self._tuners[best.layer], projection, self._record, file)

    def _most_rank(self, layer: str) -> int:
        channels = self._of.model.info.shape_of(layer)[-1]
        rank = self._settings.rank
        if rank and rank >= channels:
            raise StudyError(f"rank is {rank}, but {layer} has only {channels} channels. Lower it.")
        return rank or max(1, min(channels // 2, FACTOR * RANK * len(self._task.concepts)))

    def _first_rank(self, layer: str) -> int:
        concepts = len(self._task.concepts)
        channels = self._of.model.info.shape_of(layer)[-1]
        usual = max(concepts, min(RANK * concepts, channels // FACTOR))
        return min(self._settings.rank or usual, self._projections[layer].rank)

    def _stepped(self, best: Trial, setting: str, factor: float) -> Trial:
        """Start again with that setting multiplied, until that is worse. A rate can be too low to change anything."""
        latest = best
        while latest.error <= best.error + GAIN and best.error > GAIN:
            rank = round(latest.rank * factor) if setting == "rank" else latest.rank
            rank = max(1, min(rank, self._projections[best.layer].rank))
            rate = min(1, latest.rate * factor) if setting == "rate" else latest.rate
            if (rank, rate) == (latest.rank, latest.rate):
                break
            latest = self._tuned(Trial(best.layer, rank, rate))
            best = latest if latest.error < best.error - GAIN else best
        return best

    def _start(self, trial: Trial) -> None:
        """A weight's rate goes by its size, so that one setting suits models of any scale."""
        originals = self._originals[trial.layer]
        squares = np.array([np.square(original, dtype=np.float64).mean() for original in originals])
        usual = np.average(squares, weights=[original.size for original in originals])
        rates = trial.rate * np.sqrt(np.maximum(squares, usual))
        self._tuners[trial.layer].start(trial.weights or originals, rates.tolist())

    def _tuned(self, trial: Trial) -> Trial:
        """After one more round."""
        ongoing(f"repair: trial {len(self._trials) + 1}, at {trial.layer}")
        self._start(trial)
        tuner = self._tuners[trial.layer]
        head = self._of.model.info.head
        size = self._settings.batch_size // (1 if self._erases else 2)
        gradient = cross_entropy_gradient if self._erases else constrained_gradient
        end = min(self._settings.max_steps, trial.steps + ROUND)
        for step in range(trial.steps, end):
            photos = [self._trained[number] for number in self._batch(step, size)]
            activations, inputs = self._batch_at(trial.layer, photos)
            erased = self._projections[trial.layer].first(trial.rank).applied(activations)
            sides = [erased] if self._erases else [erased, activations]
            of_logits = partial(gradient, targets=np.stack([*map(self._targets.__getitem__, photos)]), head=head)
            try:
                tuner.step(np.vstack(sides), np.vstack([inputs] * len(sides)), partial(_in_float32, of_logits))
            except MemoryError:
                raise StudyError("memory ran out in tuning. Lower repair.batch_size.") from None
        return self._judged(replace(trial, steps=end, weights=tuner.weights()))

    def _batch(self, step: int, size: int) -> list[int]:
        """Every trial sees the same batches, so that they differ in their settings alone."""
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self._trained))
        orders = {
            number: np.random.default_rng([self._task.seed, number]).permutation(len(self._trained))
            for number in {*epochs}
        }
        return [orders[epoch][place] for epoch, place in zip(epochs, places, strict=True)]

    def _judged(self, trial: Trial) -> Trial:
        """With its tuner's present weights. Full groups count equally, so a model that needs the concept does badly.

        While that model is confidently wrong, progress shows only in how far the concept sways it.
        """
        photos = list(dict.fromkeys(chain(*self._groups)))
        size = self._settings.batch_size
        head = self._of.model.info.head
        errors: dict[str, float] = {}
        log_odds: dict[str, Floats] = {}
        for batch in (photos[start : start + size] for start in range(0, len(photos), size)):
            activations, inputs = self._batch_at(trial.layer, batch)
            if self._erases:
                activations = self._projections[trial.layer].first(trial.rank).applied(activations)
            logits = self._tuners[trial.layer].logits(activations, inputs).astype(np.float64)
            targets = np.stack([*map(self._targets.__getitem__, batch)])
            errors.update(zip(batch, squared_errors(logits, targets, head), strict=True))
            log_odds.update(zip(batch, own_log_odds(logits, targets, head)[0], strict=True))
        means = [np.mean([errors[photo] for photo in group]) for group in self._groups]
        error = np.average(means, weights=[min(FULL_GROUP, len(group)) for group in self._groups])
        sways = [abs(log_odds[copy] - log_odds[photo]).mean() for photo, copy in self._held_out_pairs]
        error += SWAY * np.mean(sways or 0)
        trial = replace(trial, error=float(error) if np.isfinite(error) else np.inf)
        self._trials.append(replace(trial, weights=()))
        return trial

    def _batch_at(self, layer: str, photos: list[str]) -> tuple[Values, Values]:
        """The photos themselves are decoded only where a skip connection bypasses the layer."""
        model = self._of.model
        activations = self._of.store.activations(layer).rows(photos)[:, :]
        if self._is_bypassed(layer):
            return activations, model.preprocess(np.stack([*map(self._of.pixels, photos)]))
        return activations, np.zeros((len(photos), *model.info.input_shape), np.float32)

    def _find_bypass(self, layer: str) -> bool:
        model = self._of.model
        photos = self._trained[:2]
        activations = self._of.store.activations(layer).rows(photos)[:, :]
        inputs = model.preprocess(np.stack([*map(self._of.pixels, photos)]))
        seen, unseen = (self._tuners[layer].logits(activations, images) for images in (inputs, 0 * inputs))
        return not np.array_equal(seen, unseen, equal_nan=True)

    def _targets_of(self, part: LabelledImages) -> dict[str, Floats]:
        """An independent sigmoid that has no training photos keeps the original's answer."""
        info = self._of.model.info
        labelled = part.labelled
        named = sorted({*self._task.tuning.labels.values()})
        kept = [*part.others, *(labelled if info.head == "sigmoids" and len(named) < info.class_count else [])]
        self._of.fill(kept, [], with_logits=True)
        old = probabilities(self._of.store.logits().rows(kept)[:, :].astype(np.float64), info.head) if kept else ()
        targets = {photo: np.zeros(info.class_count) for photo in labelled} | dict(zip(kept, old, strict=True))
        for photo in labelled:
            targets[photo][named] = 0
        for name, photos in part.photos.items():
            for photo in photos:
                targets[photo][part.labels[name]] = 1
        return (
            targets if info.head == "sigmoids" else {photo: target / target.sum() for photo, target in targets.items()}
        )

    def _stored_edits(self, editor: Editor, photos: list[str], most: int | None = None) -> Edits:
        edits = editor.edits(photos, most)
        self._of.fill([*edits.stamped.values(), *edits.covered.values()], editor.concept.layers)
        return edits

    def _held_out_groups(self, editors: Sequence[Editor]) -> Iterator[list[str]]:
        part = self._task.choosing
        for edits in (self._stored_edits(editor, part.labelled) for editor in editors):
            copies: Mapping[str, str] = edits.stamped | edits.covered
            self._targets |= {copy: self._targets[photo] for photo, copy in copies.items()}
            self._held_out_pairs += copies.items()
            yield from filter(
                None, (group for class_images in part.photos.values() for group in edits.groups(class_images).values())
            )
        yield from filter(None, [part.others])


def _in_float32(gradient: "partial[Floats]", logits: Values) -> Values:
    return gradient(logits.astype(np.float64)).astype(np.float32)
