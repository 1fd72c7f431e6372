"""Words as a concept, from the crops that were found for them.

TCAV sets those crops against random ones. Reliance looks at their places in the whole images.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, counted
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.folders import ImageSet, ImageSource, joined
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.negatives import FEWEST_SETS, NegativeSets
from robust_tcav.images.random_crops import random_crops
from robust_tcav.images.word_regions import BoxCrop, WordRegions

GIVEN = ""  # in the place of a class, for the negatives that a study gives
RANDOM_CROPS = 30  # in each negative set
USUAL_IMAGES, FEWEST_OF_A_SET, MOST_NEGATIVES = 300, 5, 100  # that show what is usual


class ConceptWords(BaseModel):
    regions: WordRegions
    sizes: dict[str, tuple[int, int]]  # of the images that have its crops
    images: list[ImageSet]  # those, and the ones that have the random crops


class WordSource(BaseModel):
    """It has `words` to find, or `regions` that were found before, or both once the describer has run."""

    place: str
    images: dict[str, ImageSource]  # the classes by name, or else one set
    words: str | None = None
    regions: WordRegions | None = None
    seed: int = 0

    @property
    def promised(self) -> int:
        return RANDOM_CROPS

    def sets(self, cache: Path) -> dict[str, ImageSet]:
        return {name: source.read(cache) for name, source in self.images.items()}

    def choose(self, cache: Path) -> tuple[ImageSet, NegativeSets, ConceptWords]:
        """The crops, the sets of random crops, and where they all lie."""
        sets = self.sets(cache)
        offered = joined(sets)
        regions = self._within(offered)
        described = shuffled(offered.files.keys() & regions.found_in, self.seed, "words")
        others = random_crops(described, FEWEST_SETS * RANDOM_CROPS, "negatives")
        negatives = [_crops_of(offered, others[start::FEWEST_SETS]) for start in range(FEWEST_SETS)]
        shown = _crops_of(offered, regions.crops)
        shown.found_in = sorted({*regions.found_in, *map(offered.group_of, regions.found_in)})
        used = {crop.photo for crop in (*regions.crops, *others)}
        images = input_images(self.images, cache)
        found = ConceptWords(
            regions=regions,
            sizes={crop.photo: images[crop.photo].size for crop in regions.crops},
            images=[photos.only(used & photos.files.keys()) for photos in sets.values()],
        )
        return shown, {len(negatives[-1].files): negatives}, found

    def _within(self, offered: ImageSet) -> WordRegions:
        """Saved regions can do without a few of their images."""
        assert self.regions
        kept = [crop for crop in self.regions.crops if crop.photo in offered.files]
        if 2 * len(kept) <= len(self.regions.crops):
            needed = {crop.photo for crop in self.regions.crops}
            raise StudyError(
                f"{self.place}: the regions of “{self.regions.words}” lie in {counted(len(needed), 'image')}, of which "
                f"{len(needed - offered.files.keys())} cannot be found. Give found_in: the images that they were found "
                "in, unedited."
            )
        return self.regions.model_copy(update={"crops": kept})


def input_images(sources: Mapping[str, ImageSource], cache: Path) -> ImageCollection:
    images = ImageCollection()
    for source in sources.values():
        images.update(source.input_images(cache))
    return images


def usual_images(
    sets: Mapping[str, ImageSet], found_in: Collection[str], negatives: Sequence[ImageSet], seed: int
) -> list[ImageSet]:
    """What a word's detector is fitted against: some described images of each set, and some negatives.

    With the classes among them, the detector pays little heed to all else that sets a class apart.
    """
    count = max(FEWEST_OF_A_SET, USUAL_IMAGES // len(sets))
    usual = []
    for name, photos in sets.items():
        described = photos.files.keys() & found_in
        taken = shuffled(described if len(described) >= FEWEST_SCORED // 2 else photos.files, seed, "words")[:count]
        usual.append(photos.only(taken).model_copy(update={"class_of": dict.fromkeys(sorted(taken), f"set {name}")}))
    of_sets = {photo for photos in sets.values() for photo in photos.files}
    offered = {photo for photos in negatives for photo in photos.files} - of_sets
    drawn = set(shuffled(offered, seed, "negatives")[:MOST_NEGATIVES])
    for photos in negatives:
        if taken := sorted(drawn & photos.files.keys()):
            usual.append(photos.only(taken).model_copy(update={"class_of": dict.fromkeys(taken, GIVEN)}))
    return usual


def _crops_of(offered: ImageSet, crops: Sequence[BoxCrop]) -> ImageSet:
    """An image's crops are one group, so a CAV is never tested on a crop beside one that it was trained on."""
    by_digest = dict(sorted({crop.digest: crop for crop in crops}.items()))
    return ImageSet(
        folder=offered.folder,
        files={digest: offered.files[crop.photo] for digest, crop in by_digest.items()},
        groups={digest: offered.group_of(crop.photo) for digest, crop in by_digest.items()},
        crops=by_digest,
    )
