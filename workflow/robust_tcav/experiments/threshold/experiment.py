from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, NamedTuple, TypedDict

import numpy as np
from pydantic import Field

from robust_tcav.cavs.fitting import Contrast, Fitter, Pair
from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.base import Rows, ScoreExperiment, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import (
    SeriesKeys,
    columns_of,
    of_class,
)
from robust_tcav.images.design import first_groups
from robust_tcav.tcav.gradients import ClassGradients

RANDOM_CAVS = "random CAVs"

Measures = dict[str, Floats]  # the sensitivities and the cosines, each runs × images
Lambda = TypedDict("Lambda", {"lambda": float})  # a keyword cannot name a field


class _Scores(SeriesKeys):
    """The share of the images above 0, and above each limit. Those of noise are NaN without noise images."""

    is_control: bool
    score: float
    score_lambda: float
    score_lambda_cosine: float
    noise_score: float
    noise_score_lambda: float
    noise_score_lambda_cosine: float


class ThresholdRow(_Scores, Lambda):
    lambda_cosine: float
    random_mean: float
    random_sd: float
    random_cosine_mean: float
    random_cosine_sd: float


class _Quantiles(SeriesKeys):
    source: str
    measure: str
    q025: float
    q25: float
    median: float
    q75: float
    q975: float


class DistributionRow(_Quantiles, Lambda):
    pass


class Chance(NamedTuple):
    """What random CAVs give for one measure, and the limit that an image must exceed."""

    mean: float
    sd: float
    limit: float


class Threshold(ScoreExperiment):
    """The share of class images whose sensitivity, or cosine, is above what random CAVs give."""

    scope: ClassVar = "negatives"
    tables: ClassVar = {"threshold": columns_of(ThresholdRow), "threshold_distributions": columns_of(DistributionRow)}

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
                if data.noise:
                    slopes["noise"] = data.slopes(layer, name, photos, data.noise)
                chance = {method: values for (method, _), values in _measures(random_cavs, slopes["class"]).items()}
                for concept in [*tested.concepts, None]:
                    measured = {slope: _measures(data.saved_cavs(layer, concept), slopes[slope]) for slope in slopes}
                    for method, size in measured["class"]:
                        keys = SeriesKeys(
                            **of_class(name),
                            concept=data.control if concept is None else concept,
                            layer=layer,
                            method=method,
                            negative_size=size,
                        )
                        by_source = {source: by_series[method, size] for source, by_series in measured.items()}
                        yield from self._series_rows(keys, concept is None, by_source, chance[method])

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

    def _series_rows(
        self, keys: SeriesKeys, is_control: bool, by_source: dict[str, Measures], random: Measures
    ) -> Rows:
        sensitivity = _chance(random["sensitivity"], self.lambda_)
        cosine = _chance(random["cosine"], self.lambda_cosine)
        of_images = by_source["class"]
        of_noise = by_source.get("noise", dict.fromkeys(of_images, np.empty(0)))
        row = ThresholdRow(
            **keys,
            is_control=is_control,
            score=_share_above(of_images["cosine"], 0),
            score_lambda=_share_above(of_images["sensitivity"], sensitivity.limit),
            score_lambda_cosine=_share_above(of_images["cosine"], cosine.limit),
            noise_score=_share_above(of_noise["cosine"], 0),
            noise_score_lambda=_share_above(of_noise["sensitivity"], sensitivity.limit),
            noise_score_lambda_cosine=_share_above(of_noise["cosine"], cosine.limit),
            **_lambda(sensitivity),
            lambda_cosine=cosine.limit,
            random_mean=sensitivity.mean,
            random_sd=sensitivity.sd,
            random_cosine_mean=cosine.mean,
            random_cosine_sd=cosine.sd,
        )
        yield "threshold", row
        if is_control:
            return
        for source, measures in (by_source | {RANDOM_CAVS: random}).items():
            for measure, chance in (("sensitivity", sensitivity), ("cosine", cosine)):
                if len(measures[measure]):
                    yield "threshold_distributions", _distribution(keys, source, measure, measures[measure], chance)


def _chance(values: Floats, given_limit: float | None) -> Chance:
    mean = values.mean() if len(values) else np.nan
    sd = values.std() if len(values) else np.nan
    return Chance(mean, sd, mean + 2 * sd if given_limit is None else given_limit)


def _lambda(chance: Chance) -> Lambda:
    return {"lambda": chance.limit}


def _share_above(values: Floats, limit: float) -> float:
    return float(np.heaviside(values - limit, 0).mean()) if len(values) else np.nan


def _distribution(keys: SeriesKeys, source: str, measure: str, values: Floats, chance: Chance) -> DistributionRow:
    q025, q25, median, q75, q975 = np.quantile(values, [0.025, 0.25, 0.5, 0.75, 0.975])
    return DistributionRow(
        **keys, source=source, measure=measure, q025=q025, q25=q25, median=median, q75=q75, q975=q975, **_lambda(chance)
    )


def _measures(contrasts: Iterable[Contrast], slopes: ClassGradients) -> dict[tuple[str, int], Measures]:
    """By method and negative size, of the runs that have a direction."""
    parts = defaultdict(list)
    for contrast in contrasts:
        for method, cavs in contrast.cavs.items():
            cosines = slopes.cosines(cavs, contrast.concept + contrast.negatives)
            parts[method, contrast.negative_size].append(cosines[np.isfinite(cosines).all(axis=1)])
    joined = {series: np.concatenate(runs) for series, runs in parts.items()}
    return {series: {"sensitivity": cosines * slopes.lengths, "cosine": cosines} for series, cosines in joined.items()}
