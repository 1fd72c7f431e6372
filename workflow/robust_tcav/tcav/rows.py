"""From CAVs to the rows of the score tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from robust_tcav.cavs.fitting import CavsAt, Contrast
from robust_tcav.core.tables import Row
from robust_tcav.images.design import Design
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.runs import Runs
from robust_tcav.tcav.scoring import Scoring
from robust_tcav.tcav.significance import t_test

RunsBySeries = dict[tuple[str, int], Runs]  # by method and negative size


def score_contrasts(contrasts: Iterable[Contrast], slopes: ClassGradients) -> RunsBySeries:
    by_series: RunsBySeries = defaultdict(lambda: Runs(slopes))
    for contrast in contrasts:
        for method, cavs in contrast.cavs.items():
            runs = by_series[method, contrast.negative_size]
            runs.add(contrast.negative_set, cavs, contrast.concept, contrast.negatives)
    return dict(by_series)


def run_rows(keys: Row, by_series: RunsBySeries) -> Iterator[Row]:
    for (method, size), runs in by_series.items():
        yield from (keys | {"method": method, "negative_size": size} | vars(row) for row in runs.rows)


def photo_rows(keys: Row, by_series: RunsBySeries) -> Iterator[Row]:
    for (method, size), runs in by_series.items():
        for photo, sensitivity, cosine in runs.per_photo():
            measures = {"sha256": photo, "sensitivity": sensitivity, "cosine": cosine}
            yield keys | {"method": method, "negative_size": size} | measures


def summary_rows(
    keys: Row, by_series: RunsBySeries, controls: RunsBySeries, permutations: int, seed: int, design: Design
) -> Iterator[Row]:
    tests = {}  # by negative size: the test does not depend on the method
    for (method, size), runs in by_series.items():
        if size not in tests:
            tests[size] = runs.test(permutations, seed, design)
        control = controls.get((method, size), Runs(runs.slopes))
        low, high = runs.interval(seed, design)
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


def layer_rows(
    layer: str, slopes: ClassGradients, scoring: Scoring, concepts: CavsAt, controls: CavsAt
) -> Iterator[tuple[str, Row]]:
    """All rows of one class at one layer, each with the name of its table."""
    for control, comparison in scoring.comparisons.items():
        class_slopes = slopes.only(comparison.class_photos)
        scored = score_contrasts(controls[control](layer) if control in controls else (), class_slopes)
        agreement = class_slopes.agreement()
        yield from (("controls", row) for row in run_rows({"concept": control}, scored))
        for name in comparison.concepts:
            keys = {"concept": name}
            by_series = score_contrasts(concepts[name](layer), class_slopes)
            yield from (("scores", row) for row in run_rows(keys, by_series))
            yield from (("sensitivities", row) for row in photo_rows(keys, by_series))
            shared = keys | {"control": control, "gradient_agreement": agreement}
            summary = summary_rows(shared, by_series, scored, scoring.permutations, scoring.seed, comparison.design)
            yield from (("summary", row) for row in summary)
