"""What a concept was compared with, and on which of a class's images."""

import math
from collections.abc import Sequence
from typing import Any

from robust_tcav.images.overlaps import related
from robust_tcav.images.selection import Selection
from robust_tcav.images.tables.cells import plain_text

COMPARISON_COLUMNS = [
    *("model", "class", "concept", "match", "matched_on_class", "group"),
    *("concept_photos", "concept_groups", "negatives", "negative_groups", "left_out_of_negatives"),
    *("class_photos", "left_out_for_concept", "left_out_for_negatives", "scored_photos"),
    *("concept_predicted", "negatives_predicted", "predictions_differ"),
]
MUCH = 0.15  # between two shares of images


def comparison_row(selection: Selection, name: str, concept: str, shares: Sequence[float] | None) -> dict[str, Any]:
    """`shares` are those of the concept's images, and of its negatives, that the model takes for the class."""
    concept_images = selection.concepts[concept]
    photos = selection.classes[name]
    control = selection.control_of[concept]
    negatives = selection.negative_sets(control)
    unscored = set(selection.unscored[control][name])
    groups = (
        concept_images.group_count,
        len({image_set.group_of(photo) for image_set in negatives for photo in image_set.files}),
    )
    for_concept = len(unscored & related(photos, [concept_images]))
    matched = selection.matched.get(concept, [])
    of_class = set(map(plain_text, selection.chosen_by.get(name, [])))
    # Where the class is not chosen by a column, any matched one may hold it.
    is_matched = any(not of_class or plain_text(column) in of_class for column in matched)
    is_from_same_images = bool(concept_images.twins or concept_images.crops)  # and so matched on everything
    row: dict[str, Any] = {
        "concept": concept,
        "match": ", ".join(matched),
        "matched_on_class": is_matched or is_from_same_images,
        "group": selection.grouped.get(concept),
        "concept_photos": len(concept_images.files),
        "concept_groups": groups[0],
        "negatives": len(selection.pooled(control)),
        "negative_groups": groups[1],
        "left_out_of_negatives": selection.barred[concept],
        "class_photos": len(photos.files),
        "left_out_for_concept": for_concept,
        "left_out_for_negatives": len(unscored) - for_concept,
        "scored_photos": len(photos.files) - len(unscored),
    }
    if shares:
        row |= {"concept_predicted": shares[0], "negatives_predicted": shares[1]}
        row["predictions_differ"] = differ_much(shares, groups)
    return row


def differ_much(shares: Sequence[float], cases: Sequence[int]) -> bool:
    """By MUCH, and by two standard errors."""
    pooled = (shares[0] * cases[0] + shares[1] * cases[1]) / sum(cases)
    error = math.sqrt(max(0, pooled * (1 - pooled)) * (1 / cases[0] + 1 / cases[1]))
    return abs(shares[0] - shares[1]) >= max(MUCH, 2 * error)
