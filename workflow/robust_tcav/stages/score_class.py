"""Score one class of one model against its concepts and their controls."""

from pathlib import Path

import numpy as np

from robust_tcav.cavs.saved import load_contrasts
from robust_tcav.files import write_json
from robust_tcav.models.outputs import gradient_factors, target_of
from robust_tcav.scores.rows import Row, photo_rows, run_rows, score_contrasts, summary_rows
from robust_tcav.scores.slopes import Slopes
from robust_tcav.store import Store
from robust_tcav.study.network import GradientKind


def run(
    output: Path,
    store: Path,
    layers: list[str],
    label: int,
    gradient: GradientKind,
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
    factors = gradient_factors(logits, label, gradient)
    tables: dict[str, list[Row]] = {"scores": [], "controls": [], "summary": [], "sensitivities": []}
    for layer in layers:
        gradients = shelves.gradients(layer, label, target_of(gradient)).rows(class_photos)
        slopes = Slopes(gradients, factors, shelves.activations(layer).rows(cav_photos), cav_photos)
        controls = {name: score_contrasts(load_contrasts(file, layer), slopes) for name, file in control_files.items()}
        for name, by_series in controls.items():
            tables["controls"] += run_rows({"concept": name, "layer": layer}, by_series)
        agreement = slopes.agreement()
        for name, file in concept_files.items():
            keys, by_series = {"concept": name, "layer": layer}, score_contrasts(load_contrasts(file, layer), slopes)
            tables["scores"] += run_rows(keys, by_series)
            tables["sensitivities"] += photo_rows(keys, by_series, class_photos)
            shared = keys | {"control": control_of[name], "gradient_agreement": agreement}
            tables["summary"] += summary_rows(shared, by_series, controls.get(control_of[name], {}), permutations, seed)
    write_json(output, tables | {"predictions": logits.argmax(axis=1).tolist()})
