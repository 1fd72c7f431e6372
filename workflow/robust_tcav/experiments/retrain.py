from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from robust_tcav.cavs.fitting import balanced_accuracy
from robust_tcav.experiments.experiment import Row, Rows, Sweep, note
from robust_tcav.experiments.original import OUTCOME, SCORED, Original, Outcomes, Start
from robust_tcav.experiments.refits import Sides
from robust_tcav.experiments.setup import Setup
from robust_tcav.experiments.views import VIEW, point_rows, roles_of
from robust_tcav.messages import counted
from robust_tcav.study.images import Images
from robust_tcav.study.section import as_list

COUNTS = ["added", "photos", "original_taken", "taken", "original_accuracy", "accuracy"]


class Retrain(Sweep):
    """Which class photos a CAV's classifier takes for the concept, before and after adding photos to the concept."""

    tables: ClassVar = {
        "retrain": [*SCORED, *COUNTS, *OUTCOME],
        "retrain_photos": [*SCORED, "file", "sha256", "is_added", "original_margin", "margin"],
        "retrain_view": [*SCORED, *VIEW],
    }

    # Left out of the jobs' settings: they get the photos' digests, so that moving a file reruns nothing.
    add: list[Images] = Field(default=[], exclude=True)
    add_to: dict[str, list[Images]] = Field(default={}, exclude=True)  # by concept

    @model_validator(mode="before")
    @classmethod
    def _allow_single_values(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "add" in keys:
            keys = keys | {"add": as_list(keys["add"])}
        if isinstance(keys, dict) and isinstance(keys.get("add_to"), dict):
            keys = keys | {"add_to": {concept: as_list(photos) for concept, photos in keys["add_to"].items()}}
        return keys

    def run(self, setup: Setup) -> Rows:
        start = Start(setup, self)
        if known := len(set(setup.added).intersection(start.training.concept)):
            yield note(
                f"“{start.concept}” already trains on {counted(known, 'photo')} of those to add; each counts once."
            )
        if not start.training.without(setup.added).negatives:
            yield note(f"“{start.concept}” was skipped: the photos to add are all of its negatives.")
            return
        for layer in setup.layers:
            first_look = start.originals(layer)
            added = {
                (original.method, name): setup.added or _most_rejected(original, name)
                for original in first_look
                for name in setup.classes
            }
            del first_look
            for original in start.originals(layer, [photo for photos in added.values() for photo in photos]):
                for name in setup.classes:
                    yield from _retrained(original, name, start.training.adding(added[original.method, name]))


def _most_rejected(original: Original, name: str) -> list[str]:
    start = original.start
    photos = [photo for photo in start.setup.classes[name].photos if photo not in start.training.photos]
    if not photos:
        return []
    [margins] = original.refits.margins(original.cav, start.setup.activations(original.layer, photos))
    return [photos[margins.argmin()]] if np.isfinite(margins).all() else []


def _retrained(original: Original, name: str, sides: Sides) -> Iterator[tuple[str, Row]]:
    start, cav, keys = original.start, original.fit(sides), original.keys | {"class": name}
    photos, outcomes = start.setup.classes[name].photos, original.measure([cav])
    activations = start.setup.activations(original.layer, photos)
    [before], [after] = (original.refits.margins(each, activations) for each in (original.cav, cav))
    held_out = start.held_out.without(sides.concept)
    counts = {
        "added": len(sides.concept) - len(start.training.concept),
        "photos": len(photos),
        "original_taken": np.heaviside(before, 0).sum(),
        "taken": np.heaviside(after, 0).sum(),
        "original_accuracy": _accuracy(original, original.unchanged, held_out),
        "accuracy": _accuracy(original, outcomes, held_out),
    }
    yield from (("retrain", row) for row in original.outcome_rows(outcomes, [counts]) if row["class"] == name)
    roles = roles_of(start.training, sides)
    for photo, first, second in zip(photos, before, after, strict=True):
        margins = {"is_added": roles.get(photo) == "added", "original_margin": first, "margin": second}
        yield "retrain_photos", keys | {"sha256": photo} | margins

    rows, others = original.refits.rows(list(roles)), [row for row, photo in enumerate(photos) if photo not in roles]
    roles |= {photos[row]: "class" for row in others}
    before = np.concatenate([original.unchanged.margins[0, rows], before[others]])
    after = np.concatenate([outcomes.margins[0, rows], after[others]])
    yield from (("retrain_view", keys | row) for row in point_rows(roles, before, after, outcomes.cosines[0]))


def _accuracy(original: Original, outcomes: Outcomes, held_out: Sides) -> float:
    if not (held_out.concept and held_out.negatives):
        return np.nan
    is_concept = np.arange(len(held_out.photos)) < len(held_out.concept)
    return balanced_accuracy(outcomes.margins[0, original.refits.rows(held_out.photos)], is_concept)
