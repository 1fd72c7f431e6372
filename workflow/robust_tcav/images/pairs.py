"""Concepts whose images each have a twin without the cue: those of a stamp or an edit, and pairs of files."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.editing import Addition
from robust_tcav.images.file_names import stem_of
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.negatives import NegativeSource

USUAL_PAIRS = 50


class Pairing(BaseModel):
    """Where a concept's pairs come from. Unless the cue is added, the images with it are a source of their own."""

    place: str
    addition: Addition | None = None
    unknown: list[str] = []  # of a stamp's size and place, those that the class images may tell
    plain: ImageSource | None = None  # for an addition, none stands for the negatives
    count: int | None = None  # of the negatives
    seed: int = 0

    @property
    def promised(self) -> int:
        """About how many pairs there will be. 0 where that is not known yet."""
        return self.plain.promised if self.plain else self.count or USUAL_PAIRS

    def choose(self, shown: ImageSource | None, negatives: NegativeSource, cache: Path) -> tuple[ImageSet, ImageSet]:
        """The images with the cue, and their twins."""
        if self.addition:
            plain = self.plain.read(cache) if self.plain else self._some_of(negatives, cache)
            return with_addition(plain, self.addition), plain
        assert self.plain and shown
        photos = shown.read(cache)
        plain = self.plain.read(cache)
        is_whole = not (shown.count or shown.sample or shown.listing)
        twins = self._by_name(shown.digests_by_name(cache), self.plain.digests_by_name(cache), is_whole)
        if same := [photos.files[photo] for photo, twin in twins.items() if photo == twin]:
            raise StudyError(
                f"{self.place}: {listed(same)} cannot show the cue, being the same under with and without. Edit or "
                "remove them."
            )
        return as_twins(photos, twins, plain), plain.only(set(twins.values()))

    def _some_of(self, negatives: NegativeSource, cache: Path) -> ImageSet:
        """They are in the store anyway. Ready-made sets lie in several folders, so the first of those is taken."""
        offered = negatives.offered(cache)[0]
        sets = max(negatives.choose((), cache).items())[1]
        drawn = {photo for image_set in sets for photo in image_set.files} & offered.files.keys()
        return offered.only(shuffled(drawn, self.seed, "stamp")[: self.promised])

    def _by_name(self, with_cue: dict[str, str], names: dict[str, str], is_whole: bool) -> dict[str, str]:
        """An edited image is often saved in another format, so a name also matches with another ending or case."""
        by_stem = defaultdict(list)
        for name in names:
            by_stem[stem_of(name)].append(name)
        found = {name: [name] if name in names else by_stem[stem_of(name)] for name in with_cue}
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
                    f"{self.place}: '{side}' has {listed(files)}, but '{other}' has no image of that name. Pairs go by "
                    "file name. Add the missing images, or remove these."
                )
        return {photo: names[found[name][0]] for name, photo in sorted(with_cue.items())}


def with_addition(plain: ImageSet, addition: Addition) -> ImageSet:
    twins = {addition.digest_on(photo): photo for photo in plain.files}
    files = {photo: plain.files[twins[photo]] for photo in sorted(twins)}
    return as_twins(ImageSet(folder=plain.folder, files=files, addition=addition), twins, plain)


def as_twins(photos: ImageSet, twins: Mapping[str, str], plain: ImageSet) -> ImageSet:
    """A pair is one group, so that a CAV is never tested on the twin of an image that it was trained on."""
    groups = {photo: plain.groups.get(twin) or photos.groups.get(photo, twin) for photo, twin in twins.items()}
    return photos.model_copy(update={"twins": dict(twins), "groups": groups})
