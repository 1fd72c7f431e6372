"""From CAVs to the rows of the score tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypedDict

from robust_tcav.cavs.fitting import CavsAt, Contrast
from robust_tcav.images.design import Design
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.runs import Runs
from robust_tcav.tcav.scoring import Scoring
from robust_tcav.tcav.significance import t_test

RunsBySeries = dict[tuple[str, int], Runs]  # by method and negative size


class Series(TypedDict):
    concept: str
    layer: str
    method: str
    negative_size: int


class RunRow(Series):
    negative_set: int
    seed: int
    score: float
    mean_sensitivity: float
    alignment: float
    accuracy: float


class SensitivityRow(Series):
    sha256: str
    sensitivity: float
    cosine: float


class SummaryRow(Series):
    runs: int
    score_mean: float
    score_sd: float
    alignment: float
    alignment_low: float
    alignment_high: float
    accuracy: float
    p_ttest: float
    t_statistic: float
    p_value: float
    control_score_mean: float
    control_score_sd: float
    control_accuracy: float


class ControlledSummaryRow(SummaryRow):
    control: str  # the name of the random CAVs that it is tested against
    gradient_agreement: float


class ScoreRows(TypedDict):
    """Of one class, by table."""

    scores: list[RunRow]
    controls: list[RunRow]
    summary: list[ControlledSummaryRow]
    sensitivities: list[SensitivityRow]


def score_contrasts(contrasts: Iterable[Contrast], slopes: ClassGradients) -> RunsBySeries:
    by_series: RunsBySeries = defaultdict(lambda: Runs(slopes))
    for contrast in contrasts:
        for method, cavs in contrast.cavs.items():
            runs = by_series[method, contrast.negative_size]
            runs.add(contrast.negative_set, cavs, contrast.concept, contrast.negatives)
    return dict(by_series)


def run_rows(concept: str, layer: str, by_series: RunsBySeries) -> Iterator[RunRow]:
    for series, runs in _with_series(concept, layer, by_series):
        for run in runs.rows:
            yield {
                **series,
                "negative_set": run.negative_set,
                "seed": run.seed,
                "score": run.score,
                "mean_sensitivity": run.mean_sensitivity,
                "alignment": run.alignment,
                "accuracy": run.accuracy,
            }


def sensitivity_rows(concept: str, layer: str, by_series: RunsBySeries) -> Iterator[SensitivityRow]:
    for series, runs in _with_series(concept, layer, by_series):
        for photo, sensitivity, cosine in runs.per_photo():
            yield {**series, "sha256": photo, "sensitivity": sensitivity, "cosine": cosine}


def summary_rows(
    concept: str,
    layer: str,
    by_series: RunsBySeries,
    controls: RunsBySeries,
    permutations: int,
    seed: int,
    design: Design,
) -> Iterator[SummaryRow]:
    tests = {}  # by negative size: the test does not depend on the method
    for series, runs in _with_series(concept, layer, by_series):
        size = series["negative_size"]
        if size not in tests:
            tests[size] = runs.test(permutations, seed, design)
        control = controls.get((series["method"], size), Runs(runs.slopes))
        low, high = runs.interval(seed, design)
        yield {
            **series,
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


def add_layer_rows(
    rows: ScoreRows, layer: str, slopes: ClassGradients, scoring: Scoring, concepts: CavsAt, controls: CavsAt
) -> None:
    for control, comparison in scoring.comparisons.items():
        class_slopes = slopes.only(comparison.class_photos)
        scored = score_contrasts(controls[control](layer) if control in controls else (), class_slopes)
        agreement = class_slopes.agreement()
        rows["controls"] += run_rows(control, layer, scored)
        for name in comparison.concepts:
            by_series = score_contrasts(concepts[name](layer), class_slopes)
            rows["scores"] += run_rows(name, layer, by_series)
            rows["sensitivities"] += sensitivity_rows(name, layer, by_series)
            for row in summary_rows(
                name, layer, by_series, scored, scoring.permutations, scoring.seed, comparison.design
            ):
                rows["summary"].append({**row, "control": control, "gradient_agreement": agreement})


def _with_series(concept: str, layer: str, by_series: RunsBySeries) -> Iterator[tuple[Series, Runs]]:
    for (method, size), runs in by_series.items():
        yield {"concept": concept, "layer": layer, "method": method, "negative_size": size}, runs
