"""The images that stand for a component: those of its sheet, and the regions that make it a concept."""

from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.component_maps import ComponentMaps
from robust_tcav.images.components import Component
from robust_tcav.images.design import FEWEST_TESTED
from robust_tcav.images.masks import as_text, mask_above
from robust_tcav.images.regions import Region
from robust_tcav.store.extraction import PixelsOf
from robust_tcav.store.stored_model import StoredModel

FEWEST_EXAMPLES, MOST_EXAMPLES, MOST_TESTED = 5, 40, 30  # images
REACH = 0.35  # the presence at a region's border
CROPS, MAPS = 6, 2
CROP_SIDE = 0.35  # of the image's shorter side


class Example(TypedDict):
    kind: Literal["crop", "map"]
    sha256: str
    presence: float
    picture: NDArray[Any]
    photo: NotRequired[bool]  # the table also gets the whole image


def example_rows(found: ComponentMaps, index: int, pixels_of: PixelsOf) -> Iterator[Example]:
    """Its strongest crops, and then maps on other images that show it."""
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


def as_concept(found: ComponentMaps, index: int, stored: StoredModel) -> Component:
    """Its strongest images define it, and held-out ones test it. If too few show it, the nearest are taken."""
    of = found.of
    examples = found.strongest(index, of.factorised)
    examples = examples[: max(FEWEST_EXAMPLES, len(found.showing(index, examples)))][:MOST_EXAMPLES]
    tested = found.showing(index, of.held_out)[:MOST_TESTED]
    if len(tested) < FEWEST_TESTED:
        tested = found.strongest(index, of.held_out)[:FEWEST_TESTED]
    photos = sorted([*examples, *tested])
    regions = []
    for photo, heat in zip(photos, found.maps(index, photos), strict=True):
        mask = mask_above(heat, REACH * min(1, heat.max()), stored.model.framing, stored.photos.size_of(photo))
        regions.append(Region(photo=photo, mask=as_text(mask)))
    return Component(of_class=of.name, number=index, layer=found.layer, regions=regions, found_in=of.factorised)
