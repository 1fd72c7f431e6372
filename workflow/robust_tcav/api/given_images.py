"""The photos of one call from Python, each set as if it were a folder that has been read."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robust_tcav.api.images import ImagesArgument, ShapeOf, gather, is_one_photo
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import checked
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.components import Component, no_photos_of, read_component
from robust_tcav.images.decoding import read_image
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.image_files import upright
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.pairs import Pairing
from robust_tcav.images.selection import Selection, Sources
from robust_tcav.images.stamps import Stamp, stamp_digest
from robust_tcav.study.concepts import Concept
from robust_tcav.study.images import SET_SIZE, SETS, Negatives

PHOTO_KEYS = ("stamp", "onto", "with", "without", "component", "found_in")
PAIR_KEYS = (*PHOTO_KEYS, "size", "place", "count", "seed")


class GivenImages:
    def __init__(self, seed: int, shape_of: ShapeOf) -> None:
        self.photos: dict[str, InputImage] = {}
        self._seed, self._shape_of = seed, shape_of
        self.selected = ImageCollection()  # with the edited copies

    def sources(
        self,
        classes: Mapping[Any, ImagesArgument],
        concepts: Mapping[str, Any],
        negatives: Any,
        sizes: dict[str, Any],
        stand_ins: dict[str, ImageSource] | None = None,
    ) -> Sources:
        """`sizes` has the keys that cut a pool into sets. `stand_ins` are the classes if none is given."""
        class_sources = (
            {str(name): self._add(photos, f"classes.{name}") for name, photos in classes.items()} or stand_ins or {}
        )
        shared = [] if negatives is None and not concepts else [self._negatives(negatives, sizes)]
        sources = Sources(classes=class_sources, concepts={}, negatives=shared, negatives_of={})
        for name, given in ((str(name), given) for name, given in concepts.items()):
            sources.negatives_of[name] = 0
            place = f"concepts.{name}"
            shown, pairing = (
                self._pairs(given, place, class_sources)
                if isinstance(given, Mapping)
                else (self._add(given, place), None)
            )
            sources.concepts |= {name: shown} if shown else {}
            sources.pairings |= {name: pairing} if pairing else {}
            if pairing and pairing.plain:
                sources.negatives_of[name] = len(sources.negatives)
                sources.background_of[name] = 0
                sources.negatives.append(NegativeSource(place=place, folders=[pairing.plain]))
        return sources

    def some(self, negatives: Any, count: int = SETS * SET_SIZE) -> list[list[InputImage]]:
        """As one ready-made set: those that a study would draw first."""
        sets = negatives if _are_sets(negatives, self._shape_of) else [negatives]
        photos = {photo.digest: photo for image_set in sets for photo in self._gather(image_set, "negatives")}
        return [[photos[digest] for digest in shuffled(photos, self._seed, "negatives")[:count]]]

    def training(self, given: ImagesArgument, place: str, most: int) -> ImageSource:
        """Those that a study would take."""
        photos = {photo.digest: photo for photo in self._gather(given, place)}
        return self._as_source([photos[digest] for digest in shuffled(photos, self._seed, "negatives")[:most]], place)

    def select(self, sources: Sources) -> Selection:
        selection = sources.select(Path())
        self.selected = selection.images(self.photos)
        return selection

    def common_size(self) -> tuple[int, ...] | None:
        """Where all the photos are arrays of one size."""
        sizes = {getattr(photo.content, "shape", ()) for photo in self.photos.values()}
        sizes = {shape[:-1] or shape for shape in sizes}
        return sizes.pop() or None if len(sizes) == 1 else None

    def _gather(self, given: ImagesArgument, place: str) -> list[InputImage]:
        return gather(given, place, self._shape_of)

    def _add(self, given: ImagesArgument, place: str) -> ImageSource:
        return self._as_source(self._gather(given, place), place)

    def _as_source(self, photos: list[InputImage], place: str) -> ImageSource:
        self.photos |= (found := {photo.digest: photo for photo in photos})
        files = ImageSet(folder=Path(), files={digest: str(found[digest].name) for digest in sorted(found)})
        return ImageSource(place=place, folder=Path(), photos=files)

    def _negatives(self, given: Any, keys: dict[str, Any]) -> NegativeSource:
        keys = {key: value for key, value in keys.items() if value is not None}
        if _are_sets(given, self._shape_of):
            checked(Negatives, {"folders": "ready-made"} | keys, "negatives")
            return NegativeSource(place="negatives", folders=[self._add(image_set, "negatives") for image_set in given])
        spec = checked(Negatives, {"pool": "pool"} | keys, "negatives")
        pool = self._add(given, "negatives")
        return NegativeSource(place="negatives", folders=[pool], sizes=spec.sizes, sets=spec.sets, seed=self._seed)

    def _pairs(
        self, given: Mapping[str, Any], place: str, classes: Mapping[str, ImageSource]
    ) -> tuple[ImageSource | None, Pairing]:
        """The photos with the cue, unless they are stamped or a component's."""
        if unknown := [key for key in given if key not in PAIR_KEYS] or (["(none)"] if not given else []):
            raise StudyError(
                f"{place}: unknown key '{unknown[0]}'. A stamp, pairs or a component take {', '.join(PAIR_KEYS)}."
            )
        spec = checked(Concept, {key: key if key in PHOTO_KEYS else value for key, value in given.items()}, place)
        seed = self._seed if spec.seed is None else spec.seed
        if spec.stamp:
            file, digest, picture = _stamp_picture(given["stamp"], place)
            stamp = Stamp(file=file, digest=digest, size=spec.size, place=spec.place, seed=seed, picture=picture)
            onto = (
                self._as_source(self._gather(given["onto"], f"{place}.onto")[: spec.count], place)
                if spec.onto
                else None
            )
            return None, Pairing(place=place, stamp=stamp, plain=onto, count=spec.count, seed=seed)
        if spec.component:
            return None, Pairing(place=place, plain=self._with_covers(given, place, classes))
        shown, plain = (self._gather(given[key], f"{place}.{key}") for key in ("with", "without"))
        source = self._as_source(shown[: spec.count], place)
        source.count = spec.count
        pairing = Pairing(place=place, plain=self._as_source(plain, place))
        pairing.names = [
            {_pairing_name(photo): photo.digest for photo in side} for side in (shown[: spec.count], plain)
        ]
        return source, pairing

    def _with_covers(self, given: Mapping[str, Any], place: str, classes: Mapping[str, ImageSource]) -> ImageSource:
        if not isinstance(component := given["component"], Component):
            component = read_component(Path(component).expanduser(), place)
        source = self._add(given["found_in"], place) if "found_in" in given else classes.get(component.of_class)
        if not source:
            raise StudyError(f"{place}: {no_photos_of(component)}")
        return ImageSource(place=place, folder=Path(), photos=source.read(Path()).covered(component, place))


def _pairing_name(photo: InputImage) -> str:
    """Arrays pair by their place in the list, and listed files by their names."""
    if isinstance(photo.name, int):
        return f"photo {photo.name}"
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
        else not is_one_photo(first, shape_of)
    )
