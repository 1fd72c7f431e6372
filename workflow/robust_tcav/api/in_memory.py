"""Scoring a model without a study: nothing is written, and nothing is cached."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robust_tcav.api.model import Model
from robust_tcav.api.photos import Photo, Photos, gather, is_one_photo
from robust_tcav.api.results import Fitted, Results
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Names, Seed, checked
from robust_tcav.inputs.folders import PhotoSet, PhotoSource
from robust_tcav.inputs.negatives import NegativeSource
from robust_tcav.inputs.selection import Sources
from robust_tcav.report.answers import as_text, find_answers
from robust_tcav.report.notes import warnings_of
from robust_tcav.report.record import ModelRecord
from robust_tcav.scores.columns import SCORE_TABLES
from robust_tcav.scores.design import permutations_for
from robust_tcav.scores.outputs import GradientKind, target_of
from robust_tcav.scores.rows import Row
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.fit_cavs import Fitting
from robust_tcav.stages.gather_scores import as_tables, class_rows
from robust_tcav.stages.score_class import score_class
from robust_tcav.store.extraction import extract
from robust_tcav.store.memory import MemoryShelf
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import ExtractionSettings, RequiredRows
from robust_tcav.study.cavs import CavSettings
from robust_tcav.study.images import Negatives


def score(
    model: Any,
    classes: Mapping[Any, Photos],
    concepts: Mapping[str, Photos],
    negatives: Photos | Sequence[Photos],
    *,
    layers: str | Sequence[str] | None = None,
    gradient: GradientKind = "probability",
    sets: int | None = None,
    sizes: int | Sequence[int] | None = None,
    methods: Any = "mean",
    seeds: int = 5,
    test_fraction: float = 0.33,
    seed: int = 0,
    **model_keys: Any,
) -> Results:
    """Score a Keras model on photos: arrays from 0 to 255, files or folders.

    `model` is a `Model`, or what makes one with `model_keys`, such as `pixels=(0, 1)`. The keys of `classes` are
    labels: indices or names. `negatives` is a pool, cut into `sets` of `sizes`, or a list of ready-made sets. The rest
    is as in a study.
    """
    cavs = checked(CavSettings, {"methods": methods, "seeds": seeds, "test_fraction": test_fraction})
    gradient, seed = checked(GradientKind, gradient, "gradient"), checked(Seed, seed, "seed")
    if not (classes and concepts and isinstance(classes, Mapping) and isinstance(concepts, Mapping)):
        raise StudyError('Give classes and concepts by name, as in {"zebra": photos}.')
    if isinstance(model, Model) and model_keys:
        raise StudyError(f"{', '.join(model_keys)} cannot be changed here. Give it to Model.")
    album = Album()
    sources = Sources(
        classes={str(name): album.add(photos, f"classes.{name}") for name, photos in classes.items()},
        concepts={str(name): album.add(photos, f"concepts.{name}") for name, photos in concepts.items()},
        negatives=[album.add_negatives(negatives, {"sets": sets, "sizes": sizes}, seed)],
        negatives_of={str(name): 0 for name in concepts},
    )
    selection = sources.select(Path())
    model = model if isinstance(model, Model) else Model(model, **model_keys)
    chosen = model.info.choose_layers(layers and checked(Names, layers, "layers"), "layers")
    labels = {str(name): model.info.find_label(name, model.labels, f"classes.{name}") for name in classes}
    resolved = ResolvedModel(info=model.info, layers=chosen, labels=labels, class_names=model.labels)
    concepts_of = {name: list(selection.concepts) for name in labels}
    return _results(model, album.photos, Analysis(resolved, selection, concepts_of, [], gradient, cavs, seed))


def _results(model: Model, photos: dict[str, Photo], analysis: Analysis) -> Results:
    """A study's stages in turn, on a store in memory."""
    resolved, selection, store = analysis.model, analysis.selection, Store(Path(), MemoryShelf)
    settings = ExtractionSettings(target=target_of(analysis.gradient), stores=Path())

    def extracted(classes: dict[str, PhotoSet]) -> RequiredRows:
        rows = settings.required_rows(selection.model_copy(update={"classes": classes}), resolved, store)
        model.check_range([photos[photo] for photo in rows.missing()])
        extract(model.loaded, model.name, rows, lambda photo: photos[photo].pixels(model.info.framing))
        return rows

    def fitted(fittings: dict[str, Fitting]) -> CavsAt:
        return {
            name: {layer: [*each.contrasts(store, layer)] for layer in each.layers}.__getitem__
            for name, each in fittings.items()
        }

    of_cavs = extracted({}).labels_of
    concepts, controls = fitted(analysis.concept_fittings()), fitted(analysis.control_fittings())
    record = ModelRecord(source=model.name, gradient=analysis.gradient, model=resolved, photos=selection)
    permutations, rows = permutations_for(analysis.test_count()), list[tuple[str, Row]]()
    for name, own in selection.classes.items():
        required = extracted({name: own})
        scored = score_class(store, analysis.scoring(name, permutations), concepts, controls)
        by_concept = class_rows(model.name, record, name, scored)
        rows += sorted(by_concept, key=lambda row: resolved.layers.index(row[1].get("layer", resolved.layers[0])))
        for photo in own.files.keys() - of_cavs:  # so that memory holds one class at a time
            for shelf in required.shelves(photo):
                del shelf.index[photo]
    tables = as_tables(rows, SCORE_TABLES)
    answers = as_text(find_answers(tables["summary"]), warnings_of({model.name: record}, tables))
    cavs = Fitted(model.info, resolved.layers, concepts, store, lambda: model)
    return Results(tables, answers, {model.name: cavs})


class Album:
    """All the photos of one call, each set as if it were a folder that has been read."""

    def __init__(self) -> None:
        self.photos: dict[str, Photo] = {}

    def add(self, given: Photos, place: str) -> PhotoSource:
        found = {photo.digest: photo for photo in gather(given, place)}
        self.photos |= found
        files = PhotoSet(folder=Path(), files={digest: str(found[digest].name) for digest in sorted(found)})
        return PhotoSource(place=place, folder=Path(), photos=files)

    def add_negatives(self, given: Any, keys: dict[str, Any], seed: int) -> NegativeSource:
        keys = {key: value for key, value in keys.items() if value is not None}
        if isinstance(given, list | tuple) and given and _is_a_set(given[0]):
            checked(Negatives, {"folders": "ready-made"} | keys, "negatives")
            return NegativeSource(place="negatives", folders=[self.add(each, "negatives") for each in given])
        spec, pool = checked(Negatives, {"pool": "pool"} | keys, "negatives"), self.add(given, "negatives")
        return NegativeSource(place="negatives", folders=[pool], sizes=spec.sizes, sets=spec.sets, seed=seed)


def _is_a_set(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser().is_dir()
    return not is_one_photo(given)
