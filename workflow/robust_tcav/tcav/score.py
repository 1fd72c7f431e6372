"""Scoring one class against its concepts and their controls."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import numpy as np

from robust_tcav.backends.outputs import NUMBERS, gradient_factors, is_predicted, target_of
from robust_tcav.backends.predictions import only_answer, predictions
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.blocks import Floats
from robust_tcav.store.packs import Store
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.rows import ScoreRows, add_layer_rows
from robust_tcav.tcav.scoring import Scoring


class ClassScores(TypedDict):
    rows: ScoreRows
    predictions: list[int]  # for each of its images
    only_answer: int | float | None
    shares: dict[str, list[float]]  # by concept: of its images and of its negatives, those taken for the class


def score_class(store: Store, scoring: Scoring, concepts: CavsAt, controls: CavsAt) -> ClassScores:
    def logits_of(photos: list[str]) -> Floats:
        return store.logits().rows(photos)[:, :].astype(np.float64)

    label = scoring.label
    head = scoring.head
    photos = scoring.class_photos
    cav_photos = scoring.cav_photos
    logits = logits_of(photos)
    factors = gradient_factors(logits, label, scoring.gradient, head)
    rows: ScoreRows = {"scores": [], "controls": [], "summary": [], "sensitivities": []}

    def slopes_at(layer: str) -> ClassGradients:
        gradients = store.gradients(layer, label, target_of(scoring.gradient)).rows(photos)
        return ClassGradients(gradients, factors, store.activations(layer).rows(cav_photos), cav_photos, photos)

    with ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS") or 1)) as workers:
        for layer, slopes in zip(scoring.layers, workers.map(slopes_at, scoring.layers), strict=True):
            add_layer_rows(rows, layer, slopes, scoring, concepts, controls)
    shares = {
        concept: [float(is_predicted(logits_of(side), label, head).mean()) for side in sides]
        for concept, sides in scoring.audited.items()
        if head not in NUMBERS
    }
    answered = sorted({*photos}.union(*(side for sides in scoring.audited.values() for side in sides)))
    only = only_answer(logits_of(answered), label, head)
    return {"rows": rows, "predictions": predictions(logits, label, head), "only_answer": only, "shares": shares}
