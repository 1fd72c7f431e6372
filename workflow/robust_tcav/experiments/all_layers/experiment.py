from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, TypedDict

import numpy as np
from numpy.typing import NDArray

from robust_tcav.cavs.fitting import Contrast, pairs_of
from robust_tcav.core.blocks import Floats, Matrix, mean_and_variance
from robust_tcav.core.tables import Table
from robust_tcav.experiments.base import Rows, ScoreExperiment
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import columns_of
from robust_tcav.tcav.columns import RUN_COLUMNS, SUMMARY_COLUMNS
from robust_tcav.tcav.gradients import ClassGradients

LAYER = "all layers"


class ScaleRow(TypedDict):
    control: str
    layer: str
    width: int
    scale: float


class AllLayers(ScoreExperiment):
    """One CAV over the layers side by side, each divided by its spread among the negatives.

    A step along it moves every layer at once, so an image's sensitivity is the sum of the layers' slopes.
    """

    scope: ClassVar = "negatives"
    tables: ClassVar = {
        "all_layers": SUMMARY_COLUMNS,
        "all_layers_scores": RUN_COLUMNS,
        "all_layers_controls": RUN_COLUMNS,
        "all_layers_scales": columns_of(ScaleRow),
    }

    def run(self, data: ConceptData) -> Rows:
        from robust_tcav.tcav.rows import run_rows, score_contrasts, summary_rows

        pooled = [data.activations(layer, data.pooled_negatives()) for layer in data.layers]
        scales = layer_scales(np.sqrt([mean_and_variance(matrix)[1] for matrix in pooled]))
        for layer, matrix, scale in zip(data.layers, pooled, scales, strict=True):
            yield "all_layers_scales", ScaleRow(control=data.control, layer=layer, width=matrix.shape[1], scale=scale)
        contrasts = _contrasts(data, scales)
        slopes = {}
        for name, tested in data.classes.items():
            # Shrinking a layer's activations steepens the output's slope along them.
            gradients = Joined([data.gradients(layer, name) for layer in data.layers], scales)
            photos = data.cav_photos(tested.concepts)
            activations = _activations(data, scales, photos)
            slopes[name] = ClassGradients(gradients, data.factors(name), activations, photos, tested.photos)
        scored_controls = {name: score_contrasts(contrasts[None], slopes[name]) for name in slopes}
        for name, by_series in scored_controls.items():
            for run in run_rows(data.control, LAYER, by_series):
                yield "all_layers_controls", {**run, "class": name}
        agreement = {name: gradients.agreement() for name, gradients in slopes.items()}
        for concept in data.concepts:
            for name in (name for name, tested in data.classes.items() if concept in tested.concepts):
                by_series = score_contrasts(contrasts[concept], slopes[name])
                for run in run_rows(concept, LAYER, by_series):
                    yield "all_layers_scores", {**run, "class": name}
                keys = {"class": name, "control": data.control, "gradient_agreement": agreement[name]}
                against = scored_controls[name]
                for summary in summary_rows(
                    concept, LAYER, by_series, against, data.permutations, data.seed, data.design
                ):
                    yield "all_layers", {**summary, **keys}

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        from robust_tcav.tcav.significance import with_verdicts

        return tables | {"all_layers": with_verdicts(tables["all_layers"])}


def layer_scales(spreads: Floats) -> Floats:
    """What to divide each layer by; 0 leaves out a layer that does not vary.

    Their geometric mean is 1. So a lone layer gives its own CAV, and the methods' penalties keep their strength.
    """
    varying = spreads[spreads > 0]
    return spreads / np.exp(np.log(varying).mean()) if len(varying) else spreads


class Joined:
    """Matrices side by side, each times its factor, read one slice at a time."""

    def __init__(self, parts: Sequence[Matrix], factors: Floats) -> None:
        self._parts = parts
        self._factors = factors
        self._starts = np.cumsum([0, *(part.shape[1] for part in parts)]).tolist()
        self.shape = (parts[0].shape[0], self._starts[-1])

    def __getitem__(self, key: tuple[slice, slice]) -> NDArray[Any]:
        first, last, _ = key[1].indices(self.shape[1])
        pieces = [
            part[key[0], max(first - start, 0) : last - start] * float(factor)
            for part, factor, start in zip(self._parts, self._factors, self._starts, strict=False)
            if start < last and first < start + part.shape[1]
        ]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


def _activations(data: ConceptData, scales: Floats, photos: Sequence[str]) -> Joined:
    factors = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
    return Joined([data.activations(layer, photos) for layer in data.layers], factors)


def _contrasts(data: ConceptData, scales: Floats) -> dict[str | None, list[Contrast]]:
    """By concept, and the controls under None. All are fitted together, so a negative set is read once."""
    sides: dict[str | None, list[str] | None] = dict([*data.concepts.items(), (None, None)])
    pairs = [(name, pair) for name, photos in sides.items() for pair in pairs_of(photos, data.negatives)]
    pairs.sort(key=lambda named: (named[1].negative_size, named[1].negative_set))
    fitted = data.fit_each(LAYER, [pair for _, pair in pairs], partial(_activations, data, scales), data.design.groups)
    contrasts: dict[str | None, list[Contrast]] = {name: [] for name in sides}
    for (name, _), contrast in zip(pairs, fitted, strict=True):
        contrasts[name].append(contrast)
    return contrasts
