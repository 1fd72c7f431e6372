"""The one image that stands for a test in the report, with the model's answers with the cue and without it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from robust_tcav.backends.outputs import NUMBERS, output_values
from robust_tcav.backends.predictions import predictions
from robust_tcav.core.blocks import Floats
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.regions import Cover
from robust_tcav.reliance.columns import ERASE, PIXEL_TESTS, TRANSFER
from robust_tcav.reliance.effects import CHANGED, RELIANCE, Outcomes
from robust_tcav.steps.cards import Contrast, Side

MANY = 0.1  # of the images: a few that were nearly tied would make a small effect look decisive


def typical_contrast(
    test: str, pairs: Sequence[tuple[str, str]], outcomes: Outcomes, images: ImageCollection
) -> Contrast | None:
    """The pair with the median effect: among those whose answer changes as the mean effect would, if those are many."""
    differences = outcomes.differences()
    candidates = np.flatnonzero(np.isfinite(differences[RELIANCE]))
    if not len(candidates):
        return None
    direction = np.sign(differences[RELIANCE, candidates].mean())
    changed = candidates[direction * differences[CHANGED, candidates] > 0]
    if len(changed) > MANY * len(candidates):
        candidates = changed
    chosen = candidates[np.argsort(differences[RELIANCE, candidates], kind="stable")[len(candidates) // 2]]

    def side(photo: str, logits: Floats) -> Side:
        image = images[photo]
        cover = image.edit if isinstance(image.edit, Cover) else None
        return Side(
            sha256=photo,
            original=cover.photo if cover else image.digest,
            cover=cover,
            answer=None if outcomes.head in NUMBERS else predictions(logits[None], outcomes.label, outcomes.head)[0],
            value=float(output_values(logits, outcomes.label, "probability", outcomes.head)),
        )

    with_cue, without = pairs[chosen]
    return Contrast(
        with_cue=side(with_cue, outcomes.with_cue[chosen]), without=side(without, outcomes.without[chosen]), test=test
    )


def contrast_of(finding: Mapping[str, Any], tests: Iterable[Mapping[str, Any]]) -> Contrast | None:
    """That of the test which decided a finding, or else that of erasing at its layer. `tests` are its concept's."""

    def has_decided(test: Mapping[str, Any]) -> bool:
        if test["test"] != finding["test"]:
            return False
        if test["test"] in (*PIXEL_TESTS, TRANSFER):  # one test may be run on several sets of images
            return bool(np.isclose(test["reliance"], finding["reliance"]))
        return bool(test["layer"] == finding["layer"])

    shown = [test for test in tests if test["contrast"]]
    erasures = [test for test in shown if (test["test"], test["layer"]) == (ERASE, finding["layer"])]
    for test in [*filter(has_decided, shown), *erasures]:
        return Contrast.model_validate(test["contrast"])
    return None
