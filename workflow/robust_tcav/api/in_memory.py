"""Scoring a model without a study: nothing is written, and nothing is cached."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from robust_tcav.api.model import Model
from robust_tcav.api.photos import Photo, Photos, gather, is_one_photo
from robust_tcav.api.results import Fitted, Results
from robust_tcav.cavs.fitting import fit_cavs
from robust_tcav.cavs.methods import METHODS
from robust_tcav.cavs.saved import Contrast
from robust_tcav.images.folders import PhotoSet, PhotoSource
from robust_tcav.images.negatives import NegativeSource, Pair, concept_pairs, ring_pairs
from robust_tcav.images.selection import Selection, Sources
from robust_tcav.messages import StudyError
from robust_tcav.models.outputs import gradient_factors
from robust_tcav.report.answers import as_text, find_answers
from robust_tcav.report.notes import warnings_of
from robust_tcav.scores.columns import SCORE_TABLES
from robust_tcav.scores.permutations import permutations_for
from robust_tcav.scores.predictions import class_row, predictions
from robust_tcav.scores.questions import layer_rows
from robust_tcav.scores.rows import Row
from robust_tcav.scores.slopes import Slopes
from robust_tcav.scores.verdicts import with_verdicts
from robust_tcav.study.cavs import CavSettings
from robust_tcav.study.images import Negatives
from robust_tcav.study.network import GradientKind
from robust_tcav.study.problems import checked
from robust_tcav.study.section import Names, Seed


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
    chosen = model.card.choose_layers(layers and checked(Names, layers, "layers"), "layers")
    labels = {str(name): model.card.find_label(name, model.labels, f"classes.{name}") for name in classes}
    return Scoring(model, album.photos, selection, chosen, cavs).results(labels, gradient, seed)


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


class Scoring:
    def __init__(
        self, model: Model, photos: dict[str, Photo], selection: Selection, layers: list[str], cavs: CavSettings
    ) -> None:
        self.model, self.photos, self.selection, self.layers, self.cavs = model, photos, selection, layers, cavs
        used = (each.files for role, *_, each in selection.photo_sets() if role != "class")
        self.row_of = {photo: row for row, photo in enumerate(dict.fromkeys(photo for each in used for photo in each))}
        passes = [*model.passes([photos[photo] for photo in self.row_of], layers, None, "logit")]
        self.stored = {layer: _flat([each.activations.pop(layer) for each in passes]) for layer in layers}
        self.concepts = {
            name: self._fit(concept_pairs(own, selection.negatives[selection.control_of[name]]))
            for name, own in selection.concepts.items()
        }
        self.controls = {name: self._fit(ring_pairs(sets)) for name, sets in selection.negatives.items()}

    def activations(self, layer: str, photos: list[str]) -> NDArray[np.float32]:
        return self.stored[layer][[self.row_of[photo] for photo in photos]]

    def results(self, labels: dict[str, int], gradient: GradientKind, seed: int) -> Results:
        sizes = sum(len(self.selection.negatives[control]) for control in self.selection.control_of.values())
        permutations, rows = permutations_for(len(labels) * sizes * len(self.layers)), defaultdict(list)
        for name, label in labels.items():
            for table, row in self._class_rows(name, label, gradient, permutations, seed):
                rows[table].append({"model": self.model.name, "class": name} | row)
        tables = {name: pd.DataFrame(rows[name], columns=columns) for name, columns in SCORE_TABLES.items()}
        tables["summary"] = with_verdicts(tables["summary"])
        notes = warnings_of({self.model.name: (self.model.card, self.selection)}, tables)
        fitted = Fitted(
            card=self.model.card,
            concepts=list(self.concepts),
            layers=self.layers,
            contrasts=lambda concept, layer: self.concepts[concept][layer],
            activations=self.activations,
            load=lambda: self.model,
        )
        return Results(tables, as_text(find_answers(tables["summary"]), notes, [], []), {self.model.name: fitted})

    def _fit(self, pairs: list[Pair]) -> dict[str, list[Contrast]]:
        """By layer."""
        methods = {name: METHODS[name].model_validate(settings) for name, settings in self.cavs.methods.items()}

        def contrast(layer: str, pair: Pair) -> Contrast:
            activations = self.activations(layer, pair.concept + pair.negatives)
            settings = (methods, self.cavs.seeds, self.cavs.test_fraction)
            return Contrast(layer, *pair, fit_cavs(activations, pair.concept, pair.negatives, *settings))

        return {layer: [contrast(layer, pair) for pair in pairs] for layer in self.layers}

    def _class_rows(
        self, name: str, label: int, gradient: GradientKind, permutations: int, seed: int
    ) -> Iterator[tuple[str, Row]]:
        own, head = list(self.selection.classes[name].files), self.model.card.head
        passes = [*self.model.passes([self.photos[photo] for photo in own], self.layers, label, gradient)]
        logits = np.concatenate([each.logits for each in passes if each.logits is not None]).astype(np.float64)
        yield (
            "classes",
            class_row(predictions(logits, label, head), label, self.model.labels, head) | {"gradient": gradient},
        )
        factors, order = gradient_factors(logits, label, gradient, head), [*self.concepts, *self.controls]
        for layer in self.layers:
            gradients = _flat([each.gradients[0][layer] for each in passes])
            slopes = Slopes(gradients, factors, self.stored[layer], list(self.row_of), own)
            concepts, controls = (
                {key: at[layer] for key, at in each.items()} for each in (self.concepts, self.controls)
            )
            rows = layer_rows(
                slopes, concepts, controls, self.selection.comparisons(name, concepts), permutations, seed
            )
            for table, row in sorted(rows, key=lambda each: order.index(each[1]["concept"])):
                yield table, row | {"layer": layer}


def _flat(batches: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    return np.concatenate([batch.reshape(len(batch), -1) for batch in batches])
