from collections import defaultdict
from collections.abc import Iterable
from typing import ClassVar, TypedDict

import numpy as np

from robust_tcav.cavs.fitting import Contrast
from robust_tcav.core import blocks
from robust_tcav.core.tables import Table
from robust_tcav.experiments.base import Rows, ScoreExperiment, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import (
    SeriesKeys,
    columns_of,
    of_class,
)
from robust_tcav.tcav.columns import SERIES
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.variance import SetRuns, score_interval, variance_shares

QUESTION = SERIES[:4]


class Spread(TypedDict):
    runs: int
    score_mean: float
    score_sd: float


class ControlRow(SeriesKeys, Spread):
    pass


class VarianceRow(SeriesKeys, Spread):
    score_low: float
    score_high: float
    share_seed: float  # of the variance
    share_negative_set: float
    share_neither: float


class NegativeSetRow(TypedDict):
    """Its mean's distance from the mean of all the negatives, and its place in a PCA of the sets' means."""

    control: str
    layer: str
    negative_size: int
    negative_set: int
    distance: float
    x: float
    y: float


class Variance(ScoreExperiment):
    """How much the score varies over seeds and negative sets, and why."""

    scope: ClassVar = "negatives"
    tables: ClassVar = {
        "variance": columns_of(VarianceRow),
        "variance_by_method": QUESTION,
        "variance_controls": columns_of(ControlRow),
        "variance_negatives": columns_of(NegativeSetRow),
    }

    def run(self, data: ConceptData) -> Rows:
        if data.seeds < 2 or min(map(len, data.negatives.values())) < 2:
            yield note("The shares of the variance are left empty: they need two seeds and two negative sets.")
        for layer in data.layers:
            yield from (("variance_negatives", row) for row in _negative_means(data, layer))
            for name, tested in data.classes.items():
                slopes = data.slopes(layer, name, data.cav_photos(tested.concepts))
                for concept in [*tested.concepts, None]:
                    for (method, size), by_set in _by_series(data.saved_cavs(layer, concept), slopes).items():
                        keys = SeriesKeys(
                            **of_class(name),
                            concept=data.control if concept is None else concept,
                            layer=layer,
                            method=method,
                            negative_size=size,
                        )
                        if concept is None:
                            yield "variance_controls", ControlRow(**keys, **_spread(_scores(by_set)))
                        else:
                            yield "variance", _variance_row(data, keys, by_set)

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        """Add the wide table: a mean and a standard deviation for each method and negative size."""
        long = tables["variance"]
        wide = long[QUESTION].drop_duplicates()
        for (method, size), rows in long.groupby(["method", "negative_size"], sort=False):
            names = {"score_mean": f"{method}_{size}_mean", "score_sd": f"{method}_{size}_sd"}
            wide = wide.merge(rows[[*QUESTION, *names]].rename(columns=names), how="left", on=QUESTION)
        return tables | {"variance_by_method": wide}


def _by_series(contrasts: Iterable[Contrast], slopes: ClassGradients) -> dict[tuple[str, int], list[SetRuns]]:
    by_series = defaultdict(list)
    for contrast in contrasts:
        photos = contrast.concept + contrast.negatives
        projections = slopes.projections(photos)
        for method, cavs in contrast.cavs.items():
            runs = SetRuns(slopes.cosines(cavs, photos), cavs.coefficients, projections)
            by_series[method, contrast.negative_size].append(runs)
    return by_series


def _scores(by_set: list[SetRuns]) -> blocks.Floats:
    """Negative sets × seeds."""
    return np.array([runs.scores for runs in by_set])


def _variance_row(data: ConceptData, keys: SeriesKeys, by_set: list[SetRuns]) -> VarianceRow:
    concept_images = data.concepts[keys["concept"]]
    sets = data.classes[keys["class"]].photos, concept_images, data.negatives[keys["negative_size"]][0]
    low, high = score_interval(by_set, len(concept_images), data.seed, [*map(data.design.units, sets)])
    scores = _scores(by_set)
    shares = variance_shares(scores)
    return VarianceRow(
        **keys,
        **_spread(scores),
        score_low=low,
        score_high=high,
        share_seed=shares["seed"],
        share_negative_set=shares["negative_set"],
        share_neither=shares["neither"],
    )


def _spread(scores: blocks.Floats) -> Spread:
    found = scores[np.isfinite(scores)]
    mean = found.mean() if len(found) else np.nan
    sd = found.std(ddof=1) if len(found) > 1 else np.nan
    return Spread(runs=len(found), score_mean=mean, score_sd=sd)


def _negative_means(data: ConceptData, layer: str) -> Iterable[NegativeSetRow]:
    sets = [(size, index, photos) for size, group in data.negatives.items() for index, photos in enumerate(group)]
    pooled = data.pooled_negatives()
    weights = np.array([np.isin(pooled, photos) / len(photos) for *_, photos in sets]) - 1 / len(pooled)
    activations = data.activations(layer, pooled)
    gram = np.zeros((len(sets), len(sets)))
    for columns in blocks.column_blocks(*activations.shape):
        means = weights @ activations[:, columns]
        gram += means @ means.T
    variances, axes = np.linalg.eigh(gram)
    places = np.pad((axes * np.sqrt(variances.clip(0)))[:, ::-1], [(0, 0), (0, 1)])[:, :2]
    for (size, index, _), square, (x, y) in zip(sets, gram.diagonal(), places, strict=True):
        yield NegativeSetRow(
            control=data.control,
            layer=layer,
            negative_size=size,
            negative_set=index,
            distance=np.sqrt(square),
            x=x,
            y=y,
        )
