"""The photos that stand for a component: those of its sheet, and the pairs that make it a concept."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.inputs.components import Component, Cover
from robust_tcav.scores.columns import Row
from robust_tcav.scores.locations import patch_for
from robust_tcav.stages.component_maps import ComponentMaps
from robust_tcav.store.extraction import PixelsOf

FEWEST_PAIRS, MOST_PAIRS = 5, 50
CLEARLY_SHOWN = 0.8  # a presence: a pair without the cue would blur the concept
CROPS, MAPS = 6, 2
CROP_SIDE = 0.35  # of the photo's shorter side

InPhoto = Callable[[str, Floats], Floats]  # from points in what the network sees to those in the photo with this digest


def example_rows(found: ComponentMaps, index: int, pixels_of: PixelsOf) -> Iterator[Row]:
    """Its strongest crops, and then maps on other photos that show it."""
    photos = found.one_a_group(index)
    for photo in photos[:CROPS]:
        pixels, (presence, x, y) = pixels_of(photo), found.peaks[photo][index]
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
    covers = sorted(sorted(gains, key=lambda each: -gains[each])[:MOST_PAIRS], key=lambda each: each.photo)
    return Component(of_class=of.name, number=number, layer=found.layer, covers=covers, found_in=of.factorised)


def cover_for(photo: str, heat: Values, in_photo: Callable[[Floats], Floats]) -> tuple[Cover, float]:
    """What hides the peak of this map, and how much presence that takes away."""
    rows, columns = heat.shape
    centres = np.stack(np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows), axis=2)
    is_padding = np.isin(in_photo(centres), [0, 1]).any(axis=2)
    box, source, gain = patch_for(heat, np.asarray(~is_padding))
    box, source = (in_photo(each).round(4).tolist() for each in (box, source))
    return Cover(photo=photo, box=box, source=source[0]), gain
