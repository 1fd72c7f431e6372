from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import Row
from robust_tcav.experiments.base import Rows, ScoreExperiment, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.images.design import first_groups
from robust_tcav.tcav.columns import SERIES
from robust_tcav.tcav.gradients import ClassGradients

SCORES = ["score", "score_lambda", "score_lambda_cosine"]
QUANTILES = {"q025": 0.025, "q25": 0.25, "median": 0.5, "q75": 0.75, "q975": 0.975}
RANDOM_CAVS = "random CAVs"


class Threshold(ScoreExperiment):
    """The share of class images whose sensitivity, or cosine, is above what random CAVs give."""

    scope: ClassVar = "negatives"
    tables: ClassVar = {
        "threshold": [
            *(*SERIES, "is_control", *SCORES, *(f"noise_{name}" for name in SCORES)),
            *("lambda", "lambda_cosine", "random_mean", "random_sd", "random_cosine_mean", "random_cosine_sd"),
        ],
        "threshold_distributions": [*SERIES, "source", "measure", *QUANTILES, "lambda"],
    }

    lambda_: Annotated[float | None, Field(alias="lambda")] = None
    lambda_cosine: Annotated[float, Field(ge=-1, le=1)] | None = None
    random_cavs: Annotated[int, Field(ge=2, le=1000)] = 20
    noise_images: Annotated[int, Field(ge=0, le=10_000)] = 150

    def noise_needed(self) -> int:
        return self.noise_images

    def run(self, data: ConceptData) -> Rows:
        if self.noise_images and not data.noise:
            yield note("Skipped the noise images: the model takes arrays whose range is not known.")
        for layer in data.layers:
            random_cavs = list(self._random_cavs(data, layer))
            for name, tested in data.classes.items():
                photos = data.cav_photos(tested.concepts)
                slopes = {"class": data.slopes(layer, name, photos)}
                slopes |= {"noise": data.slopes(layer, name, photos, data.noise)} if data.noise else {}
                chance = {method: values for (method, _), values in _measures(random_cavs, slopes["class"]).items()}
                for concept in [*tested.concepts, None]:
                    keys = {"class": name, "layer": layer, "concept": data.control if concept is None else concept}
                    measured = {slope: _measures(data.saved_cavs(layer, concept), slopes[slope]) for slope in slopes}
                    for method, size in measured["class"]:
                        series = keys | {"method": method, "negative_size": size, "is_control": concept is None}
                        by_source = {source: by_series[method, size] for source, by_series in measured.items()}
                        yield from self._series_rows(series, by_source, chance[method])

    def _random_cavs(self, data: ConceptData, layer: str) -> Iterator[Contrast]:
        """Each from two disjoint, seeded subsets of the negatives, which share no group."""
        pooled = data.pooled_negatives()
        size = min(*data.negatives, len(pooled) // 2)
        once = Fitter(methods=data.methods, seeds=1, test_fraction=0)
        for number in range(self.random_cavs):
            groups = data.design.shuffled(pooled, data.seed, f"random CAV {number}")
            one = first_groups(groups[:-1], size)
            other = first_groups([group for group in groups if group[0] not in one], size)
            yield once.fit(layer, Pair(size, number, one, other), data.activations(layer, one + other), {})

    def _series_rows(self, keys: Row, by_source: dict[str, dict[str, Floats]], chance: dict[str, Floats]) -> Rows:
        row, limits = dict(keys), {}
        for measure, given, suffix in (("sensitivity", self.lambda_, ""), ("cosine", self.lambda_cosine, "_cosine")):
            values = chance[measure]
            mean, sd = (values.mean(), values.std()) if len(values) else (np.nan, np.nan)
            limits[measure] = mean + 2 * sd if given is None else given
            row |= {f"lambda{suffix}": limits[measure], f"random{suffix}_mean": mean, f"random{suffix}_sd": sd}
        for source, measures in by_source.items():
            cuts = [(measures["cosine"], 0), *((measures[measure], limit) for measure, limit in limits.items())]
            for name, (values, limit) in zip(SCORES, cuts, strict=True):
                share = np.heaviside(values - limit, 0).mean() if len(values) else np.nan
                row[name if source == "class" else f"noise_{name}"] = share
        yield "threshold", row
        if keys["is_control"]:
            return
        for source, measures in (by_source | {RANDOM_CAVS: chance}).items():
            for measure, values in measures.items():
                if len(values):
                    quantiles = dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values())), strict=True))
                    labels = {"source": source, "measure": measure, "lambda": limits[measure]}
                    yield "threshold_distributions", keys | labels | quantiles


def _measures(contrasts: Iterable[Contrast], slopes: ClassGradients) -> dict[tuple[str, int], dict[str, Floats]]:
    """By method and negative size, the sensitivities and cosines of the runs that have a direction × images."""
    parts = defaultdict(list)
    for contrast in contrasts:
        for method, cavs in contrast.cavs.items():
            cosines = slopes.cosines(cavs, contrast.concept + contrast.negatives)
            parts[method, contrast.negative_size].append(cosines[np.isfinite(cosines).all(axis=1)])
    joined = {series: np.concatenate(runs) for series, runs in parts.items()}
    return {series: {"sensitivity": cosines * slopes.lengths, "cosine": cosines} for series, cosines in joined.items()}
