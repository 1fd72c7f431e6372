"""All rows of one class at one layer."""

from collections.abc import Iterable, Iterator, Mapping

from robust_tcav.cavs.saved import Contrast
from robust_tcav.images.design import Comparison
from robust_tcav.scores.rows import Row, photo_rows, run_rows, score_contrasts, summary_rows
from robust_tcav.scores.slopes import Slopes


def layer_rows(
    slopes: Slopes,
    concepts: Mapping[str, Iterable[Contrast]],
    controls: Mapping[str, Iterable[Contrast]],
    comparisons: Mapping[str, Comparison],
    permutations: int,
    seed: int,
) -> Iterator[tuple[str, Row]]:
    """Each with the name of its table. `comparisons` is by the name of the controls."""
    for control, comparison in comparisons.items():
        own = slopes.only(comparison.class_photos)
        scored, agreement = score_contrasts(controls.get(control, ()), own), own.agreement()
        yield from (("controls", row) for row in run_rows({"concept": control}, scored))
        for name in comparison.concepts:
            keys, by_series = {"concept": name}, score_contrasts(concepts[name], own)
            yield from (("scores", row) for row in run_rows(keys, by_series))
            yield from (("sensitivities", row) for row in photo_rows(keys, by_series))
            shared = keys | {"control": control, "gradient_agreement": agreement}
            summary = summary_rows(shared, by_series, scored, permutations, seed, comparison.design)
            yield from (("summary", row) for row in summary)
