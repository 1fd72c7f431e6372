"""The crops that stand for some images. They depend on those alone, so every model and word gets the same ones."""

import hashlib
from collections.abc import Mapping, Sequence

from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.word_regions import BoxCrop

SIDE = 0.36  # of the image's width, and of its height
USUAL_CROPS = 600  # of all the sets together
FEWEST_CROPS, MOST_CROPS = 50, 200  # of one set
MOST_OF_AN_IMAGE = 8


def random_crops(photos: Sequence[str], count: int, purpose: str) -> list[BoxCrop]:
    """The images take turns. A crop's place follows from its image, so adding images keeps the other crops.

    Its middle may lie anywhere, and it is then pushed into the image. Or else few crops would reach the edges, where
    backgrounds and marks are.
    """
    crops = []
    for number in range(min(count, MOST_OF_AN_IMAGE * len(photos))):
        turn, index = divmod(number, len(photos))
        noise = hashlib.sha256(f"{purpose} {turn} {photos[index]}".encode()).digest()
        left, top = (round(min(max(0, byte / 255 - SIDE / 2), 1 - SIDE), 2) for byte in noise[:2])
        crops.append(BoxCrop(photo=photos[index], box=(left, top, round(left + SIDE, 2), round(top + SIDE, 2))))
    return list(dict.fromkeys(crops))


def crops_to_describe(sets: Mapping[str, ImageSet], seed: int) -> list[BoxCrop]:
    """They are cut from half of the groups. The rest are held out, so that no word is measured where it was found."""
    count = min(MOST_CROPS, max(FEWEST_CROPS, USUAL_CROPS // len(sets)))
    is_described: dict[str, bool] = {}  # by group, since one may have images in several sets
    crops = []
    for photos in sets.values():
        groups = shuffled({*map(photos.group_of, photos.files)} - is_described.keys(), seed, "words")
        is_described |= {group: number < len(groups) // 2 for number, group in enumerate(groups)}
        described = [photo for photo in photos.files if is_described[photos.group_of(photo)]]
        crops += random_crops(shuffled(described, seed, "words"), count, "words")
    return list(dict.fromkeys(crops))
