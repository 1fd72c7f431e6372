"""Negative sets: drawn from a pool or from the classes, or taken from ready-made folders."""

from collections import Counter
from collections.abc import Collection
from itertools import chain, zip_longest
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, counted
from robust_tcav.images.drawing_order import drawing_order
from robust_tcav.images.folders import ImageSet, ImageSource

ON_CLASS = "The columns that choose the classes are matched unless the concept has match: []."
SETS, SET_SIZE = 10, 50  # by default
FEWEST_SETS = 3  # that a small pool is split into
NegativeSets = dict[int, list[ImageSet]]  # by negative size


class NegativeSource(BaseModel):
    place: str
    folders: list[ImageSource]
    sizes: list[int] | None = None  # given where `folders` is one pool
    sets: int = 0
    seed: int = 0
    spare: int = 0  # how many further images of the pool to take, if it has them
    adapts: bool = False  # a small pool gives fewer and smaller sets
    own: ImageSet | None = None  # the classes' images, once they are read. Without `folders`, they are the pool.

    @property
    def promised(self) -> int:
        return self.sets * max(self.sizes) if self.sizes else sum(folder.promised for folder in self.folders)

    def offered(self, digest_cache: Path) -> list[ImageSet]:
        return [self.own] if self.own else [folder.read(digest_cache) for folder in self.folders]

    def choose(self, barred: Collection[str], digest_cache: Path, concept: ImageSet | None = None) -> NegativeSets:
        """The sets for one concept. They hold no image that is `barred`."""
        found = self.offered(digest_cache)
        usable = [photos.only(photos.files.keys() - barred) for photos in found]
        if self.own:
            return self._from_classes(usable[0])
        if self.sizes is None:
            return {int(median(len(photos.files) for photos in usable)): usable}
        pool, size = usable[0], max(self.sizes)
        # All sizes cut the same order, so the small sets cost no further passes through the network.
        order = drawing_order(pool, concept, self.seed)
        if self.adapts and len(order) >= 2 * FEWEST_SETS:
            return _fitted(pool, order)
        if len(order) < self.sets * size:
            shared = len(found[0].files) - len(pool.files)
            has = "or its groups have" if pool.groups else "has"
            caveats = f", not counting {shared:,} that the concept {has} too" if shared else ""
            caveats += f", not counting {counted(len(pool.repeats), 'exact duplicate')}" if pool.repeats else ""
            cure = "Add images to the pool, or lower sets or sizes."
            raise StudyError(
                f"{self.place}: too few images. {counted(self.sets, 'disjoint set')} of {size} need "
                f"{self.sets * size:,} images, but the pool has {len(pool.files):,}{caveats}. "
                + (_scarcest(pool, concept, len(order)) if concept and concept.strata else cure)
            )
        return {
            size: [pool.only(order[start : start + size]) for start in range(0, self.sets * size, size)]
            for size in sorted(self.sizes)
        }

    def _from_classes(self, pool: ImageSet) -> NegativeSets:
        """The classes take turns, so that each set has as many of each until one runs out."""
        if len(pool.files) < 2 * FEWEST_SETS:
            raise StudyError(
                f"{self.place}: the classes have {counted(len(pool.files), 'image')} to spare as negatives, which is "
                "too few. Add images, or give negatives."
            )
        by_class: dict[str, list[str]] = {}
        for photo in drawing_order(pool, None, self.seed):
            by_class.setdefault(pool.class_of[photo], []).append(photo)
        return _fitted(pool, [photo for photo in chain(*zip_longest(*by_class.values())) if photo])

    def choose_spare(self, barred: Collection[str], digest_cache: Path, concept: ImageSet | None = None) -> ImageSet:
        """The pool's next images after those of the sets."""
        pool = self.folders[0].read(digest_cache)
        used = self.sets * max(self.sizes or [0])
        return pool.only(drawing_order(pool.only(pool.files.keys() - barred), concept, self.seed)[used:][: self.spare])


def fitting_sets(photos: int) -> tuple[int, int]:
    """The number and size of the sets for a pool: the usual ones, or smaller where that would leave too few."""
    size = min(SET_SIZE, max(2, photos // FEWEST_SETS))
    return max(1, min(SETS, photos // size)), size


def _fitted(pool: ImageSet, order: list[str]) -> NegativeSets:
    sets, size = fitting_sets(len(order))
    return {size: [pool.only(order[start : start + size]) for start in range(0, sets * size, size)]}


def _scarcest(pool: ImageSet, concept: ImageSet, most: int) -> str:
    mix = Counter(concept.strata.values())
    held = Counter(pool.strata.values())
    stratum = min(mix, key=lambda candidate: held[candidate] / mix[candidate])
    share = f"{mix[stratum]:,} of the concept's {len(concept.files):,} images have {stratum}"
    if not held[stratum]:
        cure = "Leave those out of the concept, or match on other columns."
        return f"{share}, and none of the pool's has. {cure} {ON_CLASS}"
    return f"{share}, and only {held[stratum]:,} of the pool's. Lower sets × sizes to at most {most:,} for that mix."
