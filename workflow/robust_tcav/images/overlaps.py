"""Keeping a concept, its negatives and the class images that it is scored on apart."""

import os
from collections.abc import Iterable, Sequence

from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.further_inputs import OF_THE_FILE


def related(photos: ImageSet, others: Iterable[ImageSet]) -> set[str]:
    """Those of `photos` that are among the others, or in a group with one that is."""
    taken = {
        key[:OF_THE_FILE]
        for image_set in others
        for key in (*image_set.files, *image_set.groups.values(), *image_set.found_in)
    }
    return {
        photo for photo in photos.files if {photo[:OF_THE_FILE], photos.groups.get(photo, "")[:OF_THE_FILE]} & taken
    }


def barred_from_negatives(concept: ImageSource, offered: Sequence[ImageSet]) -> set[str]:
    """A row that shows the concept is no negative, even where `sample` passed it over."""
    assert concept.photos
    barred = {photo for photos in offered for photo in related(photos, [concept.photos])}
    if passed_over := {os.path.normpath(f"{concept.folder}/{name}") for name in concept.not_taken}:
        files = (
            (photo, f"{image_set.folder}/{name}") for image_set in offered for photo, name in image_set.files.items()
        )
        barred |= {photo for photo, file in files if os.path.normpath(file) in passed_over}
    return barred


def unscored(photos: ImageSet, concept: ImageSet, negatives: Sequence[ImageSet]) -> list[str]:
    """The class images to leave out: as many as the class can spare. The report warns of any others.

    A component is never scored where it was found.
    """
    if concept.found_in:
        return sorted(related(photos, [concept, photos.only(photos.files.keys() & concept.found_in)]))
    for left_out, fewest in (
        (related(photos, [concept, *negatives]), FEWEST_SCORED),
        (related(photos, [concept]), 1),
        (related(photos.model_copy(update={"groups": {}}), [concept]), 1),
    ):
        if len(photos.files) - len(left_out) >= fewest:
            return sorted(left_out)
    return []
