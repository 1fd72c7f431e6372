"""Where one model's images come from, by role, and how they are selected."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from PIL import Image
from pydantic import BaseModel

from robust_tcav.core.messages import StudyError, counted
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.crops import as_crops
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.folders import ImageSet, ImageSource, joined
from robust_tcav.images.negatives import NegativeSets, NegativeSource
from robust_tcav.images.overlaps import barred_from_negatives, unscored
from robust_tcav.images.pairs import Pairing
from robust_tcav.images.region_sources import ConceptRegions, RegionSource
from robust_tcav.images.selection import CONTROL, Selection
from robust_tcav.images.stamp_search import WIDTH, as_shown_in
from robust_tcav.images.stamps import Stamp
from robust_tcav.images.word_sources import ConceptWords, WordSource, usual_images

FEWEST_PHOTOS = 2  # one to train on and one to hold out; also the least that has a variance
SEARCHED_FOR_STAMPS = 60  # class images


class Sources(BaseModel):
    classes: dict[str, ImageSource]
    concepts: dict[str, ImageSource]  # those that have files of their own
    negatives: list[NegativeSource]
    negatives_of: dict[str, int | None]  # for every concept, an index into `negatives`; regions and words have none
    pairings: dict[str, Pairing] = {}  # by concept
    regions: dict[str, RegionSource] = {}  # by concept
    words: dict[str, WordSource] = {}  # by concept. One whose regions are yet to be found is not selected.
    background_of: dict[str, int] = {}  # by concept whose negatives are made from its own images
    added: dict[str, dict[str, list[ImageSource]]] = {}  # by experiment and concept
    shown: dict[str, dict[str, ImageSource]] = {}  # by experiment and name

    def folders(self) -> list[ImageSource]:
        """Those of images for the model."""
        negatives = [folder for source in self.negatives for folder in source.folders]
        twins = [pairing.plain for pairing in self.pairings.values() if pairing.plain]
        twins += (source for regions in (self.regions | self.words).values() for source in regions.images.values())
        return [*self.classes.values(), *self.concepts.values(), *twins, *negatives, *self.of_experiments()]

    def masks(self) -> list[ImageSource]:
        return [regions.masks for regions in self.regions.values() if regions.masks]

    def concept_sizes(self) -> list[int]:
        """How many images each concept promises, or 0 where that is not known yet."""
        return [source.promised for source in (self.pairings | self.regions | self.words | self.concepts).values()]

    def of_experiments(self) -> list[ImageSource]:
        added = [folder for by_concept in self.added.values() for group in by_concept.values() for folder in group]
        return [*added, *(folder for sets in self.shown.values() for folder in sets.values())]

    def photos_promised(self) -> int:
        """Of its classes, concepts and negative sets, before any archive is unpacked."""
        negatives = sum(negatives.promised for negatives in self.negatives)
        return sum(self.concept_sizes()) + sum(source.promised for source in self.classes.values()) + negatives

    def rows_promised(self) -> int:
        """A class image has a gradient too."""
        return self.photos_promised() + sum(source.promised for source in self.classes.values())

    def readable_negatives(self) -> list[NegativeSource]:
        """Those whose own folders have all been read."""
        return [
            source for source in self.negatives if source.folders and all(folder.photos for folder in source.folders)
        ]

    def check_counts(self, digest_cache: Path) -> None:
        """Refuse too few images, as far as the folders have been read."""
        if all(folder.photos for folder in self.folders()):
            self.select(digest_cache)
        else:
            for negatives in self.readable_negatives():
                negatives.choose((), digest_cache)

    def select(self, digest_cache: Path) -> Selection:
        return Selector(self, digest_cache).selection()


@dataclass
class ChosenConcept:
    photos: ImageSet
    negatives: NegativeSets
    twins: ImageSet | None = None
    regions: ConceptRegions | None = None
    barred: set[str] = field(default_factory=set)  # from its negatives
    is_from_table: bool = False  # of the negatives
    spare: ImageSet | None = None
    words: ConceptWords | None = None


class Selector:
    def __init__(self, sources: Sources, digest_cache: Path) -> None:
        self._sources = sources
        self._cache = digest_cache
        self._classes = {name: source.read(digest_cache) for name, source in sources.classes.items()}
        self._own = joined(self._classes)
        self._negatives = [
            source if source.folders else source.model_copy(update={"own": self._own}) for source in sources.negatives
        ]

    def selection(self) -> Selection:
        sources = self._sources
        unfound = {name for name, source in sources.words.items() if not source.regions}
        chosen = {
            name: self._concept(name, index) for name, index in sources.negatives_of.items() if name not in unfound
        }
        controls = self._controls(chosen)
        listings = {name: source.listing for name, source in sources.concepts.items() if source.listing}
        twins = {name: concept.twins for name, concept in chosen.items() if concept.twins}
        words = {name: concept.words for name, concept in chosen.items() if concept.words}
        backgrounds = {name: self._usual_images(name, found) for name, found in words.items()}
        for name in (name for name in sources.background_of if name not in sources.words):
            backgrounds[name] = self._background(name, chosen[name])
        selection = Selection(
            classes=self._classes,
            concepts={name: concept.photos for name, concept in chosen.items()},
            negatives={control: chosen[users[0]].negatives for control, (users, _) in controls.items()},
            control_of={concept: control for control, (users, _) in controls.items() for concept in users},
            left_out={name: _left_out(concept) for name, concept in chosen.items()},
            barred={name: len(concept.barred) for name, concept in chosen.items()},
            unscored={control: apart for control, (_, apart) in controls.items()},
            matched={name: listing.match for name, listing in listings.items()},
            chosen_by={name: list(source.listing.where) for name, source in sources.classes.items() if source.listing},
            grouped={name: listing.group for name, listing in listings.items() if listing.group},
            twins=twins,
            regions={name: concept.regions for name, concept in chosen.items() if concept.regions},
            words=words,
            isolated=[*twins, *words, *(name for name, source in sources.concepts.items() if source.is_isolated)],
            backgrounds=backgrounds,
            spare={name: concept.spare for name, concept in chosen.items() if concept.spare},
            added={
                step: {name: [source.read(self._cache) for source in group] for name, group in by_concept.items()}
                for step, by_concept in sources.added.items()
            },
            shown={
                step: {name: source.read(self._cache) for name, source in sets.items()}
                for step, sets in sources.shown.items()
            },
        )
        if cells := {photo: row for source in sources.folders() for photo, row in source.cells.items()}:
            originals = (image.digest for image in selection.images().values())
            selection.cells = {photo: cells[photo] for photo in originals if photo in cells}
        self._require_cells()
        return selection

    def _concept(self, name: str, index: int | None) -> ChosenConcept:
        if words := self._sources.words.get(name):
            crops, random_crops, found_words = words.choose(self._cache)
            _require_enough(words.place, crops)
            return ChosenConcept(crops, random_crops, words=found_words)
        if index is None:
            regions = self._sources.regions[name]
            photos, covered, found = regions.choose(set(self._own.files), self._cache)
            _require_enough(regions.place, photos)
            return ChosenConcept(photos, {len(covered.files): [covered]}, covered, found)
        source = self._negatives[index]
        offered = source.offered(self._cache)
        twins = None
        if pairing := self._pairing(name, source):
            photos, twins = pairing.choose(self._sources.concepts.get(name), source, self._cache)
            barred = {photo for image_set in offered for photo in image_set.files.keys() & photos.files}
        else:
            photos = self._sources.concepts[name].read(self._cache)
            barred = barred_from_negatives(self._sources.concepts[name], offered)
        _require_enough((pairing or self._sources.concepts[name]).place, photos)
        sets = source.choose(barred, self._cache, photos)
        for image_set in (image_set for group in sets.values() for image_set in group):
            _require_enough(f"{source.place}, as a negative set of '{name}'", image_set)
        is_from_table = any(folder.listing for folder in source.folders)
        spare = source.choose_spare(barred, self._cache, photos) if source.spare else None
        return ChosenConcept(photos, sets, twins, None, barred, is_from_table, spare)

    def _pairing(self, name: str, negatives: NegativeSource) -> Pairing | None:
        pairing = self._sources.pairings.get(name)
        if pairing and pairing.unknown and self._class_pictures:
            assert isinstance(pairing.addition, Stamp)
            stamp = as_shown_in(pairing.addition, pairing.unknown, self._class_pictures)
            return pairing.model_copy(update={"addition": stamp})
        if pairing or (source := self._sources.concepts[name]).is_isolated:
            return pairing
        others = (folder.input_images(self._cache) for folder in (*self._sources.classes.values(), *negatives.folders))
        crops = as_crops(source.input_images(self._cache), others, source.seed)
        return Pairing(place=source.place, addition=crops, seed=source.seed) if crops else None

    @cached_property
    def _class_pictures(self) -> list[Image.Image]:
        pictures = []
        for source in self._sources.classes.values():
            images = source.input_images(self._cache)
            count = math.ceil(SEARCHED_FOR_STAMPS / len(self._classes))
            for photo in shuffled(images, source.seed, "stamp")[:count]:
                pictures.append(picture := images[photo].displayed(shows_scans=True))
                picture.thumbnail((2 * WIDTH, 4 * WIDTH))
        return pictures

    def _controls(self, chosen: dict[str, ChosenConcept]) -> dict[str, tuple[list[str], dict[str, list[str]]]]:
        """By their name: the concepts that share them, and each class's images that those are not scored on.

        Those that most concepts share are plain "random". Any others are named for their first concept.
        """
        groups: list[tuple[list[str], dict[str, list[str]]]] = []
        for name, concept in chosen.items():
            apart = self._unscored(name, concept)
            for users, known in groups:
                if (chosen[users[0]].negatives, known) == (concept.negatives, apart):
                    users.append(name)
                    break
            else:
                groups.append(([name], apart))
        groups.sort(key=lambda group: -len(group[0]))
        return {f"{CONTROL} for {group[0][0]}" if index else CONTROL: group for index, group in enumerate(groups)}

    def _unscored(self, name: str, concept: ChosenConcept) -> dict[str, list[str]]:
        """By class."""
        negatives = [photos for group in concept.negatives.values() for photos in group if concept.is_from_table]
        apart = {key: unscored(photos, concept.photos, negatives) for key, photos in self._classes.items()}
        for key, photos in self._classes.items():
            if len(apart[key]) == len(photos.files):
                raise StudyError(
                    f"concepts.{name}: it was found in all the images of “{key}”, or in their groups, so "
                    "none is left to score it on. Add other images to the class."
                )
        return apart

    def _background(self, name: str, concept: ChosenConcept) -> list[ImageSet]:
        """Of the classes' own images, it leaves out those that are known to show the concept, if enough remain."""
        source = self._negatives[self._sources.background_of[name]]
        barred = set(concept.photos.files)
        if source.own and concept.regions:
            showing = set(concept.regions.by_photo)
            if (component := self._sources.regions[name].component) and component.of_class in self._classes:
                showing.update(self._classes[component.of_class].files)
            if len(source.own.files.keys() - showing) >= FEWEST_SCORED:
                barred = showing
            elif len(source.own.files.keys() - barred) < FEWEST_SCORED:
                barred = set()
        return max(source.choose(barred, self._cache).items())[1]

    def _usual_images(self, name: str, words: ConceptWords) -> list[ImageSet]:
        source = self._sources.words[name]
        index = self._sources.background_of.get(name)
        negatives = [] if index is None else self._negatives[index].offered(self._cache)
        return usual_images(source.sets(self._cache) | self._classes, words.regions.found_in, negatives, source.seed)

    def _require_cells(self) -> None:
        """A default would otherwise hide a misspelt column."""
        folders = self._sources.folders()
        tables = [source.listing for source in folders if source.listing and source.photos and not source.is_provided]
        given = {column for source in folders for cells in source.cells.values() for column in cells}
        if absent := [column for listing in tables for column, _ in listing.inputs if column not in given]:
            raise StudyError(
                f"inputs: no table has a value under '{absent[0]}', so every image would get the default. Correct the "
                "column's name, or give that input a number."
            )


def _left_out(concept: ChosenConcept) -> list[str]:
    """Folders that overlap are their owner's to tidy. Rows of one table overlap by design, and so may the classes."""
    is_borrowed = any(photos.class_of for group in concept.negatives.values() for photos in group)
    if concept.is_from_table or is_borrowed:
        return []
    return sorted(concept.photos.files[photo] for photo in concept.barred & concept.photos.files.keys())


def _require_enough(place: str, photos: ImageSet) -> None:
    if len(photos.files) < FEWEST_PHOTOS:
        raise StudyError(
            f"{place}: too few images. A CAV needs at least {FEWEST_PHOTOS} different images on each side, but this "
            f"set has {counted(len(photos.files), 'image')} of its own. About 50 is usual."
        )
    if photos.group_count < FEWEST_PHOTOS:
        raise StudyError(
            f"{place}: its {len(photos.files)} images are all of one group, which counts as one case. Take images of "
            "more groups, or check that group names a column such as the patient."
        )
