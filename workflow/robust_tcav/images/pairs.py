"""Concepts whose photos each have a twin without the cue: a stamp's, pairs of files, or a component's."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePath

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.stamps import Stamp

STAMPED_NEGATIVES = 50


class Pairing(BaseModel):
    """Where a concept's pairs come from. The photos with the cue are a source of their own, unless they are stamped or
    a component's.
    """

    place: str
    stamp: Stamp | None = None
    plain: ImageSource | None = None  # for a stamp, none stands for the negatives
    count: int | None = None  # of the negatives
    seed: int = 0

    @property
    def promised(self) -> int:
        """About how many pairs there will be. 0 where that is not known yet."""
        return self.plain.promised if self.plain else self.count or STAMPED_NEGATIVES

    def choose(self, shown: ImageSource | None, negatives: NegativeSource, cache: Path) -> tuple[ImageSet, ImageSet]:
        """The photos with the cue, and their twins."""
        if self.stamp:
            plain = self.plain.read(cache) if self.plain else self._some_of(negatives, cache)
            return with_stamp(plain, self.stamp), plain
        assert self.plain
        if not shown:
            return _uncovered(self.plain.read(cache)), self.plain.read(cache)
        photos = shown.read(cache)
        plain = self.plain.read(cache)
        is_whole = not (shown.count or shown.sample or shown.listing)
        twins = self._by_name(shown.digests_by_name(cache), self.plain.digests_by_name(cache), is_whole)
        if same := [photos.files[photo] for photo, twin in twins.items() if photo == twin]:
            raise StudyError(
                f"{self.place}: {listed(same)} cannot show the cue, being the same under with and without. Edit or "
                "remove them."
            )
        return _as_twins(photos, twins, plain), plain.only(set(twins.values()))

    def _some_of(self, negatives: NegativeSource, cache: Path) -> ImageSet:
        """They are in the store anyway. Ready-made sets lie in several folders, so the first of those is taken."""
        offered = negatives.folders[0].read(cache)
        sets = max(negatives.choose((), cache).items())[1]
        drawn = {photo for image_set in sets for photo in image_set.files} & offered.files.keys()
        return offered.only(shuffled(drawn, self.seed, "stamp")[: self.promised])

    def _by_name(self, with_cue: dict[str, str], names: dict[str, str], is_whole: bool) -> dict[str, str]:
        """An edited photo is often saved in another format, so a name also matches with another ending or case."""
        by_stem = defaultdict(list)
        for name in names:
            by_stem[_stem(name)].append(name)
        found = {name: [name] if name in names else by_stem[_stem(name)] for name in with_cue}
        for name, twins in found.items():
            if len(twins) > 1:
                raise StudyError(f"{self.place}: the pair of {name} could be {' or '.join(twins)}. Keep one of those.")
        unpaired = {
            ("with", "without"): [name for name, twins in found.items() if not twins],
            ("without", "with"): sorted(names.keys() - {name for group in found.values() for name in group}) * is_whole,
        }
        for (side, other), files in unpaired.items():
            if files:
                raise StudyError(
                    f"{self.place}: '{side}' has {listed(files)}, but '{other}' has no photo of that name. Pairs go by "
                    "file name. Add the missing photos, or remove these."
                )
        return {photo: names[found[name][0]] for name, photo in sorted(with_cue.items())}


def with_stamp(plain: ImageSet, stamp: Stamp) -> ImageSet:
    twins = {stamp.digest_on(photo): photo for photo in plain.files}
    files = {photo: plain.files[twins[photo]] for photo in sorted(twins)}
    return _as_twins(ImageSet(folder=plain.folder, files=files, stamp=stamp), twins, plain)


def _as_twins(photos: ImageSet, twins: Mapping[str, str], plain: ImageSet) -> ImageSet:
    """A pair is one group, so that a CAV is never tested on the twin of a photo that it was trained on."""
    groups = {photo: plain.groups.get(twin) or photos.groups.get(photo, twin) for photo, twin in twins.items()}
    return photos.model_copy(update={"twins": dict(twins), "groups": groups})


def _uncovered(covered: ImageSet) -> ImageSet:
    twins = dict(sorted((cover.photo, twin) for twin, cover in covered.covers.items()))
    files = {photo: covered.files[twin] for photo, twin in twins.items()}
    return _as_twins(ImageSet(folder=covered.folder, files=files, found_in=covered.found_in), twins, covered)


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", str(PurePath(name).with_suffix(""))).casefold()
