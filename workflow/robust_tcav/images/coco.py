"""The regions of one category, from annotations in COCO's format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError

from robust_tcav.core.files import decoded, digest_of_file
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.images.file_names import NOT_TAKEN, images_named
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.masks import Mask
from robust_tcav.images.tables.cells import plain_text

MOST_BYTES = 10**9
Side = Annotated[int, Field(ge=1, le=30_000)]


class CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: Side
    height: Side


class Category(BaseModel):
    id: int | str
    name: str


class RunLengths(BaseModel):
    counts: list[NonNegativeInt] | str


class Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    segmentation: list[list[FiniteFloat]] | RunLengths | None = None
    bbox: list[FiniteFloat] | None = None


class CocoFile(BaseModel):
    images: list[CocoImage]
    annotations: list[Annotation]
    categories: list[Category]


class Annotations(BaseModel):
    place: str
    file: Path
    digest: str
    category: str

    def masks(self, sources: Sequence[ImageSource], cache: Path) -> Iterator[tuple[str, str, Mask]]:
        """Each annotated image's name, digest and pixels. The file may also hold images that the study lacks."""
        coco = self._read()
        wanted = {kind.id for kind in coco.categories if plain_text(kind.name) == plain_text(self.category)}
        if not wanted:
            offer = suggest(self.category, [kind.name for kind in coco.categories])
            raise StudyError(f"{self.place}: {self.file.name} has no category '{self.category}'. {offer}")
        by_image = defaultdict(list)
        for annotation in coco.annotations:
            if annotation.category_id in wanted:
                by_image[annotation.image_id].append(annotation)
        images = {image.file_name: image for image in coco.images if image.id in by_image}
        named = images_named([image.file_name for image in coco.images], sources, self.place, cache)
        photos = {name: photo for name, photo in named.items() if name in images and photo != NOT_TAKEN}
        if not photos:
            example = f", such as {min(images)}," if images else ""
            raise StudyError(
                f"{self.place}: none of the images with '{self.category}'{example} is among the study's. They go by "
                "file name. Give them as found_in."
            )
        for name, photo in sorted(photos.items()):
            try:
                yield name, photo, _drawn(by_image[images[name].id], images[name])
            except ValueError as error:
                raise StudyError(
                    f"{self.place}: an annotation of {name} is damaged: {error}. Export it again."
                ) from None

    def _read(self) -> CocoFile:
        try:
            return CocoFile.model_validate_json(decoded(self.file.read_bytes()) or "")
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join(filter(None, [".".join(map(str, problem["loc"][:3])), problem["msg"]]))
            raise StudyError(
                f"{self.place}: {self.file.name} is not in COCO's format ({cause}). Export the annotations as COCO."
            ) from None


def annotations_in(file: Path, category: str, place: str) -> Annotations:
    if not file.is_file():
        raise StudyError(f"{place}: there is no file at {file}. Correct the path.")
    if file.stat().st_size > MOST_BYTES:
        raise StudyError(f"{place}: {file} is larger than the limit of {MOST_BYTES // 10**9} GB. Export a part of it.")
    return Annotations(place=place, file=file, digest=digest_of_file(file), category=category)


def _drawn(annotations: list[Annotation], image: CocoImage) -> Mask:
    """An annotation without an outline has its box."""
    canvas = Image.new("1", (image.width, image.height))
    pen = ImageDraw.Draw(canvas)
    mask = np.zeros((image.height, image.width), bool)
    for annotation in annotations:
        if isinstance(annotation.segmentation, RunLengths):
            mask |= _from_runs(annotation.segmentation.counts, image)
        elif outlines := [points for points in annotation.segmentation or () if len(points) >= 6]:
            for points in outlines:
                pen.polygon(points, 1)
        elif annotation.bbox:
            left, top, width, height = annotation.bbox
            pen.rectangle((left, top, left + max(0, width - 1), top + max(0, height - 1)), 1)
    marked: Mask = mask | np.asarray(canvas)
    return marked


def _from_runs(counts: list[int] | str, image: CocoImage) -> Mask:
    """The runs go down the columns, and start with one that is not marked."""
    lengths = _unpacked(counts) if isinstance(counts, str) else counts
    if sum(lengths) != image.width * image.height or min(lengths) < 0:
        raise ValueError("its runs do not add up to the image's size")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(image.width, image.height).T


def _unpacked(text: str) -> list[int]:
    """A letter holds five bits of a signed number, and a sixth that says whether more follow."""
    lengths: list[int] = []
    digits: list[int] = []
    for letter in text:
        continues, digit = divmod(ord(letter) - ord("0"), 32)
        digits.append(digit)
        if not continues:
            number = sum(digit * 32**place for place, digit in enumerate(digits))
            if digits[-1] >= 16:
                number -= 32 ** len(digits)
            lengths.append(number + lengths[-2] if len(lengths) > 2 else number)  # later ones are differences
            digits = []
    return lengths
