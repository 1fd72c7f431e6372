from itertools import product
from typing import ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.cavs.fitting import balanced_accuracy
from robust_tcav.core.messages import counted
from robust_tcav.experiments.base import Rows, Sweep, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import OfImage, columns_of
from robust_tcav.experiments.shared.original_run import OriginalPhotos, OriginalRun, Outcome, Outcomes, ScoredKeys
from robust_tcav.experiments.shared.refits import Sides
from robust_tcav.experiments.shared.views import ViewPoint, roles_of, view_points
from robust_tcav.images.settings import Images, ImageSets


class _Counts(ScoredKeys):
    added: int
    photos: int  # the class's
    original_taken: float  # those of them that the classifier takes for the concept
    taken: float
    original_accuracy: float
    accuracy: float


class RetrainRow(_Counts, Outcome):
    pass


class ImageRow(ScoredKeys, OfImage):
    is_added: bool
    original_margin: float
    margin: float


class ViewRow(ScoredKeys, ViewPoint):
    pass


class Retrain(Sweep):
    """Which class images a CAV's classifier takes for the concept, before and after adding images to the concept."""

    keyed_by: ClassVar = {"add_to": "concept"}
    tables: ClassVar = {
        "retrain": columns_of(RetrainRow),
        "retrain_photos": columns_of(ImageRow),
        "retrain_view": columns_of(ViewRow),
    }

    # Left out of the jobs' settings: they get the images' digests, so that moving a file reruns nothing.
    add: ImageSets = Field(default=[], exclude=True)
    add_to: dict[str, ImageSets] = Field(default={}, exclude=True)  # by concept

    def photos_to_add(self, concept: str) -> list[tuple[str, Images]]:
        to_add = self.add_to.get(concept, [])
        return [*(("add", images) for images in self.add), *((f"add_to.{concept}", images) for images in to_add)]

    def run(self, data: ConceptData) -> Rows:
        start = OriginalPhotos(data, self)
        if known := len(set(data.added).intersection(start.training.concept)):
            yield note(f"“{start.concept}” already trains on {counted(known, 'image')} of those to add.")
        if not start.training.without(data.added).negatives:
            yield note(f"“{start.concept}” was skipped: the images to add are all of its negatives.")
            return
        for layer in data.layers:
            added = {
                (original.method, name): data.added or _most_rejected(original, name)
                for original, name in product(start.originals(layer), data.classes)
            }
            for original in start.originals(layer, [photo for photos in added.values() for photo in photos]):
                for name in data.classes:
                    yield from _retrained(original, name, start.training.adding(added[original.method, name]))


def _most_rejected(original: OriginalRun, name: str) -> list[str]:
    start = original.start
    class_images = start.data.classes[name].photos
    trained_on = {*start.training.photos, *start.data.design.related(class_images, start.training.negatives)}
    photos = [photo for photo in class_images if photo not in trained_on]
    if not photos:
        return []
    [margins] = original.refits.margins(original.cav, start.data.activations(original.layer, photos))
    return [photos[margins.argmin()]] if np.isfinite(margins).all() else []


def _retrained(original: OriginalRun, name: str, sides: Sides) -> Rows:
    start = original.start
    cav = original.fit(sides)
    keys = original.keys_for(name)
    photos = start.data.classes[name].photos
    outcomes = original.measure([cav])
    activations = start.data.activations(original.layer, photos)
    [before] = original.refits.margins(original.cav, activations)
    [after] = original.refits.margins(cav, activations)
    held_out = start.held_out.without(start.data.design.related(start.held_out.photos, sides.concept))
    row = RetrainRow(
        **keys,
        added=len(sides.concept) - len(start.training.concept),
        photos=len(photos),
        original_taken=np.heaviside(before, 0).sum(),
        taken=np.heaviside(after, 0).sum(),
        original_accuracy=_accuracy(original, original.unchanged, held_out),
        accuracy=_accuracy(original, outcomes, held_out),
        **original.outcome(outcomes, name, 0),
    )
    yield "retrain", row
    roles = roles_of(start.training, sides)
    for photo, first, second in zip(photos, before, after, strict=True):
        is_added = roles.get(photo) == "added"
        yield "retrain_photos", ImageRow(**keys, sha256=photo, is_added=is_added, original_margin=first, margin=second)

    rows = original.refits.rows(list(roles))
    others = [row for row, photo in enumerate(photos) if photo not in roles]
    roles |= {photos[row]: "class" for row in others}
    before = np.concatenate([original.unchanged.margins[0, rows], before[others]])
    after = np.concatenate([outcomes.margins[0, rows], after[others]])
    for point in view_points(roles, before, after, outcomes.cosines[0]):
        yield "retrain_view", ViewRow(**keys, **point)


def _accuracy(original: OriginalRun, outcomes: Outcomes, held_out: Sides) -> float:
    if not (held_out.concept and held_out.negatives):
        return np.nan
    is_concept = np.arange(len(held_out.photos)) < len(held_out.concept)
    return balanced_accuracy(outcomes.margins[0, original.refits.rows(held_out.photos)], is_concept)
