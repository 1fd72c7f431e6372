"""Which tests each class and concept gets. A study and `score` both follow this.

Every concept gets `LayerTests`, which erase it, and also add it if it is rejected and has no pixel test. They say where
the concept lives, and they decide where no pixel test can. The other tests go by the concept's form:

a stamp, an edit or pairs   `PixelTest`. A stamp or an edit also gets `MostRaised`, once for all classes.
regions                     `RegionTest`. Small ones also get `PixelTest`, if the class's images have no regions.
a folder of whole images    `SetComparison` if it is rejected or isolated, and `TransferTest` if it is rejected.
words                       no other test.

An image's *twin* is the same image without the cue, so all forms but folders and words have twins. A concept is
*isolated* if it differs from its negatives in the cue alone. A region is *small* if its own image can cover it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robust_tcav.core.messages import StudyError
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_TESTED, Design
from robust_tcav.images.editing import Addition
from robust_tcav.images.folders import ImageSet
from robust_tcav.reliance.class_gap import ClassGap
from robust_tcav.reliance.concept_detectors import ConceptImages, DetectorsAt, word_images
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.most_raised import MostRaised
from robust_tcav.reliance.negatives import LayerImages
from robust_tcav.reliance.pixel_test import PixelTest
from robust_tcav.reliance.places import grid_in, middle_layer
from robust_tcav.reliance.region_test import RegionTest
from robust_tcav.reliance.rows import PartRow
from robust_tcav.reliance.set_comparison import SetComparison
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.reliance.stand_ins import candidates_among
from robust_tcav.reliance.tested_images import TestedImages
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.reliance.transfer import MOST_IMAGES, TransferTest
from robust_tcav.reliance.trials import has_first_look
from robust_tcav.steps.analysis import Analysis
from robust_tcav.store.stored_model import StoredModel

Task = LayerTests | PixelTest | RegionTest | SetComparison | TransferTest | ClassGap | MostRaised


def rows_of(
    task: Task, of: StoredModel, detectors_at: DetectorsAt | None, additions: Mapping[str, Addition]
) -> Iterator[PartRow]:
    if isinstance(task, ClassGap | SetComparison | RegionTest):
        return task.rows(of)
    if isinstance(task, MostRaised):
        return task.rows(of, additions[task.concept_name])
    assert detectors_at
    if isinstance(task, PixelTest):
        return task.rows(of, detectors_at, additions.get(task.concept.name))
    return task.rows(of, detectors_at)


@dataclass(frozen=True)
class RelianceAnalysis:
    analysis: Analysis
    most_photos: int = RelianceSettings().photos  # of a class

    @cached_property
    def images(self) -> TestedImages:
        return TestedImages(self.analysis, self.most_photos)

    @cached_property
    def first_with_same_negatives(self) -> dict[str, str]:
        """By concept. Concepts that share their negatives also share what is computed from those."""
        selection = self.analysis.selection
        first: dict[frozenset[str], str] = {}
        photos = {name: frozenset(_pooled(selection.background(name))) for name in selection.concepts}
        return {name: first.setdefault(negatives, name) for name, negatives in photos.items()}

    def negatives(self, concept: str) -> LayerImages:
        return pooled_images(self.analysis.selection.background(concept), self._shapes, self.analysis.seed)

    def concept(self, name: str) -> ConceptImages:
        if words := self.analysis.selection.words.get(name):
            model = self.analysis.model
            if not grid_in(model, middle_layer(model)):
                raise StudyError(f"concepts.{name}: words need a feature map or tokens. Add such a layer under layers.")
            design = _design(words.images)
            return word_images(
                words.regions,
                words.sizes,
                middle_layer(model),
                model.info.framing,
                self._shapes,
                design,
                self.analysis.seed,
            )
        photos = self.analysis.selection.concepts[name]
        twins = [photos.twins[photo] for photo in photos.files] if photos.twins else []
        framing = self.analysis.model.info.framing
        concept = ConceptImages(**self._keys(list(photos.files), [photos]), twins=twins, framing=framing)
        if regions := self.analysis.selection.regions.get(name):
            concept.regions = [regions.by_photo[photo] for photo in photos.files]
            concept.sizes = [regions.sizes[photo] for photo in photos.files]
            if regions.is_a_place and photos.class_of:
                concept.classes = [photos.class_of[photo] for photo in photos.files]
        return concept

    def sought(self, name: str, layers: list[str]) -> SoughtConcept:
        return SoughtConcept(name=name, photos=self.concept(name), negatives=self.negatives(name), layers=layers)

    def parts(
        self, name: str, thresholds: Thresholds, *, with_layer_tests: bool, may_stop_early: bool = True
    ) -> Iterator[tuple[str, str, Task]]:
        """All that is measured of one class: each part's kind, its concept and its task.

        A concept that has an edit gets the pixel test even without layer tests. Erasing may stop early only if
        effects are judged by their share of the gap, since a study's own `min_reliance` may be far smaller.
        """
        concepts = self.analysis.selection.concepts
        for concept in self.analysis.concepts_of[name]:
            if not (with_layer_tests or concepts[concept].has_twins):
                continue
            # In a study of one class, each concept's own negatives are the other side of the gap.
            gap = self.gap(name, self.images.others(name, concept))
            yield "gap", concept, gap
            is_rejected = concept in thresholds.rejected
            if with_layer_tests:
                stopping_gap = gap if may_stop_early and thresholds.min_reliance is None else None
                yield "layer_tests", concept, self._layer_tests(name, concept, is_rejected, stopping_gap)
            for task in self._direct_tests(name, concept, is_rejected):
                yield "effects", concept, task
            if is_rejected and self._is_a_folder(concept):
                yield "effects", concept, self._transfer(name, concept)
            first = next(key for key, asked in self.analysis.concepts_of.items() if concept in asked)
            if (addition := concepts[concept].addition) and name == first:
                yield "raised", concept, self._most_raised(name, concept, addition)

    def _direct_tests(self, name: str, concept: str, is_rejected: bool) -> Iterator[Task]:
        """Those that need only the model's outputs."""
        selection = self.analysis.selection
        if regions := selection.regions.get(concept):
            yield self._region_test(name, concept, is_rejected)
            if regions.is_small and self.images.must_be_sought(name, concept):
                yield self._pixel_test(name, concept)
        elif selection.concepts[concept].has_twins:
            yield self._pixel_test(name, concept)
        elif self._is_a_folder(concept) and (is_rejected or concept in selection.isolated):
            yield self._comparison(name, concept)

    def _is_a_folder(self, concept: str) -> bool:
        """Whether it is only a set of whole images."""
        selection = self.analysis.selection
        return not (concept in selection.regions or concept in selection.words or selection.concepts[concept].has_twins)

    def _layer_tests(self, name: str, concept: str, is_rejected: bool, gap: ClassGap | None) -> LayerTests:
        selection = self.analysis.selection
        model = self.analysis.model
        shown = selection.concepts[concept]
        if len(marked := self.images.with_regions(name, concept)) >= FEWEST_TESTED:
            photos = marked
        else:
            photos = selection.scored(name, selection.control_of[concept])
        photos = shuffled(photos, self.analysis.seed, "reliance")
        is_sought = shown.is_component and self.images.must_be_sought(name, concept)
        component = self.sought(concept, model.layers) if is_sought else None
        # Only a pixel test that is sure to run makes adding needless.
        is_large = concept in selection.regions and not selection.regions[concept].is_small
        adds = is_rejected and (is_large or not shown.has_twins)
        is_isolated = concept in selection.isolated
        others = self.images.others(name, concept) if adds or not is_isolated else {}
        photos = photos if component else photos[: self.most_photos]
        words = selection.words.get(concept)
        keys = self._keys(photos, [selection.classes[name].only(photos), *(words.images if words else [shown])])
        keys["design"].groups |= {photo: group for photo, group in others.items() if group != photo}
        # A tiny effect still counts where it bears out another test, or may be a part of a larger one.
        needs_all = adds or words or shown.is_component or (is_isolated and not shown.has_twins)
        return LayerTests(
            **keys,
            label=model.labels[name],
            others=list(others),
            others_are_labelled=bool(self.images.other_classes(name)),
            concept_photos=sorted(words.sizes) if words else list(shown.files),
            negatives=self.images.some(_pooled(selection.background(concept))),
            adds=adds,
            has_own_negatives=any(image_set.class_of for image_set in selection.background(concept)),
            is_isolated=is_isolated,
            words_are_shown=words.regions.is_shown if words else None,
            component=component,
            most_photos=min(self.most_photos, 2 * len(photos)),
            gap=gap if has_first_look(photos) and not needs_all else None,
        )

    def additions(self) -> dict[str, Addition]:
        return {name: photos.addition for name, photos in self.analysis.selection.concepts.items() if photos.addition}

    def gap(self, name: str, others: Iterable[str]) -> ClassGap:
        return ClassGap(
            label=self.analysis.model.labels[name],
            class_images=self.images.some(self.analysis.selection.classes[name].files),
            others=list(others),
            others_are_labelled=bool(self.images.other_classes(name)),
        )

    def _comparison(self, name: str, concept: str) -> SetComparison:
        shown = self.analysis.selection.concepts[concept]
        sets = self.analysis.selection.background(concept)
        gap = self.gap(name, self.images.others(name, concept))
        return SetComparison(
            label=self.analysis.model.labels[name],
            concept=list(shown.files),
            negatives=_pooled(sets),
            sides=[gap.class_images, gap.others],
            design=_design([shown, *sets]),
            seed=self.analysis.seed,
        )

    def _transfer(self, name: str, concept: str) -> TransferTest:
        """On the images of the layer tests, whose activations are stored."""
        selection = self.analysis.selection
        seed = self.analysis.seed
        shown = selection.concepts[concept]
        half = max(1, self.most_photos // 2)
        class_images = self.images.some(selection.scored(name, selection.control_of[concept]))[:half]
        others = self.images.others(name, concept)
        negatives = self.negatives(concept)
        design = _design([selection.classes[name].only(class_images), shown])
        design.groups = negatives.design.groups | design.groups | others
        return TransferTest(
            label=self.analysis.model.labels[name],
            layer=middle_layer(self.analysis.model),
            class_images=class_images,
            others=list(others)[:half],
            concept=LayerImages(**self._keys(shuffled(shown.files, seed, "reliance")[:MOST_IMAGES], [shown])),
            negatives=negatives.only(shuffled(negatives.photos, seed, "reliance")[:MOST_IMAGES]),
            candidates=candidates_among(negatives),
            design=design,
            seed=seed,
        )

    def _pixel_test(self, name: str, concept: str) -> PixelTest:
        selection = self.analysis.selection
        model = self.analysis.model
        shown = selection.concepts[concept]
        of_class = selection.classes[name]
        others = self.images.others(name, concept)
        class_images = self.images.some(self.images.testable(name, concept))
        are_given = not (shown.addition or concept in selection.regions)
        sought = self.sought(concept, model.layers)
        groups = sought.negatives.design.groups | shown.groups | of_class.only(class_images).groups | others
        return PixelTest(
            label=model.labels[name],
            class_images=class_images,
            others=list(others),
            concept=sought,
            pairs=[(photo, shown.twins[photo]) for photo in shown.files if are_given],
            candidates=candidates_among(sought.negatives),
            layer=middle_layer(model),
            design=Design(groups=groups),
            seed=self.analysis.seed,
        )

    def _region_test(self, name: str, concept: str, is_rejected: bool) -> RegionTest:
        selection = self.analysis.selection
        regions = selection.regions[concept]
        class_images, others = self.images.for_regions(name, concept)
        taken = {*class_images, *others, *self.images.some(regions.by_photo)} & regions.by_photo.keys()
        sets = [*selection.classes.values(), regions.further, selection.concepts[concept]]
        used = {*class_images, *others, *taken}
        return RegionTest(
            label=self.analysis.model.labels[name],
            class_images=class_images,
            others=others,
            regions={photo: regions.by_photo[photo] for photo in shuffled(taken, self.analysis.seed, "reliance")},
            is_a_place=regions.is_a_place,
            is_small=regions.is_small,
            is_rejected=is_rejected,
            design=Design(groups={photo: group for photo, group in _design(sets).groups.items() if photo in used}),
            seed=self.analysis.seed,
        )

    def _most_raised(self, name: str, concept: str, addition: Addition) -> MostRaised:
        """On the images of the class's pixel test, whose outputs are then known."""
        images = list(self.images.others(name, concept))
        if self.images.other_classes(name) or not images:
            images += self.images.some(self.analysis.selection.classes[name].files)
        edited = [addition.digest_on(photo) for photo in images]
        return MostRaised(
            concept_name=concept, images=images, edited=edited, class_names=self.analysis.model.class_names
        )

    def _keys(self, photos: list[str], sets: list[ImageSet]) -> dict[str, Any]:
        return {"shapes": self._shapes, "photos": photos, "design": _design(sets), "seed": self.analysis.seed}

    @property
    def _shapes(self) -> dict[str, list[int]]:
        model = self.analysis.model
        return {layer: list(model.info.shape_of(layer)) for layer in model.layers}


def pooled_images(sets: list[ImageSet], shapes: dict[str, list[int]], seed: int) -> LayerImages:
    """The negatives that detectors are fitted against."""
    photos = _pooled(sets)
    class_of = {photo: name for image_set in sets for photo, name in image_set.class_of.items()}
    design = _design(sets)
    design.strata |= class_of  # the classes took turns, so a resample keeps their mix
    classes = [class_of[photo] for photo in photos if class_of]
    return LayerImages(shapes=shapes, photos=photos, design=design, seed=seed, classes=classes)


def _pooled(sets: Iterable[ImageSet]) -> list[str]:
    return sorted({photo for image_set in sets for photo in image_set.files})


def _design(sets: list[ImageSet]) -> Design:
    return Design(
        groups={photo: group for image_set in sets for photo, group in image_set.groups.items()},
        strata={photo: stratum for image_set in sets for photo, stratum in image_set.strata.items()},
    )
