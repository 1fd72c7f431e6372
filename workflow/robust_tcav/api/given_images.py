"""The images of one call from Python, as the keys of a study. study/sources.py then assembles them as it does those.

Each argument is held here under a made-up path, which stands for it in the keys.
"""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robust_tcav.api.data_sets import Label, is_row
from robust_tcav.api.images import ImagesArgument, ShapeOf, gather, gather_labelled, is_one_photo
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.settings import checked
from robust_tcav.images.components import Component, read_component
from robust_tcav.images.decoding import read_image
from robust_tcav.images.filters import Filter, filter_named, filter_of
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.image_files import upright
from robust_tcav.images.negatives import SET_SIZE, SETS
from robust_tcav.images.selection import Selection
from robust_tcav.images.settings import Images, Matching
from robust_tcav.images.sources import Sources
from robust_tcav.images.stamps import Stamp, stamp_digest
from robust_tcav.images.word_regions import WordRegions, read_word_regions
from robust_tcav.images.word_sources import input_images
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.concepts import Concept
from robust_tcav.study.images import Negatives, TargetClass
from robust_tcav.study.questions import Question
from robust_tcav.study.sources import SourceBuilder
from robust_tcav.words.describer import Describer
from robust_tcav.words.finding import find_words
from robust_tcav.words.settings import DescriberChoice, DescriberKey, chosen_describer

SET_KEYS = ("onto", "with", "without", "found_in")
FILE_KEYS = ("stamp", "component", "regions")
PLAIN_KEYS = ("words", "edit", "box", "annotations", "category", "outside", "size", "place", "count", "seed")
CONCEPT_KEYS = (*FILE_KEYS, *SET_KEYS, "masks", *PLAIN_KEYS)


class HeldSource(ImageSource):
    """Images that a call has gathered already. `count` takes the first, in the order given."""

    images: list[Any]  # of InputImage

    def digests_by_name(self, digest_cache: Path) -> dict[str, str]:
        chosen = self.read(digest_cache).files
        return {_pairing_name(image): image.digest for image in self.images[: self.count] if image.digest in chosen}

    def input_images(self, digest_cache: Path) -> ImageCollection:
        chosen = self.read(digest_cache).files
        return ImageCollection({image.digest: image for image in self.images if image.digest in chosen})

    def offered_names(self, digest_cache: Path) -> list[str]:
        return [*map(_pairing_name, self.images)]

    def _choose(self, digest_cache: Path) -> ImageSet:
        names = {image.digest: str(image.name) for image in reversed(self.images[: self.count])}  # the first copy's
        return self._limited(ImageSet(folder=Path(), files=dict(sorted(names.items()))))


class GivenImages:
    """A call's `SetReader`."""

    def __init__(self, seed: int, shape_of: ShapeOf, describer: Any = None, may_use_gpu: bool = True) -> None:
        self._seed = seed
        self._shape_of = shape_of
        self._describer = checked(DescriberKey | None, describer, "describer")
        self._may_use_gpu = may_use_gpu
        self._sets: dict[str, HeldSource] = {}  # by path
        self._files: dict[str, Any] = {}  # stamps, components and functions, by path
        self.selected = ImageCollection()  # with the edited copies

    def classes(self, given: Mapping[Any, ImagesArgument], key: str, most: int | None = None) -> dict[str, TargetClass]:
        classes = {}
        for name, images in given.items():
            place = f"{key}.{name}"
            gathered = gather_labelled(images, place, self._shape_of)
            _require_one_class([labels for _, labels in gathered], place, key)
            classes[str(name)] = checked(TargetClass, self._hold([image for image, _ in gathered], place, most))
        return classes

    def concepts(self, given: Mapping[str, Any]) -> dict[str, Concept]:
        return {str(name): self._concept(concept, f"concepts.{name}") for name, concept in given.items()}

    def negatives(self, given: Any, sets: int | None, sizes: Any) -> Negatives | None:
        """A pool, or ready-made sets."""
        keys: dict[str, Any] = {
            key: value for key, value in {"sets": sets, "sizes": sizes}.items() if value is not None
        }
        if given is None:
            return None  # the classes give as many sets as they can
        if _are_sets(given, self._shape_of):
            keys["folders"] = [self._hold_set(images, "negatives") for images in given]
        else:
            keys["pool"] = self._hold_set(given, "negatives")
        return checked(Negatives, keys, "negatives")

    def some_negatives(self, given: Any) -> Negatives | None:
        """As one set, for a step that fits no CAVs: those that a study would draw, or all if there are fewer."""
        if given is None:
            return None
        sets = given if _are_sets(given, self._shape_of) else [given]
        images = [image for image_set in sets for image in self._gather(image_set, "negatives")]
        return checked(Negatives, {"folders": self._hold(images, "negatives", SETS * SET_SIZE)})

    def select(
        self,
        classes: dict[str, TargetClass],
        concepts: dict[str, Concept],
        negatives: Negatives | None,
        steps: Mapping[str, ModelStep] = {},
    ) -> Selection:
        """Every class is asked about every concept. The images that are not selected are let go."""
        try:
            question = Question("", classes, concepts, {name: list(concepts) for name in classes}, negatives)
        except ValueError as error:
            raise StudyError(str(error)) from None
        sources = SourceBuilder(question, self, self._seed, steps).sources()
        self._find_words(sources)
        selection = sources.select(Path())
        held = {image.digest: image for source in self._sets.values() for image in source.images}
        self.selected = selection.images(held)
        self._sets.clear()
        return selection

    def describer_choice(self, is_needed: bool) -> DescriberChoice | None:
        return chosen_describer(self._describer, is_needed, self._may_use_gpu, Path())

    @cached_property
    def describer(self) -> Describer:
        choice = self.describer_choice(is_needed=True)
        assert choice
        return Describer(choice, None)

    def _find_words(self, sources: Sources) -> None:
        for source in sources.words.values():
            if source.words:
                images = input_images(source.images, Path())
                found = find_words(source.sets(Path()), images, [source.words], [], self.describer, source.seed)
                source.regions = found.regions(source.words)

    def common_size(self) -> tuple[int, ...] | None:
        """Where all the images are arrays of one size."""
        sizes = {getattr(image.content, "shape", ()) for image in self.selected.values()}
        sizes = {shape[:-1] or shape for shape in sizes}
        return sizes.pop() or None if len(sizes) == 1 else None

    def source(self, spec: Images, place: str, files: bool = False, matching: Matching | None = None) -> ImageSource:
        assert spec.path
        return self._sets[spec.path.name].model_copy(update={"count": spec.count})

    def addition(self, spec: Concept, place: str, seed: int) -> Stamp | Filter:
        if spec.edit:
            function = self._files.get(Path(spec.edit).name)
            return filter_of(function, place) if function else filter_named(spec.edit, place, seed)
        assert spec.stamp
        file, digest, picture = _stamp_picture(self._files[spec.stamp.name], place)
        return Stamp(file=file, digest=digest, size=spec.size, place=spec.place, seed=seed, picture=picture)

    def masks(self, folder: Path, place: str) -> ImageSource:
        return self._sets[folder.name]

    def component(self, file: Path, place: str) -> Component:
        given = self._files[file.name]
        return given if isinstance(given, Component) else read_component(Path(given).expanduser(), place)

    def word_regions(self, file: Path, place: str) -> WordRegions:
        given = self._files[file.name]
        return given if isinstance(given, WordRegions) else read_word_regions(Path(given).expanduser(), place)

    def _concept(self, given: Any, place: str) -> Concept:
        if not isinstance(given, Mapping):
            return checked(Concept, self._hold_set(given, place))
        unknown = [key for key in given if key not in CONCEPT_KEYS] if given else ["(none)"]
        if unknown:
            raise StudyError(f"{place}: unknown key '{unknown[0]}'. A concept takes {', '.join(CONCEPT_KEYS)}.")
        keys = dict(given)
        for key, value in given.items():
            if key in SET_KEYS:
                keys[key] = self._hold_set(value, f"{place}.{key}")
            elif key == "masks":
                keys[key] = self._hold(gather(value, f"{place}.masks", lambda: None), f"{place}.masks")
            elif key in FILE_KEYS or (key == "edit" and callable(value)):
                keys[key] = f"given.py:number{len(self._files) + 1}"
                self._files[keys[key]] = value
        return checked(Concept, keys, place)

    def _gather(self, given: ImagesArgument, place: str) -> list[InputImage]:
        return gather(given, place, self._shape_of)

    def _hold_set(self, given: ImagesArgument, place: str) -> str:
        return self._hold(self._gather(given, place), place)

    def _hold(self, images: list[InputImage], place: str, most: int | None = None) -> str:
        """The path that stands for these images."""
        path = f"set {len(self._sets) + 1}"
        folder = _folder_of(images[0])
        self._sets[path] = HeldSource(place=place, folder=folder, images=images, up_to=most, seed=self._seed)
        return path


def _require_one_class(labels: list[list[Label]], place: str, key: str) -> None:
    """Some label must be that of every image that has any."""
    given = [set(of_image) for of_image in labels if of_image]
    if given and not set.intersection(*given):
        raise StudyError(
            f"{place}: its images have the labels {listed(sorted(map(str, set.union(*given))), 5)}, so they are not "
            f"one class. Give the data set itself as {key}, or only its images of one label."
        )


def _folder_of(photo: InputImage) -> Path:
    """Its name tells the masks of one class from those of another."""
    return photo.file.parents[len(Path(_pairing_name(photo)).parts) - 1] if photo.file else Path()


def _pairing_name(photo: InputImage) -> str:
    """Arrays pair by their place in the list, and listed files by their names."""
    if isinstance(photo.name, int):
        return f"image {photo.name}"
    return Path(photo.name).name if photo.content == Path(photo.name).expanduser() else photo.name


def _stamp_picture(given: Any, place: str) -> tuple[Path, str, Image.Image]:
    if isinstance(given, str | os.PathLike):
        digest = stamp_digest(file := Path(given).expanduser(), place)
        return file, digest, read_image(file, digest, "stamp").convert("RGBA")
    if not isinstance(given, Image.Image) and not (is_one_photo(given, lambda: None) and given.dtype == np.uint8):
        raise StudyError(f"{place}.stamp: give a file, a PIL image, or a uint8 array of height × width × 4 channels.")
    picture = upright(given if isinstance(given, Image.Image) else Image.fromarray(given.squeeze())).convert("RGBA")
    return Path(place), hashlib.sha256(f"{picture.size}".encode() + picture.tobytes()).hexdigest(), picture


def _are_sets(given: Any, shape_of: ShapeOf) -> bool:
    if not (isinstance(given, list | tuple) and given):
        return False
    return (
        Path(first).expanduser().is_dir()
        if isinstance(first := given[0], str | os.PathLike)
        else not (is_one_photo(first, shape_of) or is_row(first))
    )
