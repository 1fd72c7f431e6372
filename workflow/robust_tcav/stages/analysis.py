"""The steps from one model's store to its scores, and what each is given. A study and `score` both follow them."""

from dataclasses import dataclass
from itertools import chain

from robust_tcav.backends.request import ResolvedModel
from robust_tcav.cavs.fitting import pairs_of
from robust_tcav.inputs.selection import Selection
from robust_tcav.scores.outputs import GradientKind
from robust_tcav.scores.scoring import Scoring
from robust_tcav.stages.fit_cavs import Fitting
from robust_tcav.study.cavs import CavSettings


@dataclass(frozen=True)
class Analysis:
    model: ResolvedModel
    selection: Selection
    concepts_of: dict[str, list[str]]  # by class
    audited: list[str]
    gradient: GradientKind
    cavs: CavSettings
    seed: int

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
        selection, concepts = self.selection, self.concepts_of[name]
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
