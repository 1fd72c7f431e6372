"""Which tests each class and concept gets, and on which images. A study and `score` both follow this."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import Design
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.stamps import Stamp
from robust_tcav.reliance.class_gap import ClassGap
from robust_tcav.reliance.concept_detectors import ConceptImages, DetectorsAt
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.pixel_test import PixelTest
from robust_tcav.reliance.rows import EffectRow, GapRow
from robust_tcav.reliance.set_comparison import SetComparison
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.steps.analysis import Analysis
from robust_tcav.store.stored_model import StoredModel

Task = LayerTests | PixelTest | SetComparison | ClassGap


def rows_of(
    task: Task, of: StoredModel, detectors_at: DetectorsAt | None, stamps: Mapping[str, Stamp]
) -> Iterator[GapRow | EffectRow]:
    if isinstance(task, ClassGap | SetComparison):
        return task.rows(of)
    assert detectors_at
    if isinstance(task, PixelTest):
        return task.rows(of, detectors_at, stamps.get(task.concept.name))
    return task.rows(of, detectors_at)


@dataclass(frozen=True)
class RelianceAnalysis:
    analysis: Analysis
    most_photos: int = RelianceSettings().photos  # of a class

    @cached_property
    def background_of(self) -> dict[str, str]:
        """By concept: the first concept that has the same negatives, which names what they share."""
        selection = self.analysis.selection
        first: dict[frozenset[str], str] = {}
        photos = {name: frozenset(_pooled(selection.background(name))) for name in selection.concepts}
        return {name: first.setdefault(negatives, name) for name, negatives in photos.items()}

    def negatives(self, concept: str) -> LayerImages:
        sets = self.analysis.selection.background(concept)
        return LayerImages(**self._keys(_pooled(sets), sets))

    def concept(self, name: str) -> ConceptImages:
        photos = self.analysis.selection.concepts[name]
        twins = [photos.twins[photo] for photo in photos.files] if photos.twins else []
        return ConceptImages(**self._keys(list(photos.files), [photos]), twins=twins)

    def sought(self, name: str, layers: list[str]) -> SoughtConcept:
        return SoughtConcept(name=name, photos=self.concept(name), negatives=self.negatives(name), layers=layers)

    def parts(self, name: str, rejected: Collection[str], erases: bool) -> Iterator[tuple[str, str | None, Task]]:
        """All that is measured of one class: each part's kind, its concept and its task.

        A concept that has an edit gets the pixel test even where nothing is erased.
        """
        concepts = self.analysis.selection.concepts
        tested = [concept for concept in self.analysis.concepts_of[name] if erases or concepts[concept].has_edit]
        if tested:
            yield "gap", None, self._gap(name, tested[0])
        for concept in tested:
            if erases:
                yield "layer_tests", concept, self.layer_tests(name, concept, is_rejected=concept in rejected)
            if concepts[concept].has_edit:
                yield "effects", concept, self._pixel_test(name, concept)
            elif concept in rejected or concept in self.analysis.selection.isolated:
                yield "effects", concept, self._comparison(name, concept)

    def layer_tests(
        self, name: str, concept: str, is_rejected: bool = False, among: list[str] | None = None
    ) -> LayerTests:
        """`among` replaces the class's images, which are then compared with no others."""
        selection = self.analysis.selection
        model = self.analysis.model
        shown = selection.concepts[concept]
        photos = shuffled(
            among or selection.scored(name, selection.control_of[concept]), self.analysis.seed, "reliance"
        )
        component = self.sought(concept, model.layers) if shown.is_component else None
        # Only a pixel test that is sure to run makes adding needless, and a component's covers may fail.
        adds = is_rejected and (bool(component) or not shown.has_edit)
        is_isolated = concept in selection.isolated
        others = self._others(name, concept) if not among and (adds or not is_isolated) else {}
        photos = photos if component else photos[: self.most_photos]
        keys = self._keys(photos, [selection.classes[name].only(photos), shown])
        keys["design"].groups |= {photo: group for photo, group in others.items() if group != photo}
        return LayerTests(
            **keys,
            label=model.labels[name],
            others=list(others),
            concept_photos=list(shown.files),
            negatives=self._some(_pooled(selection.background(concept))),
            adds=adds,
            is_isolated=is_isolated,
            component=component,
            most_photos=min(self.most_photos, 2 * len(photos)),
        )

    def stamps(self) -> dict[str, Stamp]:
        return {name: photos.stamp for name, photos in self.analysis.selection.concepts.items() if photos.stamp}

    def other_classes(self, name: str) -> dict[str, str]:
        """Some images of the classes that have another label, each with its group."""
        labels = self.analysis.model.labels
        return self._not_of(
            name,
            [
                class_images
                for key, class_images in self.analysis.selection.classes.items()
                if labels[key] != labels[name]
            ],
        )

    def _others(self, name: str, concept: str) -> dict[str, str]:
        """The images that a class is told from. In a study of one class, they are negatives."""
        return self.other_classes(name) or self._not_of(name, self.analysis.selection.background(concept))

    def _not_of(self, name: str, sets: list[ImageSet]) -> dict[str, str]:
        labels = self.analysis.model.labels
        classes = self.analysis.selection.classes
        of_label = {photo for key, photos in classes.items() if labels[key] == labels[name] for photo in photos.files}
        groups = {photo: photos.group_of(photo) for photos in sets for photo in photos.files if photo not in of_label}
        return {photo: groups[photo] for photo in self._some(groups)}

    def _gap(self, name: str, concept: str) -> ClassGap:
        return ClassGap(
            label=self.analysis.model.labels[name],
            class_images=self._some(self.analysis.selection.classes[name].files),
            others=list(self._others(name, concept)),
            others_are_labelled=bool(self.other_classes(name)),
        )

    def _comparison(self, name: str, concept: str) -> SetComparison:
        shown = self.analysis.selection.concepts[concept]
        sets = self.analysis.selection.background(concept)
        gap = self._gap(name, concept)
        return SetComparison(
            label=self.analysis.model.labels[name],
            concept=list(shown.files),
            negatives=_pooled(sets),
            sides=[gap.class_images, gap.others],
            design=_design([shown, *sets]),
            seed=self.analysis.seed,
        )

    def _pixel_test(self, name: str, concept: str) -> PixelTest:
        selection = self.analysis.selection
        model = self.analysis.model
        shown = selection.concepts[concept]
        of_class = selection.classes[name]
        others = self._others(name, concept)
        class_images = self._some(
            selection.scored(name, selection.control_of[concept]) if shown.is_component else of_class.files
        )
        covers = selection.twins[concept].covers
        pairs = [] if shown.stamp or covers else [(photo, shown.twins[photo]) for photo in shown.files]
        return PixelTest(
            label=model.labels[name],
            class_images=class_images,
            others=list(others),
            concept=self.sought(concept, model.layers),
            pairs=pairs,
            covers=list(covers.values()),
            design=Design(groups=shown.groups | of_class.only(class_images).groups | others),
            seed=self.analysis.seed,
        )

    def _some(self, photos: Iterable[str]) -> list[str]:
        return shuffled(photos, self.analysis.seed, "reliance")[: self.most_photos]

    def _keys(self, photos: list[str], sets: list[ImageSet]) -> dict[str, Any]:
        model = self.analysis.model
        shapes = {layer: list(model.info.shape_of(layer)) for layer in model.layers}
        return {"shapes": shapes, "photos": photos, "design": _design(sets), "seed": self.analysis.seed}


def _pooled(sets: Iterable[ImageSet]) -> list[str]:
    return sorted({photo for image_set in sets for photo in image_set.files})


def _design(sets: list[ImageSet]) -> Design:
    return Design(
        groups={photo: group for image_set in sets for photo, group in image_set.groups.items()},
        strata={photo: stratum for image_set in sets for photo, stratum in image_set.strata.items()},
    )
