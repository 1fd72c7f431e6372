"""Score one class of one model against its concepts and their controls."""

from pathlib import Path

import numpy as np

from robust_tcav.blocks import Floats
from robust_tcav.cavs.saved import load_contrasts
from robust_tcav.files import write_json
from robust_tcav.images.design import Comparison
from robust_tcav.models.outputs import Head, gradient_factors, is_predicted, target_of
from robust_tcav.scores.predictions import predictions
from robust_tcav.scores.questions import layer_rows
from robust_tcav.scores.rows import Row
from robust_tcav.scores.slopes import Slopes
from robust_tcav.store import Store
from robust_tcav.study.network import GradientKind


def run(
    output: Path,
    store: Path,
    layers: list[str],
    label: int,
    gradient: GradientKind,
    head: Head,
    class_photos: list[str],
    cav_photos: list[str],
    concept_files: dict[str, Path],
    control_files: dict[str, Path],
    comparisons: dict[str, Comparison],
    audited: dict[str, tuple[list[str], list[str]]],
    permutations: int,
    seed: int,
) -> None:
    shelves = Store(store)

    def logits_of(photos: list[str]) -> Floats:
        return shelves.logits().rows(photos)[:, :].astype(np.float64)

    logits = logits_of(class_photos)
    factors = gradient_factors(logits, label, gradient, head)
    tables: dict[str, list[Row]] = {"scores": [], "controls": [], "summary": [], "sensitivities": []}
    for layer in layers:
        gradients = shelves.gradients(layer, label, target_of(gradient)).rows(class_photos)
        slopes = Slopes(gradients, factors, shelves.activations(layer).rows(cav_photos), cav_photos, class_photos)
        concepts = {name: load_contrasts(file, layer) for name, file in concept_files.items()}
        controls = {name: load_contrasts(file, layer) for name, file in control_files.items()}
        for table, row in layer_rows(slopes, concepts, controls, comparisons, permutations, seed):
            tables[table].append(row | {"layer": layer})
    shares = {
        concept: [is_predicted(logits_of(photos), label, head).mean() for photos in sides]
        for concept, sides in audited.items()
        if head != "regression"
    }
    write_json(output, tables | {"predictions": predictions(logits, label, head), "shares": shares})
