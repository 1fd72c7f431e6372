"""The user's own photos with and without a concept.

A cue changes a layer differently on each kind of photo. Pairs made from random photos leave enough of it for tuning
to learn it again, so a stamp is pasted on the training photos, and a cue that they show is covered.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.inputs.components import Cover
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.stamps import Stamp
from robust_tcav.stages.component_photos import cover_for
from robust_tcav.stages.erasure import Eraser
from robust_tcav.stages.fit_detectors import DetectorsAt
from robust_tcav.stages.searching import Finder, SoughtConcept
from robust_tcav.store.extraction import extract
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import RequiredRows

HIDDEN = 0.6  # of a photo's presence: a cover that leaves more has failed
AT_ONCE = 16  # photos

Pair = tuple[str, str]  # with the concept, and without it


class EditablePhotos(Protocol):
    """By digest. An edit is made whenever its photo is decoded, and adding one returns its digest."""

    def pixels(self, photo: str, framing: Framing) -> NDArray[Any]: ...

    def size_of(self, photo: str) -> tuple[int, int]: ...

    def add_stamped(self, photo: str, stamp: Stamp) -> str: ...

    def add_covered(self, cover: Cover) -> str: ...


@dataclass(frozen=True)
class StoredModel:
    """A model, with its store and the photos that can be put in it."""

    model: LoadedModel
    store: Store
    photos: EditablePhotos

    @cached_property
    def eraser(self) -> Eraser:
        return Eraser(self.store, self.model, partial(self.photos.pixels, framing=self.model.framing))

    def fill(self, photos: Iterable[str], layers: Iterable[str], with_logits: bool = False) -> None:
        labels_of = {photo: list[int]() for photo in photos}
        rows = RequiredRows(self.store, list(layers), labels_of, "logit", frozenset(labels_of if with_logits else ()))
        extract(self.model, "repair", rows, self.eraser.pixels)


class RemovedConcept(BaseModel):
    sought: SoughtConcept
    pairs: list[Pair]  # of its own, as far as this step may use them


@dataclass(frozen=True)
class Edits:
    """One concept among some photos."""

    shows: set[str]  # by the original model's detector
    stamped: dict[str, str]  # by photo: its copy with the concept
    covered: dict[str, str]  # and without it

    @property
    def pairs(self) -> dict[str, list[Pair]]:
        return {"stamp": [(copy, photo) for photo, copy in self.stamped.items()], "cover": list(self.covered.items())}

    def groups(self, photos: Sequence[str]) -> dict[str, list[str]]:
        """These photos and their copies, by whether they show the concept."""
        shown, plain = ([photo for photo in photos if (photo in self.shows) == side] for side in (True, False))
        return {
            "with": [*shown, *(self.stamped[photo] for photo in plain if photo in self.stamped)],
            "without": [*plain, *(self.covered[photo] for photo in shown if photo in self.covered)],
        }


class Editor:
    def __init__(
        self, concept: RemovedConcept, detectors_at: DetectorsAt, stamp: Stamp | None, of: StoredModel
    ) -> None:
        self.concept, self.name, self._stamp, self._of = concept, concept.sought.name, stamp, of
        finders = concept.sought.finders(of.store, detectors_at, of.model.framing)
        found = sorted((each for each in finders if each.facts["detected"]), key=lambda each: not each.facts["decides"])
        self._finder = next(iter(found), None)
        self._locator = next((each for each in found if each.grid and of.model.framing.rank == 2), None)

    @property
    def is_found(self) -> bool:
        return bool(self._finder)

    @property
    def hit_rate(self) -> float:
        return float(self._finder.facts["hit_rate"]) if self._finder else 0

    def edits(self, photos: Sequence[str], most: int | None = None) -> Edits:
        """The photos must be in the store. At most so many get a copy, and those are put there too."""
        limit = self._finder.facts["threshold"] if self._finder else 0
        shows = {photo for photo, peak in self._peaks(self._finder, photos).items() if peak > limit}
        chosen = [photo for photo in photos if (self._locator if photo in shows else self._stamp)][:most]
        stamped = {
            photo: self._of.photos.add_stamped(photo, self._stamp)
            for photo in chosen
            if self._stamp and photo not in shows
        }
        self._of.fill(stamped.values(), self.concept.sought.layers)
        return Edits(shows, stamped, self._covered([photo for photo in chosen if photo in shows]))

    def _covered(self, photos: list[str]) -> dict[str, str]:
        """None where most covers fail, as they do for a concept that fills the photo."""
        of, finder, copies = self._of, self._locator, {}
        for photo in photos if finder else ():
            assert finder
            [heat] = finder.maps(of.store.activations(finder.facts["layer"]).rows([photo])[:, :])
            in_photo = partial(of.model.framing.in_photo, size=of.photos.size_of(photo))
            copies[photo] = of.photos.add_covered(cover_for(photo, heat, in_photo)[0])
        of.fill(copies.values(), self.concept.sought.layers)
        peaks = self._peaks(finder, [*copies, *copies.values()])
        hidden = {photo: copy for photo, copy in copies.items() if peaks[copy] < HIDDEN * peaks[photo]}
        return hidden if 2 * len(hidden) > len(copies) else {}

    def _peaks(self, finder: Finder | None, photos: Sequence[str]) -> Mapping[str, float]:
        if not (finder and photos):
            return {}
        rows = self._of.store.activations(finder.facts["layer"]).rows(photos)
        parts = [finder.read(rows[start : start + AT_ONCE, :])[0] for start in range(0, len(photos), AT_ONCE)]
        return dict(zip(photos, np.concatenate(parts).tolist(), strict=True))
