"""Score one class of one model against its concepts and their controls."""

from pathlib import Path

import numpy as np

from robust_tcav.cavs.saved import load_contrasts
from robust_tcav.files import write_json
from robust_tcav.models.outputs import Head, gradient_factors, target_of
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
    control_of: dict[str, str],
    permutations: int,
    seed: int,
) -> None:
    shelves = Store(store)
    logits = shelves.logits().rows(class_photos)[:, :].astype(np.float64)
    factors = gradient_factors(logits, label, gradient, head)
    tables: dict[str, list[Row]] = {"scores": [], "controls": [], "summary": [], "sensitivities": []}
    for layer in layers:
        gradients = shelves.gradients(layer, label, target_of(gradient)).rows(class_photos)
        slopes = Slopes(gradients, factors, shelves.activations(layer).rows(cav_photos), cav_photos)
        concepts = {name: load_contrasts(file, layer) for name, file in concept_files.items()}
        controls = {name: load_contrasts(file, layer) for name, file in control_files.items()}
        for table, row in layer_rows(slopes, class_photos, concepts, controls, control_of, permutations, seed):
            tables[table].append(row | {"layer": layer})
    write_json(output, tables | {"predictions": predictions(logits, label, head)})
