"""The part of a study that an experiment covers."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from robust_tcav.experiments.dream import Dream
from robust_tcav.experiments.experiment import ModelExperiment, Sweep
from robust_tcav.experiments.retrain import Retrain
from robust_tcav.messages import listed, suggest
from robust_tcav.study.images import Negatives

if TYPE_CHECKING:
    from robust_tcav.study.schema import Study


def narrowed(names: Iterable[str], chosen: Collection[str] | None) -> list[str]:
    return [name for name in names if chosen is None or name in chosen]


def covered(study: "Study", experiment: ModelExperiment, model: str) -> dict[str, list[str]]:
    """The concepts that it takes, by class. Empty where it passes this model over."""
    layers = study.models[model].layers or ()
    if not narrowed([model], experiment.models) or (experiment.layers and not narrowed(layers, experiment.layers)):
        return {}
    concepts_of = study.question(model).concepts_of
    found = {
        name: narrowed(concepts_of[name], experiment.concepts) for name in narrowed(concepts_of, experiment.classes)
    }
    return {name: concepts for name, concepts in found.items() if concepts}


def check_experiment(study: "Study", experiment: ModelExperiment, place: str) -> None:
    _require_known(f"{place}.models", "model", experiment.models, study.models)
    models = narrowed(study.models, experiment.models)
    questions = {model: study.question(model) for model in models}
    concepts = [name for question in questions.values() for name in question.concepts]
    classes = [name for question in questions.values() for name in question.classes]
    _require_known(f"{place}.classes", "class", experiment.classes, classes)
    _require_known(f"{place}.concepts", "concept", experiment.concepts, concepts)
    layers = [layer for model in models for layer in study.models[model].layers or ()]
    _require_known(f"{place}.layers", "layer", experiment.layers, layers, "List it under its model's layers too.")
    _require_known(f"{place}.methods", "method", experiment.methods, study.cavs.methods, "List it under cavs too.")
    taken = [
        (model, name) for model in models for asked in covered(study, experiment, model).values() for name in asked
    ]
    if not taken:
        raise ValueError(f"{place}: the study tests none of these classes, concepts and layers together. Name others.")
    if isinstance(experiment, Dream):
        chosen = narrowed(layers, experiment.layers)
        _require_known(f"{place}.weights", "layer", experiment.weights, chosen, "List it under layers too.")
    if isinstance(experiment, Retrain):
        _require_known(f"{place}.add_to", "concept", experiment.add_to, [name for _, name in taken])
    if isinstance(experiment, Sweep):
        if experiment.seed >= study.cavs.seeds:
            raise ValueError(f"{place}.seed: the CAVs' seeds run from 0 to {study.cavs.seeds - 1}. Give one of those.")
        for model, concept in taken:
            _check_negatives(experiment, questions[model].negatives_of[concept], concept, place)


def _require_known(place: str, noun: str, names: Iterable[str] | None, known: Iterable[str], cure: str = "") -> None:
    for name in names or ():
        if name not in known:
            offer = suggest(name, dict.fromkeys(known)) if known else ""
            raise ValueError(" ".join(filter(None, [f"{place}: the study has no {noun} '{name}'.", offer, cure])))


def _check_negatives(sweep: Sweep, negatives: Negatives, concept: str, place: str) -> None:
    sets = len(negatives.folders) if negatives.folders else negatives.sets
    if sweep.negative_set >= sets:
        raise ValueError(f"{place}.negative_set: the sets of '{concept}' run from 0 to {sets - 1}. Give one of those.")
    if sweep.negative_size and negatives.folders:
        raise ValueError(f"{place}.negative_size: '{concept}' has ready-made folders, which are used whole. Remove it.")
    if sweep.negative_size and sweep.negative_size not in negatives.sizes:
        sizes = listed([str(size) for size in negatives.sizes])
        raise ValueError(f"{place}.negative_size: the negatives of '{concept}' come in {sizes}. Give one of those.")
