"""The two parts of a repair, and what each is given. A study and `repair` both follow them."""

from collections.abc import Iterator, Mapping, Sequence

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.messages import StudyError, ongoing
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.edits import Editor, Pair
from robust_tcav.repairing.measures import Assessment, Measures
from robust_tcav.repairing.reliance_change import RelianceQuestion, reliance_rows
from robust_tcav.repairing.rows import TrialRow
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.repairing.split import CHOOSING, TESTING, TUNING, split_photos
from robust_tcav.repairing.subspaces import RemovedConcept
from robust_tcav.repairing.tuning import Tuning
from robust_tcav.steps.base import Rows
from robust_tcav.store.packs import Store
from robust_tcav.store.stored_model import StoredModel

TESTED_PAIRS = 3  # one in so many of a concept's own pairs is held out, unless they are training photos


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

    @property
    def additions(self) -> dict[str, Addition]:
        return {name: addition for name, addition in self._reliance.additions().items() if name in self._concepts}

    def tuning(self, layers: list[str]) -> Tuning:
        """Without `layers`, it chooses among all of the model's."""
        model = self._analysis.model
        parts = self._split.parts
        return Tuning(
            settings=self._settings,
            layers=layers or model.layers,
            class_names=model.class_names,
            tuning=parts[TUNING],
            choosing=parts[CHOOSING],
            concepts=self._removed(held_out=False),
            seed=self._analysis.seed,
        )

    def assessment(self, expected: Mapping[str, Sequence[str]], measures_reliance: bool) -> Assessment:
        """`expected` has concepts by class."""
        questions = list(self._questions(expected)) if measures_reliance else []
        keys = {"testing": self._split.parts[TESTING], "notes": self._split.notes, "seed": self._analysis.seed}
        return Assessment.model_validate(keys | {"concepts": self._removed(held_out=True), "questions": questions})

    def _removed(self, held_out: bool) -> list[RemovedConcept]:
        return [
            RemovedConcept(
                sought=self._reliance.sought(name, self._analysis.model.layers), pairs=self._pairs(name, held_out)
            )
            for name in self._concepts
        ]

    def _pairs(self, name: str, held_out: bool) -> list[Pair]:
        """A stamp is tested on the test photos, so it needs to hold out none of its own."""
        photos = self._analysis.selection.concepts[name]
        trained = [photo for photo, twin in photos.twins.items() if {photo, twin} & self._split.in_training]
        groups = shuffled(
            {*map(photos.group_of, photos.files)} - {*map(photos.group_of, trained)}, self._analysis.seed, "repair"
        )
        tested = set() if photos.addition else set(groups[::TESTED_PAIRS])
        return [
            (photo, photos.twins[photo])
            for photo in photos.files
            if photos.twins and (photos.group_of(photo) in tested) == held_out
        ]

    def _questions(self, expected: Mapping[str, Sequence[str]]) -> Iterator[RelianceQuestion]:
        """Pixels tell more of a removed stamp than erasure could."""
        testing = self._split.parts[TESTING]
        removed = [name for name in self._concepts if name not in self.additions]
        for name, asked in self._analysis.concepts_of.items():
            for concept in asked if name in testing.photos else ():
                if concept in removed or (concept in expected.get(name, ()) and concept not in self._concepts):
                    erasure = self._reliance.layer_tests(name, concept, among=testing.photos[name])
                    erasure.design.groups |= testing.design.groups
                    sought = self._reliance.sought(concept, self._analysis.model.layers)
                    yield RelianceQuestion(
                        name=name, concept=sought, erasure=erasure, is_expected=concept not in removed
                    )


def editors_for(
    concepts: Sequence[RemovedConcept],
    detectors: Mapping[str, DetectorsAt],
    additions: Mapping[str, Addition],
    of: StoredModel,
) -> list[Editor]:
    return [
        Editor(concept.sought, detectors[concept.sought.name], additions.get(concept.sought.name), of)
        for concept in concepts
    ]


def assessed(
    task: Assessment, original: StoredModel, editors: Sequence[Editor], repaired: LoadedModel, scratch: Store
) -> Rows:
    """`repaired` is read from the saved file. `scratch` takes its activations."""
    ongoing("repair: testing the repaired model")
    copy = StoredModel(repaired, scratch, original.photos)
    yield from Measures(task, original, copy, editors).rows()
    yield from reliance_rows(task.questions, original, copy)


def trial_rows(trials: Sequence[TrialRow], saved_as: str) -> Rows:
    return (("repair_trials", {**row, "saved_as": saved_as if row["is_chosen"] else None}) for row in trials)
