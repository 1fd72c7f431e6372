"""The runs of one concept, or of its controls, with one method and negative size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from robust_tcav.cavs.fitting import Cavs
from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.interval import Side, alignment_interval
from robust_tcav.tcav.significance import fair_test


@dataclass(frozen=True)
class Run:
    """One CAV on one class. All but its name is NaN where the method found no direction."""

    negative_set: int
    seed: int
    score: float
    mean_sensitivity: float
    alignment: float
    accuracy: float


@dataclass
class Runs:
    slopes: ClassGradients
    rows: list[Run] = field(default_factory=list)
    _cosines: list[Floats] = field(default_factory=list)
    # Summed coefficients by image, of the concept and of the negatives.
    _weights: tuple[dict[str, float], ...] = field(default_factory=lambda: (defaultdict(float), defaultdict(float)))

    def add(self, negative_set: int, cavs: Cavs, concept: Sequence[str], negatives: Sequence[str]) -> None:
        for seed, cosines in enumerate(self.slopes.cosines(cavs, [*concept, *negatives])):
            if np.isnan(cosines).any():
                self.rows.append(Run(negative_set, seed, np.nan, np.nan, np.nan, np.nan))
                continue
            sensitivity = np.mean(cosines * self.slopes.lengths)
            measures = np.mean(cosines > 0), sensitivity, cosines.mean(), cavs.accuracy[seed]
            self.rows.append(Run(negative_set, seed, *map(float, measures)))
            self._cosines.append(cosines)
        totals = np.split(np.nansum(cavs.coefficients, axis=0), [len(concept)])
        for weights, photos, side_totals in zip(self._weights, (concept, negatives), totals, strict=True):
            for photo, total in zip(photos, side_totals, strict=True):
                weights[photo] += total

    def __len__(self) -> int:
        """The runs that have a direction."""
        return len(self._cosines)

    def values(self, measure: str) -> Floats:
        return np.array([getattr(run, measure) for run in self.rows if not np.isnan(run.score)])

    def mean(self, measure: str) -> float:
        return float(self.values(measure).mean()) if len(self) else np.nan

    def sd(self, measure: str) -> float:
        return float(self.values(measure).std(ddof=1)) if len(self) > 1 else np.nan

    def test(self, permutations: int, seed: int, design: Design = INDEPENDENT) -> tuple[float, float]:
        """The concept's images against the pooled negative sets, with each image once."""
        concept, negatives = map(list, self._weights)
        values = self.slopes.projections(concept + negatives).mean(axis=1)
        return fair_test(values, concept, negatives, design, permutations, seed)

    def interval(self, seed: int, design: Design = INDEPENDENT) -> tuple[float, float]:
        if not len(self):
            return np.nan, np.nan
        sides = [
            Side(list(side), np.array([*side.values()]) / len(self), self.slopes.projections(list(side)))
            for side in self._weights
        ]
        return alignment_interval(np.mean(self._cosines, axis=0), sides, self.slopes.class_photos, design, seed)

    def per_photo(self) -> Iterator[tuple[str, float, float]]:
        """Each class image, and its sensitivity and cosine averaged over the runs."""
        for position, cosine in enumerate(np.mean(self._cosines, axis=0) if len(self) else ()):
            yield self.slopes.class_photos[position], float(cosine * self.slopes.lengths[position]), float(cosine)
