"""All rows of one class at one layer."""

from collections.abc import Iterable, Iterator, Mapping

from robust_tcav.cavs.saved import Contrast
from robust_tcav.scores.rows import Row, photo_rows, run_rows, score_contrasts, summary_rows
from robust_tcav.scores.slopes import Slopes


def layer_rows(
    slopes: Slopes,
    class_photos: list[str],
    concepts: Mapping[str, Iterable[Contrast]],
    controls: Mapping[str, Iterable[Contrast]],
    control_of: Mapping[str, str],
    permutations: int,
    seed: int,
) -> Iterator[tuple[str, Row]]:
    """Each with the name of its table."""
    scored = {name: score_contrasts(contrasts, slopes) for name, contrasts in controls.items()}
    for name, by_series in scored.items():
        yield from (("controls", row) for row in run_rows({"concept": name}, by_series))
    agreement = slopes.agreement()
    for name, contrasts in concepts.items():
        keys, by_series = {"concept": name}, score_contrasts(contrasts, slopes)
        yield from (("scores", row) for row in run_rows(keys, by_series))
        yield from (("sensitivities", row) for row in photo_rows(keys, by_series, class_photos))
        keys_and_controls = keys | {"control": control_of[name], "gradient_agreement": agreement}
        summary = summary_rows(keys_and_controls, by_series, scored.get(control_of[name], {}), permutations, seed)
        yield from (("summary", row) for row in summary)
