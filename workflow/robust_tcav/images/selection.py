"""All the photos that one model is shown, by role."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, counted
from robust_tcav.images.design import Comparison, Design
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.negatives import NegativeSets, NegativeSource
from robust_tcav.images.overlaps import barred_from_negatives, unscored
from robust_tcav.images.pairs import Pairing

FEWEST_PHOTOS = 2  # one to train on and one to hold out; also the least that has a variance
CONTROL = "random"


class Selection(BaseModel):
    classes: dict[str, ImageSet]
    concepts: dict[str, ImageSet]
    negatives: dict[str, NegativeSets]  # by the name of the controls that they form
    control_of: dict[str, str]  # by concept
    left_out: dict[str, list[str]]  # by concept: its files that were among its negatives' folders
    barred: dict[str, int] = {}  # by concept: how many photos were kept out of its negatives, for any reason
    unscored: dict[str, dict[str, list[str]]] = {}  # by controls and class: the class photos that are left out
    matched: dict[str, list[str]] = {}  # by concept from a table: the columns, if any
    chosen_by: dict[str, list[str]] = {}  # by class from a table: the columns of its `where`
    grouped: dict[str, str] = {}  # by concept: the column
    spare: dict[str, ImageSet] = {}  # by concept: random photos that are in none of its negative sets
    added: dict[str, dict[str, list[ImageSet]]] = {}  # by experiment and concept: the photos to retrain it with
    shown: dict[str, dict[str, ImageSet]] = {}  # by experiment: the sets that it was given to look at
    twins: dict[str, ImageSet] = {}  # by concept from a stamp or pairs: its photos without the cue
    backgrounds: dict[str, list[ImageSet]] = {}  # by concept whose negatives are those: the study's, for its detector
    isolated: list[str] = []  # concepts that differ from their negatives in the cue alone: paired, matched or drawn
    cells: dict[str, dict[str, float]] = {}  # by photo: its values for the model's further inputs
    near_duplicates: int = 0  # how many photos were grouped for being nearly the same

    def photo_sets(self) -> Iterator[tuple[str, str, int | None, int | None, ImageSet]]:
        """Role, name, negative size, negative set and photos of every set."""
        for role, sets in (("class", self.classes), ("concept", self.concepts)):
            yield from ((role, name, None, None, photos) for name, photos in sets.items())
        for name, by_size in self.negatives.items():
            for size, group in by_size.items():
                yield from (("negative", name, size, index, photos) for index, photos in enumerate(group))
        yield from (("without", name, None, None, photos) for name, photos in self.twins.items())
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
        """The photos of a class that those controls, and their concepts, are scored on."""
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
        """A photo's name within its folder, which is that of `own_set` if it has a copy."""
        return (own_set and own_set.files.get(photo)) or self._names[photo]

    @cached_property
    def _names(self) -> dict[str, str]:
        return {photo: name for *_, image_set in self.photo_sets() for photo, name in image_set.files.items()}

    def leave_out(self, name: str, photos: Collection[str]) -> None:
        """Those of a class in which a segmentation has no pixel of it."""
        class_images = self.classes[name]
        self.classes[name] = class_images.only(class_images.files.keys() - photos).model_copy(
            update={"without_class": len(photos)}
        )
        if not all(self.scored(name, control) for control in self.negatives or [CONTROL]):
            raise StudyError(
                f"classes.{name}: the model finds no pixel of this class in its photos. Check its label, and the "
                "scaling of pixels."
            )

    def images(self, in_memory: Mapping[str, InputImage] = {}) -> ImageCollection:
        """Those that are not `in_memory` are read from their sets' folders."""
        images = ImageCollection()
        for *_, image_set in self.photo_sets():
            images.update(image_set.images(self.cells, in_memory))
        return images


class Sources(BaseModel):
    classes: dict[str, ImageSource]
    concepts: dict[str, ImageSource]  # without the stamps and components
    negatives: list[NegativeSource]
    negatives_of: dict[str, int]  # for every concept, an index into `negatives`
    pairings: dict[str, Pairing] = {}  # by concept
    background_of: dict[str, int] = {}  # by concept whose negatives are its own photos without the cue
    added: dict[str, dict[str, list[ImageSource]]] = {}  # by experiment and concept
    shown: dict[str, dict[str, ImageSource]] = {}  # by experiment and name

    def folders(self) -> list[ImageSource]:
        negatives = [folder for source in self.negatives for folder in source.folders]
        twins = [pairing.plain for pairing in self.pairings.values() if pairing.plain]
        return [*self.classes.values(), *self.concepts.values(), *twins, *negatives, *self.of_experiments()]

    def concept_sizes(self) -> list[int]:
        """How many photos each concept promises, or 0 where that is not known yet."""
        return [source.promised for source in (self.pairings | self.concepts).values()]

    def of_experiments(self) -> list[ImageSource]:
        added = [folder for by_concept in self.added.values() for group in by_concept.values() for folder in group]
        return [*added, *(folder for sets in self.shown.values() for folder in sets.values())]

    def photos_promised(self) -> int:
        """Of its classes, concepts and negative sets, before any archive is unpacked."""
        negatives = sum(negatives.promised for negatives in self.negatives)
        return sum(self.concept_sizes()) + sum(source.promised for source in self.classes.values()) + negatives

    def rows_promised(self) -> int:
        """A class photo has a gradient too."""
        return self.photos_promised() + sum(source.promised for source in self.classes.values())

    def check_counts(self, digest_cache: Path) -> None:
        """Refuse too few photos, as far as the folders have been read."""
        if all(folder.photos for folder in self.folders()):
            self.select(digest_cache)
        else:
            for negatives in self.negatives:
                if all(folder.photos for folder in negatives.folders):
                    negatives.choose((), digest_cache)

    def select(self, digest_cache: Path) -> Selection:
        classes = {name: source.read(digest_cache) for name, source in self.classes.items()}
        # Concepts share their controls where they have the same negatives, and are scored on the same class photos.
        groups: list[tuple[tuple[NegativeSets, dict[str, list[str]]], list[str]]] = []
        concepts = {}
        twins = {}
        left_out = {}
        barred_counts = {}
        spare = {}
        for name, index in self.negatives_of.items():
            source = self.negatives[index]
            if pairing := self.pairings.get(name):
                photos, twins[name] = pairing.choose(self.concepts.get(name), source, digest_cache)
                barred = set().union(
                    *(folder.read(digest_cache).files.keys() & photos.files for folder in source.folders)
                )
            else:
                photos = self.concepts[name].read(digest_cache)
                barred = barred_from_negatives(
                    self.concepts[name], [folder.read(digest_cache) for folder in source.folders]
                )
            _require_enough((pairing or self.concepts[name]).place, photos)
            concepts[name] = photos
            sets = source.choose(barred, digest_cache, photos)
            negatives = [image_set for group in sets.values() for image_set in group]
            for image_set in negatives:
                _require_enough(f"{source.place}, as a negative set of '{name}'", image_set)
            # Folders that overlap are their owner's to tidy. Rows of one table overlap by design.
            from_table = any(folder.listing for folder in source.folders)
            left_out[name] = [] if from_table else sorted(photos.files[photo] for photo in barred & photos.files.keys())
            barred_counts[name] = len(barred)
            if source.spare:
                spare[name] = source.choose_spare(barred, digest_cache, photos)
            apart = {
                key: unscored(class_images, photos, negatives if from_table else [])
                for key, class_images in classes.items()
            }
            for key in (key for key, class_images in classes.items() if len(apart[key]) == len(class_images.files)):
                raise StudyError(
                    f"concepts.{name}: the component was found in all the photos of “{key}”, or in their groups, so "
                    "none is left to score it on. Add other photos to the class."
                )
            if not (users := next((users for known, users in groups if known == (sets, apart)), [])):
                groups.append(((sets, apart), users))
            users.append(name)
        # The negatives that most concepts share are plain "random"; any others are named for their first concept.
        groups.sort(key=lambda group: -len(group[1]))
        named = {f"{CONTROL} for {group[1][0]}" if index else CONTROL: group for index, group in enumerate(groups)}
        listings = {name: source.listing for name, source in self.concepts.items() if source.listing}
        selection = Selection(
            classes=classes,
            concepts=concepts,
            negatives={control: sets for control, ((sets, _), _) in named.items()},
            control_of={concept: control for control, (_, users) in named.items() for concept in users},
            left_out=left_out,
            barred=barred_counts,
            unscored={control: apart for control, ((_, apart), _) in named.items()},
            matched={name: listing.match for name, listing in listings.items()},
            chosen_by={name: list(source.listing.where) for name, source in self.classes.items() if source.listing},
            grouped={name: listing.group for name, listing in listings.items() if listing.group},
            twins=twins,
            isolated=[*self.pairings, *(name for name, source in self.concepts.items() if source.is_isolated)],
            backgrounds={
                name: max(self.negatives[index].choose(concepts[name].files, digest_cache).items())[1]
                for name, index in self.background_of.items()
            },
            spare=spare,
            added={
                experiment: {
                    name: [source.read(digest_cache) for source in group] for name, group in by_concept.items()
                }
                for experiment, by_concept in self.added.items()
            },
            shown={
                experiment: {name: source.read(digest_cache) for name, source in sets.items()}
                for experiment, sets in self.shown.items()
            },
        )
        if cells := {photo: row for source in self.folders() for photo, row in source.cells.items()}:
            originals = (image.digest for image in selection.images().values())
            selection.cells = {photo: cells[photo] for photo in originals if photo in cells}
        self._require_cells()
        return selection

    def _require_cells(self) -> None:
        """A default would otherwise hide a misspelt column."""
        tables = [
            source.listing for source in self.folders() if source.listing and source.photos and not source.is_provided
        ]
        given = {column for source in self.folders() for cells in source.cells.values() for column in cells}
        if absent := [column for listing in tables for column, _ in listing.inputs if column not in given]:
            raise StudyError(
                f"inputs: no table has a value under '{absent[0]}', so every photo would get the default. Correct the "
                "column's name, or give that input a number."
            )


def _require_enough(place: str, photos: ImageSet) -> None:
    if len(photos.files) < FEWEST_PHOTOS:
        raise StudyError(
            f"{place}: too few photos. A CAV needs at least {FEWEST_PHOTOS} different photos on each side, but this "
            f"set has {counted(len(photos.files), 'photo')} of its own. About 50 is usual."
        )
    if photos.group_count < FEWEST_PHOTOS:
        raise StudyError(
            f"{place}: its {len(photos.files)} photos are all of one group, which counts as one case. Take photos of "
            "more groups, or check that group names a column such as the patient."
        )
