"""Score one class of one model against its concepts and their controls."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from robust_tcav.cavs.saved import load_contrasts
from robust_tcav.files import write_json
from robust_tcav.models.outputs import gradient_factors, target_of
from robust_tcav.scores.runs import Runs
from robust_tcav.scores.significance import permutation_test, t_test
from robust_tcav.scores.slopes import Slopes
from robust_tcav.store import Store
from robust_tcav.study.network import GradientKind

Row = dict[str, Any]
RunsBySeries = dict[tuple[str, int], Runs]  # by method and negative size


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
        controls = {name: _score(file, layer, slopes) for name, file in control_files.items()}
        for name, by_series in controls.items():
            tables["controls"] += _run_rows({"concept": name, "layer": layer}, by_series)
        agreement = slopes.agreement()
        for name, file in concept_files.items():
            keys, by_series = {"concept": name, "layer": layer}, _score(file, layer, slopes)
            tables["scores"] += _run_rows(keys, by_series)
            tables["sensitivities"] += _photo_rows(keys, by_series, class_photos)
            shared = keys | {"control": control_of[name], "gradient_agreement": agreement}
            tables["summary"] += _summary_rows(
                shared, by_series, controls.get(control_of[name], {}), permutations, seed
            )
    write_json(output, tables | {"predictions": logits.argmax(axis=1).tolist()})


def _score(cav_file: Path, layer: str, slopes: Slopes) -> RunsBySeries:
    by_series: RunsBySeries = defaultdict(lambda: Runs(slopes))
    for contrast in load_contrasts(cav_file, layer):
        for method, cavs in contrast.cavs.items():
            runs = by_series[method, contrast.negative_size]
            runs.add(contrast.negative_set, cavs, contrast.concept, contrast.negatives)
    return dict(by_series)


def _run_rows(keys: Row, by_series: RunsBySeries) -> Iterator[Row]:
    for (method, size), runs in by_series.items():
        yield from (keys | {"method": method, "negative_size": size} | vars(row) for row in runs.rows)


def _photo_rows(keys: Row, by_series: RunsBySeries, class_photos: list[str]) -> Iterator[Row]:
    for (method, size), runs in by_series.items():
        for position, sensitivity, cosine in runs.per_photo():
            measures = {"sha256": class_photos[position], "sensitivity": sensitivity, "cosine": cosine}
            yield keys | {"method": method, "negative_size": size} | measures


def _summary_rows(
    keys: Row, by_series: RunsBySeries, controls: RunsBySeries, permutations: int, seed: int
) -> Iterator[Row]:
    tests = {}  # by negative size: the test does not depend on the method
    for (method, size), runs in by_series.items():
        if size not in tests:
            concept, negatives = runs.projections()
            tests[size] = permutation_test(concept.mean(axis=1), negatives.mean(axis=1), permutations, seed)
        control = controls.get((method, size), Runs(runs.slopes))
        low, high = runs.interval(seed)
        yield keys | {
            "method": method,
            "negative_size": size,
            "runs": len(runs),
            "score_mean": runs.mean("score"),
            "score_sd": runs.sd("score"),
            "alignment": runs.mean("alignment"),
            "alignment_low": low,
            "alignment_high": high,
            "accuracy": runs.mean("accuracy"),
            "p_ttest": t_test(runs.values("score"), control.values("score")),
            "t_statistic": tests[size][0],
            "p_value": tests[size][1],
            "control_score_mean": control.mean("score"),
            "control_score_sd": control.sd("score"),
            "control_accuracy": control.mean("accuracy"),
        }
