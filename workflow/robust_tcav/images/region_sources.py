"""Concepts that are regions of images: a box, masks, annotations or a component."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, counted, listed
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.coco import Annotations
from robust_tcav.images.components import Component
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.folders import ImageSet, ImageSource, joined
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.mask_files import read_masks
from robust_tcav.images.masks import Mask, as_text, box_mask, from_text
from robust_tcav.images.pairs import USUAL_PAIRS, as_twins
from robust_tcav.images.regions import LARGEST_COVERED, Region, usual_area

MOST_FURTHER = 100  # images with a region that are neither the concept's examples nor in a class


class ConceptRegions(BaseModel):
    by_photo: dict[str, Region]
    sizes: dict[str, tuple[int, int]]  # of the examples, which give the concept's pattern
    further: ImageSet  # the images that no other set has
    is_a_place: bool  # it is in every image, whatever that shows there
    is_small: bool  # so it can be covered from the same image
    empty: list[str]  # the masks that mark nothing


class RegionSource(BaseModel):
    """It has one of `box`, `masks`, `annotations` and `component`."""

    place: str
    images: dict[str, ImageSource]  # the classes by name, or else one set
    box: tuple[float, float, float, float] | None = None
    masks: ImageSource | None = None
    annotations: Annotations | None = None
    component: Component | None = None
    outside: bool = False
    count: int | None = None
    seed: int = 0

    @property
    def promised(self) -> int:
        return self.count or USUAL_PAIRS

    def choose(self, in_classes: set[str], cache: Path) -> tuple[ImageSet, ImageSet, ConceptRegions]:
        """The examples, their twins with the region covered, and all the regions."""
        sets = {name: source.read(cache) for name, source in self.images.items()}
        offered = joined(sets) if len(sets) > 1 else next(iter(sets.values()))
        images = ImageCollection()
        for source in self.images.values():
            images.update(source.input_images(cache))
        regions, empty = self._regions(offered, images, cache)
        examples = self._examples(regions, in_classes)
        further = shuffled(regions.keys() - in_classes - set(examples), self.seed, "regions")[:MOST_FURTHER]
        kept = {photo: regions[photo] for photo in sorted({*examples, *further, *(in_classes & regions.keys())})}
        found = ConceptRegions(
            by_photo=kept,
            sizes={photo: images[photo].size for photo in examples},
            further=offered.only(further),
            is_a_place=bool(self.box or self.outside),
            is_small=usual_area(regions[photo] for photo in examples) <= LARGEST_COVERED,
            empty=empty,
        )
        return *self._pairs(offered.only(examples), regions, offered), found

    def _regions(self, offered: ImageSet, images: ImageCollection, cache: Path) -> tuple[dict[str, Region], list[str]]:
        """By image, and the names of the empty masks."""
        if self.component:
            return self._of_component(self.component, offered), []
        if self.box:
            mask = as_text(box_mask(self.box) ^ self.outside)
            return {photo: Region(photo=photo, mask=mask) for photo in offered.files}, []
        regions: dict[str, Region] = {}
        empty = []
        for name, photo, marked in self._masks(cache):
            self._require_shape(name, marked, images[photo].size)
            if not marked.any() or (self.outside and marked.all()):
                empty.append(name)
                continue
            mask = as_text(marked ^ self.outside)
            if photo in regions:  # the copies of an image may each have a mask
                mask = as_text(from_text(mask) | from_text(regions[photo].mask))
            regions[photo] = Region(photo=photo, mask=mask)
        if not regions:
            cause = f"the region is empty in {listed(empty, 3)}" if empty else "none of the chosen images has a mask"
            raise StudyError(f"{self.place}: {cause}. Mark the cue with any value but 0, and all else with 0.")
        return regions, empty

    def _masks(self, cache: Path) -> Iterator[tuple[str, str, Mask]]:
        sources = list(self.images.values())
        if self.annotations:
            return self.annotations.masks(sources, cache)
        assert self.masks
        return read_masks(self.masks, sources, cache)

    def _require_shape(self, name: str, marked: Mask, size: tuple[int, int]) -> None:
        height, width = marked.shape
        if (width, height) != size:
            cure = "Turn it as its image is shown." if (height, width) == size else "Make it at its image's size."
            raise StudyError(
                f"{self.place}: the mask of {name} is {width} × {height} pixels, but its image is {size[0]} × "
                f"{size[1]}. {cure}"
            )

    def _of_component(self, component: Component, offered: ImageSet) -> dict[str, Region]:
        """It can do without the held-out images, which only test it."""
        regions = {region.photo: region for region in component.regions}
        needed = regions.keys() & component.found_in
        if missing := needed - offered.files.keys():
            raise StudyError(
                f"{self.place}: the component is made from {counted(len(needed), 'image')} of "
                f"“{component.of_class}”, of which {len(missing)} cannot be found there. Give found_in: the images "
                "that discover ran on, unedited."
            )
        return {photo: region for photo, region in regions.items() if photo in offered.files}

    def _examples(self, regions: dict[str, Region], in_classes: set[str]) -> list[str]:
        """TCAV cannot score a class on them, so they are at most half of its images with a region."""
        if self.component:
            return sorted(regions.keys() & self.component.found_in)
        spared = len(regions) - len(in_classes & regions.keys()) // 2
        return sorted(
            shuffled(regions, self.seed, "regions")[: self.count or min(USUAL_PAIRS, max(FEWEST_SCORED, spared))]
        )

    def _pairs(self, shown: ImageSet, regions: dict[str, Region], offered: ImageSet) -> tuple[ImageSet, ImageSet]:
        covers = {(cover := regions[photo].cover()).digest: cover for photo in shown.files}
        covered = ImageSet(
            folder=shown.folder,
            files={twin: shown.files[covers[twin].photo] for twin in sorted(covers)},
            groups={twin: shown.group_of(cover.photo) for twin, cover in covers.items()},
            covers=covers,
        )
        examples = ImageSet(folder=shown.folder, files=shown.files, class_of=shown.class_of)
        if self.component:
            examples.found_in = sorted({*self.component.found_in, *map(offered.group_of, self.component.found_in)})
        return as_twins(examples, {cover.photo: twin for twin, cover in covers.items()}, covered), covered
