"""The design of a comparison: its images, their groups and strata, and how many permutations test it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from robust_tcav.core.shuffling import shuffled

FEWEST_SCORED = 10  # class images: a score on fewer is not trusted
FEWEST_TESTED = 3  # images that show a rare cue: fewer are not measured

Codes = NDArray[np.intp]  # a number for each image, counted from 0


class Design(BaseModel):
    groups: dict[str, str] = {}  # by image; one without a group is one of its own
    strata: dict[str, str] = {}  # by image

    def units(self, photos: Iterable[str]) -> Codes:
        """What is shuffled and resampled as one."""
        return _codes(map(self.group_of, photos))

    def group_of(self, photo: str) -> str:
        return self.groups.get(photo, photo)

    def related(self, photos: Iterable[str], others: Iterable[str]) -> list[str]:
        """Those of `photos` that are in a group with one of the others."""
        taken = set(map(self.group_of, others))
        return [photo for photo in photos if self.group_of(photo) in taken]

    def shuffled(self, photos: Iterable[str], seed: int, purpose: str) -> list[list[str]]:
        """The images of each group, with the groups in a random order."""
        by_group = defaultdict(list)
        for photo in photos:
            by_group[self.group_of(photo)].append(photo)
        return [by_group[group] for group in shuffled(by_group, seed, purpose)]

    def levels(self, photos: Iterable[str]) -> Codes:
        return _codes(self.strata.get(photo, "") for photo in photos)


INDEPENDENT = Design()


class Comparison(BaseModel):
    """Concepts that share their negatives, and the images of one class that they are scored on."""

    concepts: list[str]
    class_photos: list[str]
    design: Design


def first_groups(groups: Sequence[list[str]], count: int) -> list[str]:
    """The images of as many whole groups as it takes to reach this count."""
    photos: list[str] = []
    for group in groups:
        if len(photos) < count:
            photos += group
    return photos


def _codes(names: Iterable[str]) -> Codes:
    known: dict[str, int] = {}
    return np.array([known.setdefault(name, len(known)) for name in names], np.intp)
