"""What each model is asked, and the part of that which an experiment covers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from robust_tcav.core.messages import listed, suggest
from robust_tcav.experiments.base import Sweep
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.concepts import Concept
from robust_tcav.study.images import DefaultNegatives, Negatives, TargetClass
from robust_tcav.tcav.settings import CavSettings


@dataclass
class Question:
    """What one model is asked, by a study or by a call from Python."""

    model: str
    classes: dict[str, TargetClass]
    concepts: dict[str, Concept]
    concepts_of: dict[str, list[str]]
    negatives: Negatives | None  # of the concepts that have none of their own
    layers: list[str] = field(default_factory=list)  # none where they are left to the model
    untested: dict[str, Concept] = field(default_factory=dict)  # no class asks about them

    def __post_init__(self) -> None:
        self.negatives_of = {name: self._negatives_of(name, concept) for name, concept in self.concepts.items()}

    def _negatives_of(self, name: str, concept: Concept) -> Negatives:
        usual = self.negatives or (concept.rest_of_table() if concept.table else self._from_classes)
        negatives = concept.negatives or usual
        if concept.twins_are_negatives or concept.has_words:  # its CAV then differs in the cue alone
            negatives = Negatives(folders=[concept.plain or concept])  # regions and words make theirs from their images
        if not negatives or (concept.lies_in_images and not (self.negatives or self._from_classes)):
            raise ValueError(
                f"concept '{name}' has no negatives, and there are no other classes to take them from. Add a second "
                "class, or negatives: photos/random"
            )
        negatives = negatives.model_copy(update=dict(concept.matching(usual, self.classes.values())))
        if negatives.match and not (concept.has_rows and negatives.pool and negatives.pool.has_rows):
            raise ValueError(
                f"concept '{name}': match needs the concept and its negatives' pool to come from tables. Add "
                "the tables, or set match only on the concepts that have them."
            )
        return negatives

    @property
    def _from_classes(self) -> Negatives | None:
        return DefaultNegatives.drawn_from(None) if len(self.classes) > 1 else None

    @property
    def background_of(self) -> dict[str, Negatives]:
        """By concept whose negatives are made from its own images: those that its detector is fitted against."""
        paired = {name: concept for name, concept in self.concepts.items() if concept.twins_are_negatives}
        if self.negatives:
            worded = [name for name, concept in self.concepts.items() if concept.has_words]
            return dict.fromkeys([*paired, *worded], self.negatives.model_copy(update={"match": None}))
        return {name: own for name, concept in paired.items() if concept.has_regions and (own := self._from_classes)}

    @property
    def categories(self) -> dict[str, str]:
        """By concept, for those that have one."""
        return {name: concept.kind for name, concept in (self.concepts | self.untested).items() if concept.kind}

    @property
    def audited(self) -> list[str]:
        """The concepts that are checked for going with a class. Others' images stop at the last layer, to save time."""
        judged = {name for target in self.classes.values() for name in target.expectations}
        return [name for name, concept in self.concepts.items() if concept.has_rows or name in judged]

    def covered_by(self, experiment: ModelStep) -> dict[str, list[str]]:
        """The concepts that it takes, by class. Empty where it passes this model over."""
        has_layers = not experiment.layers or narrowed(self.layers, experiment.layers)
        if not (has_layers and narrowed([self.model], experiment.models)):
            return {}
        classes = narrowed(self.concepts_of, experiment.classes)
        concepts = {name: narrowed(self.concepts_of[name], experiment.concepts) for name in classes}
        return {name: taken for name, taken in concepts.items() if taken or not experiment.needs_concepts}

    def concepts_in(self, experiment: ModelStep) -> list[str]:
        return list(dict.fromkeys(chain(*self.covered_by(experiment).values())))


def narrowed(names: Iterable[str], chosen: Collection[str] | None) -> list[str]:
    return [name for name in names if chosen is None or name in chosen]


def check_experiment(experiment: ModelStep, place: str, questions: list[Question], cavs: CavSettings) -> None:
    _require_known(f"{place}.models", "model", experiment.models, [question.model for question in questions])
    questions = [question for question in questions if narrowed([question.model], experiment.models)]
    concepts = [name for question in questions for name in question.concepts]
    classes = [name for question in questions for name in question.classes]
    layers = [name for question in questions for name in question.layers]
    _require_known(f"{place}.classes", "class", experiment.classes, classes)
    _require_known(f"{place}.concepts", "concept", experiment.concepts, concepts)
    _require_known(f"{place}.layers", "layer", experiment.layers, layers, "List it under its model's layers too.")
    _require_known(f"{place}.methods", "method", experiment.methods, cavs.methods, "List it under cavs too.")
    taken = [(name, question.negatives_of[name]) for question in questions for name in question.concepts_in(experiment)]
    if experiment.needs_concepts and not concepts:
        raise ValueError(f"{place}: it needs a concept, and the study has none yet. Add one under concepts.")
    if not any(question.covered_by(experiment) for question in questions):
        raise ValueError(f"{place}: the study tests none of these classes, concepts and layers together. Name others.")
    known = {"layer": narrowed(layers, experiment.layers), "concept": [name for name, _ in taken]}
    for key, noun in experiment.keyed_by.items():
        cure = "List it under layers too." if noun == "layer" else ""
        _require_known(f"{place}.{key}", noun, getattr(experiment, key), known[noun], cure)
    if isinstance(experiment, Sweep):
        if experiment.seed >= cavs.seeds:
            raise ValueError(f"{place}.seed: the CAVs' seeds run from 0 to {cavs.seeds - 1}. Give one of those.")
        for concept, negatives in taken:
            _check_negatives(experiment, negatives, concept, place)


def _require_known(place: str, noun: str, names: Iterable[str] | None, known: Iterable[str], cure: str = "") -> None:
    for name in names or ():
        if name not in known:
            offer = suggest(name, dict.fromkeys(known)) if known else ""
            raise ValueError(" ".join(filter(None, [f"{place}: the study has no {noun} '{name}'.", offer, cure])))


def _check_negatives(sweep: Sweep, negatives: Negatives, concept: str, place: str) -> None:
    sets = len(negatives.folders) if negatives.folders else negatives.sets
    if sweep.negative_set >= sets:
        raise ValueError(f"{place}.negative_set: the sets of '{concept}' run from 0 to {sets - 1}. Give one of those.")
    if sweep.negative_size and (negatives.folders or isinstance(negatives, DefaultNegatives)):
        raise ValueError(
            f"{place}.negative_size: the study gives no sizes for the negatives of '{concept}'. Remove it."
        )
    if sweep.negative_size and sweep.negative_size not in negatives.sizes:
        sizes = listed([str(size) for size in negatives.sizes])
        raise ValueError(f"{place}.negative_size: the negatives of '{concept}' come in {sizes}. Give one of those.")
