"""Which CAVs are fitted, and what each class is scored on."""

from dataclasses import dataclass
from itertools import chain

from robust_tcav.cavs.fitting import pairs_of
from robust_tcav.steps.analysis import Analysis
from robust_tcav.tcav.fitting import Fitting
from robust_tcav.tcav.scoring import Scoring
from robust_tcav.tcav.settings import CavSettings

FEWEST_PERMUTATIONS = 9_999


@dataclass(frozen=True)
class TcavAnalysis(Analysis):
    cavs: CavSettings

    def test_count(self) -> int:
        asked = chain(*self.concepts_of.values())
        sizes = sum(len(self.selection.negatives[self.selection.control_of[concept]]) for concept in asked)
        return sizes * len(self.model.layers)

    def concept_fittings(self) -> dict[str, Fitting]:
        return {name: self._fitting(self.selection.control_of[name], name) for name in self.selection.concepts}

    def control_fittings(self) -> dict[str, Fitting]:
        return {name: fitting for name in self.selection.negatives if (fitting := self._fitting(name)).pairs}

    def _fitting(self, control: str, concept: str | None = None) -> Fitting:
        photos = None if concept is None else list(self.selection.concepts[concept].files)
        groups = self.selection.design(control, [] if concept is None else [concept]).groups
        pairs = pairs_of(photos, self.selection.by_size(control))
        return Fitting(layers=self.model.layers, pairs=pairs, groups=groups, **self.cavs.model_dump())

    def scoring(self, name: str, permutations: int) -> Scoring:
        selection = self.selection
        concepts = self.concepts_of[name]
        comparisons = selection.comparisons(name, concepts)
        photo_sets = [selection.concepts[concept] for concept in concepts]
        photo_sets += [photos for control in comparisons for photos in selection.negative_sets(control)]
        return Scoring(
            layers=self.model.layers if concepts else [],
            label=self.model.labels[name],
            gradient=self.gradient,
            head=self.model.info.head,
            class_photos=list(selection.classes[name].files),
            cav_photos=list(dict.fromkeys(photo for photos in photo_sets for photo in photos.files)),
            comparisons=comparisons,
            audited={concept: selection.sides(concept) for concept in self.audited if concept in concepts},
            permutations=permutations,
            seed=self.seed,
        )


def permutations_for(tests: int) -> int:
    """Enough that a lone real effect can survive the correction, with room to spare.

    The least two-sided p is 2 / (permutations + 1), and it must beat 0.05 / tests. Doubling keeps the count, and
    so the cached scores, the same while a study grows a little.
    """
    count = FEWEST_PERMUTATIONS + 1
    while count < 80 * tests:
        count *= 2
    return count - 1
