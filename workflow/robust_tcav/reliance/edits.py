"""The user's own images with and without a concept, for the pixel test and for a repair.

A stamp is pasted on the images that lack it. But a stamp is only a likeness of the real cue, so where the concept's
detector finds that cue, it is covered with another part of the same image.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.editing import Addition
from robust_tcav.images.filters import Filter
from robust_tcav.images.masks import as_text, box_mask
from robust_tcav.images.regions import Cover
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.finder import Finder, SoughtConcept
from robust_tcav.reliance.locations import patch_for
from robust_tcav.store.stored_model import StoredModel

HIDDEN = 0.6  # of an image's presence: a cover that leaves more has failed
SAME_PATTERN = 0.5  # a cosine: a cover that takes away something less like the concept has hit something else
AT_ONCE = 16  # images
HOPELESS = 0.1  # of the first covers: if fewer work, half of them all will not

Pair = tuple[str, str]  # with the concept, and without it


@dataclass(frozen=True)
class Edits:
    """One concept among some images."""

    shows: set[str]  # by the detector
    stamped: dict[str, str]  # by image: its copy with the concept
    covers: list[Cover]  # those that hide it

    @property
    def covered(self) -> dict[str, str]:
        """By image: its copy without the concept."""
        return {cover.photo: cover.digest for cover in self.covers}

    @property
    def pairs(self) -> list[Pair]:
        return [*((copy, photo) for photo, copy in self.stamped.items()), *self.covered.items()]

    def groups(self, photos: Sequence[str]) -> dict[str, list[str]]:
        """These images and their copies, by whether they show the concept."""
        shown = [photo for photo in photos if photo in self.shows]
        plain = [photo for photo in photos if photo not in self.shows]
        covered = self.covered
        return {
            "with": [*shown, *(self.stamped[photo] for photo in plain if photo in self.stamped)],
            "without": [*plain, *(covered[photo] for photo in shown if photo in covered)],
        }


class Editor:
    def __init__(
        self, concept: SoughtConcept, detectors_at: DetectorsAt, addition: Addition | None, of: StoredModel
    ) -> None:
        self.concept = concept
        self.addition = addition
        self._of = of
        finders = concept.finders(of.store, detectors_at)
        found = [finder for finder in finders if finder.facts["detected"]]
        found.sort(key=lambda finder: not finder.facts["decides"])
        self._finder = next(iter(found), None)
        has_places = of.model.framing.rank == 2 and not isinstance(addition, Filter)
        self._locator = next((finder for finder in found if finder.grid and has_places), None)

    @property
    def mistakes(self) -> tuple[float, float]:
        """The detector's shares of misses and of false alarms. Without a detector, every image is a miss."""
        if not self._finder:
            return 1, 0
        return 1 - self._finder.facts["hit_rate"], self._finder.facts["false_alarm_rate"]

    def edits(self, photos: Sequence[str], most: int | None = None) -> Edits:
        """At most so many images get a copy."""
        shows = self._showing(photos)
        chosen = [photo for photo in photos if (self._locator if photo in shows else self.addition)][:most]
        stamped = self.stamped([photo for photo in chosen if photo not in shows])
        return Edits(shows, stamped, self._hiding_covers([photo for photo in chosen if photo in shows]))

    def stamped(self, photos: Sequence[str]) -> dict[str, str]:
        """By image: its copy with the stamp or the edit, if the concept has one."""
        return {photo: self._of.photos.add_edited(photo, self.addition) for photo in photos if self.addition}

    def added_pairs(self, photos: Sequence[str]) -> dict[str, Pair]:
        """By image: that copy, and the image itself."""
        return {photo: (copy, photo) for photo, copy in self.stamped(photos).items()}

    def _hiding_covers(self, photos: Sequence[str]) -> list[Cover]:
        """None where most covers fail, as they do for a concept that fills the image."""
        if not (finder := self._locator):
            return []
        hiding: dict[str, Cover] = {}
        parts = math.ceil(len(photos) / AT_ONCE)
        for start in range(parts):
            part = photos[start::parts]  # spread evenly, so that the first part speaks for all
            before = self._activations(finder, part)
            covers = [self._cover(photo, heat) for photo, heat in zip(part, finder.maps(before), strict=True)]
            after = self._activations(finder, [self._of.photos.add_covered(cover) for cover in covers])
            is_hidden = finder.read(after)[0] < HIDDEN * finder.read(before)[0]
            is_concept = finder.likeness_of_change(before, after) >= SAME_PATTERN
            hiding |= {cover.photo: cover for cover in compress(covers, is_hidden & is_concept)}
            if not start and len(hiding) < HOPELESS * len(part):
                return []
        return [hiding[photo] for photo in photos if photo in hiding] if 2 * len(hiding) > len(photos) else []

    def _showing(self, photos: Sequence[str]) -> set[str]:
        if not (finder := self._finder):
            return set()
        showing: set[str] = set()
        for start in range(0, len(photos), AT_ONCE):
            part = photos[start : start + AT_ONCE]
            showing.update(compress(part, finder.read(self._activations(finder, part))[0] > finder.facts["threshold"]))
        return showing

    def _cover(self, photo: str, heat: Values) -> Cover:
        return _cover_for(photo, heat, partial(self._of.model.framing.in_photo, size=self._of.photos.size_of(photo)))

    def _activations(self, finder: Finder, photos: Sequence[str]) -> Values:
        return np.asarray(self._of.activations(finder.facts["layer"], photos))


def _cover_for(photo: str, heat: Values, in_photo: Callable[[Floats], Floats]) -> Cover:
    """What hides the peak of this map."""
    rows, columns = heat.shape
    centres = np.stack(np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows), axis=2)
    is_padding = np.isin(in_photo(centres), [0, 1]).any(axis=2)
    mask, source = (
        as_text(box_mask(in_photo(box).ravel().tolist())) for box in patch_for(heat, np.asarray(~is_padding))
    )
    return Cover(photo=photo, mask=mask, source=source)
