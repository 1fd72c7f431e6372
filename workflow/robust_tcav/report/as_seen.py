"""A few images as each network sees them, since a crop can cut the cue away."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from PIL import Image, ImageOps

from robust_tcav.images.decoding import as_image, framed
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import InputImage
from robust_tcav.images.masks import coverage, from_text
from robust_tcav.images.regions import Region
from robust_tcav.images.selection import Selection
from robust_tcav.report.inlining import data_address
from robust_tcav.report.record import Record

THUMBNAIL = Framing(112, 112, 3, "pad")
DIMMED = 0.3
MOST_PHOTOS = 4  # of the classes, and of the concepts


@dataclass(frozen=True)
class SeenPhoto:
    set: str
    file: str
    whole: str
    seen: str


def as_seen(record: Record) -> list[tuple[list[str], Framing, list[SeenPhoto]]]:
    """Models that see the same images in the same way come together."""
    groups: dict[tuple[Framing, tuple[SeenPhoto, ...]], list[str]] = {}
    for name, model in record.models.items():
        framing = model.model.info.framing
        if framing.rank < 2:
            continue
        photos = [
            islice(_in_turn(record, model.photos, sets, framing), MOST_PHOTOS)
            for sets in (model.photos.classes, model.photos.concepts)
        ]
        groups.setdefault((framing, (*photos[0], *photos[1])), []).append(name)
    return [(names, framing, list(photos)) for (framing, photos), names in groups.items() if photos]


def _in_turn(record: Record, selection: Selection, sets: dict[str, ImageSet], framing: Framing) -> Iterator[SeenPhoto]:
    every = selection.images()
    images_of = {name: [every[photo] for photo in islice(photos.files, MOST_PHOTOS)] for name, photos in sets.items()}
    for place in range(MOST_PHOTOS):
        for name, images in images_of.items():
            for image in images[place : place + 1]:
                if record.withholds(image):
                    continue
                seen = as_image(image.decoded(framing)).convert("RGB")
                if sets is selection.concepts and name in selection.regions:
                    seen = _with_region(seen, selection.regions[name].by_photo[image.digest], image, framing)
                # Enlarged without smoothing, so that a small input looks as coarse as it is.
                method = Image.Resampling.NEAREST if seen.width < THUMBNAIL.width else Image.Resampling.BICUBIC
                seen = ImageOps.pad(seen, (THUMBNAIL.width, THUMBNAIL.height), method, color="white")
                yield SeenPhoto(name, str(image.name), thumbnail(image), data_address(seen))


def _with_region(seen: Image.Image, region: Region, image: InputImage, framing: Framing) -> Image.Image:
    """Only the region stays bright, so that a misplaced box shows."""
    inside = coverage(from_text(region.mask), framing, image.size, (seen.height, seen.width))
    return Image.fromarray((np.asarray(seen) * (DIMMED + (1 - DIMMED) * inside[..., None])).astype(np.uint8))


def thumbnail(image: InputImage) -> str:
    return data_address(Image.fromarray(framed(image.picture(), THUMBNAIL)))
