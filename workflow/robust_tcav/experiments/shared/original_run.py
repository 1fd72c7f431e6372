"""The run that a sweep starts from, and what becomes of it when its training images change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np

from robust_tcav.cavs.fitting import Cavs
from robust_tcav.cavs.split import split
from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.base import Sweep
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import CavKeys, OfClass, of_class
from robust_tcav.experiments.shared.refits import Refits, Sides
from robust_tcav.tcav.gradients import ClassGradients

BATCH = 25  # CAVs at a time: a median's is as wide as the layer
MOST_HELD_VALUES = 2**27  # 512 MB. A median rereads its images for every refit, so they are kept in memory up to this.


class RunKeys(CavKeys):
    negative_size: int
    negative_set: int
    seed: int


class ScoredKeys(OfClass, RunKeys):
    """Of one class under the original run."""


class Outcome(TypedDict):
    """Of one refit, for one class."""

    cosine: float  # to the original
    score: float
    alignment: float
    original_score: float
    original_alignment: float


class OriginalPhotos:
    """The images of the original run, split as the study split them."""

    def __init__(self, data: ConceptData, sweep: Sweep) -> None:
        [(self.concept, photos)] = data.concepts.items()
        self.data = data
        self.seed = sweep.seed
        self.size = sweep.negative_size or min(data.negatives)
        self.negative_set = sweep.negative_set
        self.all = Sides(photos, data.negatives[self.size][sweep.negative_set])
        parts = split(photos, self.all.negatives, data.test_fraction, sweep.seed, data.design.groups)
        self.training, self.held_out = (self._sides(rows.tolist()) for rows in parts)

    def _sides(self, rows: list[int]) -> Sides:
        photos = self.all.photos
        count = len(self.all.concept)
        return Sides([photos[row] for row in rows if row < count], [photos[row] for row in rows if row >= count])

    def originals(self, layer: str, extra: Sequence[str] = ()) -> list["OriginalRun"]:
        """One per method, ready to be refitted on any of its own images and `extra`."""
        photos = list(dict.fromkeys([*self.all.photos, *extra]))
        activations = self.data.activations(layer, photos)
        if np.prod(activations.shape) <= MOST_HELD_VALUES:
            activations = activations[:, :]
        refits = Refits(activations, photos)
        slopes = {
            name: ClassGradients(self.data.gradients(layer, name), self.data.factors(name), activations, photos)
            for name in self.data.classes
        }
        return [OriginalRun(self, layer, method, refits, slopes) for method in self.data.methods]


@dataclass(frozen=True)
class Outcomes:
    """A row for each refit. All is NaN where it, or the original, has no direction."""

    cosines: Floats  # to the original
    margins: Floats  # refits × the images of `Refits`
    scores: dict[str, Floats]  # by class
    alignments: dict[str, Floats]

    def typical(self) -> int:
        """The refit with the middle cosine."""
        return int(np.argsort(self.cosines)[max(np.isfinite(self.cosines).sum() - 1, 0) // 2])


@dataclass(frozen=True)
class OriginalRun:
    start: OriginalPhotos
    layer: str
    method: str
    refits: Refits
    slopes: dict[str, ClassGradients]  # by class

    @property
    def keys(self) -> RunKeys:
        start = self.start
        return RunKeys(
            concept=start.concept,
            layer=self.layer,
            method=self.method,
            negative_size=start.size,
            negative_set=start.negative_set,
            seed=start.seed,
        )

    def keys_for(self, name: str) -> ScoredKeys:
        return {**of_class(name), **self.keys}

    @cached_property
    def cav(self) -> Cavs:
        return self.fit(self.start.training)

    @cached_property
    def unchanged(self) -> Outcomes:
        return self.measure([self.cav])

    def fit(self, *choices: Sides) -> Cavs:
        return self.refits.fit(self.start.data.method(self.method), choices, self.start.seed)

    def refit(self, choices: Sequence[Sides]) -> Outcomes:
        return self.measure(self.fit(*choices[start : start + BATCH]) for start in range(0, len(choices), BATCH))

    def measure(self, batches: Iterable[Cavs]) -> Outcomes:
        cosines = []
        margins = []
        by_class: dict[str, list[Floats]] = {name: [] for name in self.slopes}
        for cavs in batches:
            cosines.append(self.refits.cosines(cavs, self.cav))
            margins.append(self.refits.margins(cavs))
            for name, slopes in self.slopes.items():
                by_class[name].append(slopes.cosines(cavs, self.refits.photos))
        per_photo = {name: np.concatenate(parts) for name, parts in by_class.items()}
        scores = {name: np.heaviside(values, 0).mean(axis=1) for name, values in per_photo.items()}
        alignments = {name: values.mean(axis=1) for name, values in per_photo.items()}
        return Outcomes(np.concatenate(cosines), np.concatenate(margins), scores, alignments)

    def outcome(self, outcomes: Outcomes, name: str, refit: int) -> Outcome:
        return Outcome(
            cosine=outcomes.cosines[refit],
            score=outcomes.scores[name][refit],
            alignment=outcomes.alignments[name][refit],
            original_score=self.unchanged.scores[name][0],
            original_alignment=self.unchanged.alignments[name][0],
        )
