"""All the images that one model is shown, by role."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, printable
from robust_tcav.images.design import Comparison, Design
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.negatives import NegativeSets
from robust_tcav.images.region_sources import ConceptRegions
from robust_tcav.images.word_sources import ConceptWords

CONTROL = "random"


class Selection(BaseModel):
    classes: dict[str, ImageSet]
    concepts: dict[str, ImageSet]
    negatives: dict[str, NegativeSets]  # by the name of the controls that they form
    control_of: dict[str, str]  # by concept
    left_out: dict[str, list[str]]  # by concept: its files that were among its negatives' folders
    barred: dict[str, int] = {}  # by concept: how many images were kept out of its negatives, for any reason
    unscored: dict[str, dict[str, list[str]]] = {}  # by controls and class: the class images that are left out
    matched: dict[str, list[str]] = {}  # by concept from a table: the columns, if any
    chosen_by: dict[str, list[str]] = {}  # by class from a table: the columns of its `where`
    grouped: dict[str, str] = {}  # by concept: the column
    spare: dict[str, ImageSet] = {}  # by concept: random images that are in none of its negative sets
    added: dict[str, dict[str, list[ImageSet]]] = {}  # by experiment and concept: the images to retrain it with
    shown: dict[str, dict[str, ImageSet]] = {}  # by experiment: the sets that it was given to look at
    twins: dict[str, ImageSet] = {}  # by concept that has an edit: its images without the cue
    regions: dict[str, ConceptRegions] = {}  # by concept
    words: dict[str, ConceptWords] = {}  # by concept
    backgrounds: dict[str, list[ImageSet]] = {}  # by concept whose negatives are those: the study's, for its detector
    isolated: list[str] = []  # concepts that differ from their negatives in the cue alone: paired, matched or drawn
    cells: dict[str, dict[str, float]] = {}  # by image: its values for the model's further inputs
    absent: list[ImageSet] = []  # the class images that `leave_out` took; other sets may have borrowed them
    near_duplicates: int = 0  # how many images were grouped for being nearly the same

    def photo_sets(self) -> Iterator[tuple[str, str, int | None, int | None, ImageSet]]:
        """Role, name, negative size, negative set and images of every set."""
        for role, sets in (("class", self.classes), ("concept", self.concepts)):
            yield from ((role, name, None, None, photos) for name, photos in sets.items())
        for name, by_size in self.negatives.items():
            for size, group in by_size.items():
                yield from (("negative", name, size, index, photos) for index, photos in enumerate(group))
        yield from (("without", name, None, None, photos) for name, photos in self.twins.items())
        for name, regions in self.regions.items():
            if regions.further.files:
                yield "region", name, None, None, regions.further
        for name, words in self.words.items():
            yield from (("region", name, None, None, photos) for photos in words.images if photos.files)
        for name, group in self.backgrounds.items():
            yield from (
                ("background", name, len(image_set.files), index, image_set) for index, image_set in enumerate(group)
            )
        yield from (("spare", name, None, None, photos) for name, photos in self.spare.items())
        for added in self.added.values():
            yield from (("added", name, None, None, photos) for name, group in added.items() for photos in group)
        for experiment, sets in self.shown.items():
            yield from ((experiment, name, None, None, photos) for name, photos in sets.items())

    def negative_sets(self, control: str) -> list[ImageSet]:
        return [photos for group in self.negatives[control].values() for photos in group]

    def background(self, concept: str) -> list[ImageSet]:
        """The sets that show what is usual, against which a detector finds the concept."""
        return self.backgrounds.get(concept) or max(self.negatives[self.control_of[concept]].items())[1]

    def by_size(self, control: str) -> dict[int, list[list[str]]]:
        return {size: [list(photos.files) for photos in sets] for size, sets in self.negatives[control].items()}

    def pooled(self, control: str) -> list[str]:
        return sorted({photo for photos in self.negative_sets(control) for photo in photos.files})

    def sides(self, concept: str) -> tuple[list[str], list[str]]:
        return list(self.concepts[concept].files), self.pooled(self.control_of[concept])

    def scored(self, name: str, control: str) -> list[str]:
        """The images of a class that those controls, and their concepts, are scored on."""
        return sorted(self.classes[name].files.keys() - self.unscored.get(control, {}).get(name, []))

    def design(
        self, control: str, concepts: Iterable[str] = (), classes: Iterable[str] = (), further: Iterable[ImageSet] = ()
    ) -> Design:
        """Of just these sets, so that a job does not rerun when another changes."""
        sets = [*self.negative_sets(control), *map(self.concepts.__getitem__, concepts)]
        grouped = [*map(self.classes.__getitem__, classes), *further, *sets]
        return Design(
            groups={photo: group for image_set in grouped for photo, group in image_set.groups.items()},
            strata={photo: stratum for image_set in sets for photo, stratum in image_set.strata.items()},
        )

    def comparisons(self, name: str, concepts: Iterable[str]) -> dict[str, Comparison]:
        """Of one class, by the name of the controls."""
        users = defaultdict(list)
        for concept in concepts:
            users[self.control_of[concept]].append(concept)
        return {
            key: Comparison(
                concepts=sharing, class_photos=self.scored(name, key), design=self.design(key, sharing, [name])
            )
            for key, sharing in users.items()
        }

    def file_name(self, photo: str, own_set: ImageSet | None) -> str:
        """An image's name within its folder, which is that of `own_set` if it has a copy."""
        return printable((own_set and own_set.files.get(photo)) or self._names[photo])

    @cached_property
    def _names(self) -> dict[str, str]:
        return {photo: name for *_, image_set in self.photo_sets() for photo, name in image_set.files.items()}

    def leave_out(self, name: str, photos: Collection[str]) -> None:
        """Those of a class in which a segmentation has no pixel of it."""
        class_images = self.classes[name]
        self.absent.append(class_images.only(photos))
        self.classes[name] = class_images.only(class_images.files.keys() - photos).model_copy(
            update={"without_class": len(photos)}
        )
        if not all(self.scored(name, control) for control in self.negatives or [CONTROL]):
            raise StudyError(
                f"classes.{name}: the model finds no pixel of this class in its images. Check its label, and the "
                "scaling of pixels."
            )

    def images(self, in_memory: Mapping[str, InputImage] = {}) -> ImageCollection:
        """Those that are not `in_memory` are read from their sets' folders."""
        images = ImageCollection()
        of_classes = dict(in_memory)  # other sets may borrow them
        for image_set in (*self.absent, *(photos for words in self.words.values() for photos in words.images)):
            of_classes.update(image_set.images(self.cells, in_memory))
        for role, *_, image_set in self.photo_sets():
            of_set = image_set.images(self.cells, of_classes)
            images.update(of_set)
            if role == "class":
                of_classes.update(of_set)
        return images
