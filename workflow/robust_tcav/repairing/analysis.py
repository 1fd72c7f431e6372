"""The two parts of a repair, and what each is given. A study and `repair` both follow them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.analysis import RelianceAnalysis, Task
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.edits import Editor, Pair
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.pixel_test import PixelTest
from robust_tcav.reliance.region_test import RegionTest
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.reliance.transfer import TransferTest
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.repairing.split import CHOOSING, TESTING, TUNING, LabelledImages, split_photos
from robust_tcav.repairing.subspaces import RemovedConcept
from robust_tcav.repairing.tuning import TuningTask
from robust_tcav.store.stored_model import StoredModel

PAIRS_IN_TURN = (TESTING, TUNING, TESTING, TUNING, CHOOSING)  # how a concept's own pairs are shared out


class Part(BaseModel):
    kind: str
    name: str  # of the class
    concept: str
    task: Task


class ReleaseTests(BaseModel):
    parts: list[Part]
    in_layers: dict[str, SoughtConcept]  # the concepts that get layer tests
    removed: list[str]
    thresholds: dict[str, Thresholds]  # by class; they reject the removed concepts
    testing: LabelledImages
    class_names: list[str] | None


class Assessment(BaseModel):
    tests: ReleaseTests
    concepts: list[SoughtConcept]  # the removed ones
    trained_labels: list[int]
    test_set: LabelledImages
    notes: list[str]
    seed: int


class RepairAnalysis:
    def __init__(self, reliance: RelianceAnalysis, settings: RepairSettings, concepts: list[str]) -> None:
        self._reliance = reliance
        self._analysis = reliance.analysis
        self._settings = settings
        self._concepts = concepts
        for name in concepts:
            if (words := self._analysis.selection.words.get(name)) and not words.regions.is_shown:
                raise StudyError(
                    f"repair: the images do not show “{name}”, so there is nothing to take out. Try other words."
                )
        self._split = split_photos(self._analysis, concepts)

    def tuning(self, layers: list[str]) -> TuningTask:
        """Without `layers`, it may take any of the model's."""
        model = self._analysis.model
        concepts = []
        for name in self._concepts:
            pairs = self._pairs(name)
            concepts.append(
                RemovedConcept(sought=self._sought(name), pairs=pairs[TUNING], held_out_pairs=pairs[CHOOSING])
            )
        return TuningTask(
            settings=self._settings,
            layers=[layer for layer in model.layers if layer in layers] or model.layers,
            class_names=model.class_names,
            tuning=self._split.parts[TUNING],
            choosing=self._split.parts[CHOOSING],
            concepts=concepts,
            seed=self._analysis.seed,
        )

    def assessment(self, thresholds: Mapping[str, Thresholds], with_layer_tests: bool) -> Assessment:
        """`thresholds` are by class."""
        testing = self._split.parts[TESTING]
        rejecting = {}
        for name, asked in self._analysis.concepts_of.items():
            if name in testing.photos:
                removed = {concept: "rejects" for concept in asked if concept in self._concepts}
                expectations = thresholds[name].expectations | removed
                rejecting[name] = thresholds[name].model_copy(update={"expectations": expectations})
        parts = list(self._parts(rejecting, with_layer_tests))
        in_layers = [part.concept for part in parts if part.kind == "layer_tests"]
        tests = ReleaseTests(
            parts=parts,
            in_layers={name: self._sought(name) for name in in_layers},
            removed=self._concepts,
            thresholds=rejecting,
            testing=testing,
            class_names=self._analysis.model.class_names,
        )
        return Assessment(
            tests=tests,
            concepts=[self._sought(name) for name in self._concepts],
            trained_labels=list(self._split.parts[TUNING].labels.values()),
            test_set=self._split.test_set,
            notes=self._split.notes,
            seed=self._analysis.seed,
        )

    def _sought(self, name: str) -> SoughtConcept:
        return self._reliance.sought(name, self._analysis.model.layers)

    def _pairs(self, name: str) -> dict[str, list[Pair]]:
        """A concept's own, by part. A stamp holds out none, since it is pasted on the held-out images."""
        photos = self._analysis.selection.concepts[name]
        trained = [photo for photo, twin in photos.twins.items() if {photo, twin} & self._split.in_training]
        part_of: dict[str, str] = {}  # by group; any other group is for tuning
        if not photos.addition:
            untrained = {*map(photos.group_of, photos.files)} - {*map(photos.group_of, trained)}
            part_of = dict(zip(shuffled(untrained, self._analysis.seed, "repair"), cycle(PAIRS_IN_TURN)))
        pairs: dict[str, list[Pair]] = {part: [] for part in PAIRS_IN_TURN}
        for photo in photos.files if photos.twins else ():
            pairs[part_of.get(photos.group_of(photo), TUNING)].append((photo, photos.twins[photo]))
        return pairs

    def _parts(self, thresholds: Mapping[str, Thresholds], with_layer_tests: bool) -> Iterator[Part]:
        """The study's own tests, with the classes narrowed to the images that test the repair."""
        selection = self._analysis.selection
        testing = self._split.parts[TESTING]
        classes = {}
        for name, photos in testing.photos.items():
            image_set = selection.classes.get(name) or next(iter(selection.classes.values())).only([])
            groups = {photo: testing.design.groups[photo] for photo in photos if photo in testing.design.groups}
            classes[name] = image_set.model_copy(update={"files": dict.fromkeys(sorted(photos), ""), "groups": groups})
        analysis = replace(
            self._analysis,
            model=self._analysis.model.model_copy(update={"labels": testing.labels}),
            selection=selection.model_copy(update={"classes": classes}),
        )
        reliance = replace(self._reliance, analysis=analysis)
        for name, limits in thresholds.items():
            for kind, concept, task in reliance.parts(
                name, limits, with_layer_tests=with_layer_tests, may_stop_early=False
            ):
                if kind == "raised" or (kind == "layer_tests" and self._has_pixel_test(concept)):
                    continue
                if isinstance(task, PixelTest) and task.pairs and concept in self._concepts:
                    task.pairs = self._pairs(concept)[TESTING]
                if isinstance(task, PixelTest | TransferTest):
                    task.candidates = [photo for photo in task.candidates if photo not in self._split.in_training]
                if isinstance(task, RegionTest):
                    trained = self._split.in_training - set(testing.labelled)
                    task.regions = {photo: region for photo, region in task.regions.items() if photo not in trained}
                yield Part(kind=kind, name=name, concept=concept, task=task)

    def _has_pixel_test(self, concept: str) -> bool:
        """It then decides, and layer tests would only take time."""
        selection = self._analysis.selection
        if regions := selection.regions.get(concept):
            return regions.is_small
        photos = selection.concepts[concept]
        if concept in self._concepts and not photos.addition:  # the tuning may have taken all of its pairs
            return bool(self._pairs(concept)[TESTING])
        return photos.has_twins


def editors_for(
    concepts: Sequence[SoughtConcept],
    detectors: Mapping[str, DetectorsAt],
    additions: Mapping[str, Addition],
    of: StoredModel,
) -> list[Editor]:
    return [Editor(concept, detectors[concept.name], additions.get(concept.name), of) for concept in concepts]
