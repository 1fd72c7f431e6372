"""The photos that stand for a component: those of its sheet, and the pairs that make it a concept."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.component_maps import ComponentMaps
from robust_tcav.images.components import Component
from robust_tcav.reliance.edits import cover_for
from robust_tcav.store.extraction import PixelsOf

FEWEST_PAIRS, MOST_PAIRS = 5, 50
CLEARLY_SHOWN = 0.8  # a presence: a pair without the cue would blur the concept
CROPS, MAPS = 6, 2
CROP_SIDE = 0.35  # of the photo's shorter side

InPhoto = Callable[[str, Floats], Floats]  # from points in what the network sees to those in the photo with this digest


class Example(TypedDict):
    kind: Literal["crop", "map"]
    sha256: str
    presence: float
    picture: NDArray[Any]
    photo: NotRequired[bool]  # the table also gets the whole image


def example_rows(found: ComponentMaps, index: int, pixels_of: PixelsOf) -> Iterator[Example]:
    """Its strongest crops, and then maps on other photos that show it."""
    photos = found.one_a_group(index)
    for photo in photos[:CROPS]:
        pixels = pixels_of(photo)
        (presence, x, y) = found.peaks[photo][index]
        shape = np.array(pixels.shape[:2])
        side = int(min(shape.min(), max(CROP_SIDE * shape.min(), *(2 * shape / found.grid))))
        top, left = np.clip(np.round(shape * [y, x] - side / 2).astype(int), 0, shape - side)
        crop = pixels[top : top + side, left : left + side]
        yield {"kind": "crop", "sha256": photo, "presence": presence, "picture": crop}
    mapped = [*shuffled(found.showing(index, photos[CROPS:]), found.of.seed, "maps"), *photos[:CROPS]][:MAPS]
    for photo, heat in zip(mapped, found.maps(index, mapped), strict=True):
        yield {"kind": "map", "sha256": photo, "presence": heat.max(), "photo": True, "picture": heat}


def as_concept(found: ComponentMaps, index: int, number: int, in_photo: InPhoto) -> Component:
    """It keeps the pairs in which covering takes most of the component away."""
    of = found.of
    count = max(FEWEST_PAIRS, len(found.showing(index, of.factorised, CLEARLY_SHOWN)))
    photos = found.strongest(index, of.factorised)[: min(count, 2 * MOST_PAIRS)]
    maps = zip(photos, found.maps(index, photos), strict=True)
    gains = dict(cover_for(photo, heat, partial(in_photo, photo)) for photo, heat in maps)
    covers = sorted(sorted(gains, key=lambda cover: -gains[cover])[:MOST_PAIRS], key=lambda cover: cover.photo)
    return Component(of_class=of.name, number=number, layer=found.layer, covers=covers, found_in=of.factorised)
