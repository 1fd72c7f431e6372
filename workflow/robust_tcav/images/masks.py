"""A mask marks a part of an image. It has 256 × 256 cells whatever the image's size, and is kept as a short text."""

import base64
import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import AfterValidator

from robust_tcav.core.blocks import Values
from robust_tcav.images.framing import Framing

SIDE = 256
Mask = NDArray[np.bool_]


def as_text(mask: Mask) -> str:
    """It may have any size. A cell is marked if any part of it is, so a thin line is not lost."""
    cells = np.asarray(Image.fromarray(mask).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)) > 0
    return base64.b64encode(zlib.compress(np.packbits(cells).tobytes())).decode()


@lru_cache(maxsize=256)
def from_text(text: str) -> Mask:
    try:
        bits = zlib.decompressobj().decompress(base64.b64decode(text), SIDE * SIDE // 8)
    except zlib.error as error:
        raise ValueError("it is not a mask") from error
    return np.unpackbits(np.frombuffer(bits, np.uint8)).reshape(SIDE, SIDE).astype(bool)


def _checked(text: str) -> str:
    from_text(text)
    return text


MaskText = Annotated[str, AfterValidator(_checked)]


def box_mask(box: Sequence[float]) -> Mask:
    """`box` is left, top, right and bottom, as shares of the image."""
    left, top, right, bottom = (round(share * SIDE, 2) for share in box)
    mask = np.zeros((SIDE, SIDE), bool)
    mask[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)] = True
    return mask


def coverage(mask: Mask, framing: Framing, size: tuple[int, int], grid: tuple[int, int]) -> Values:
    """How much of each cell is marked, in a grid of rows and columns over what the network sees of the image."""
    seen = Image.fromarray(mask.astype(np.float32)).crop(_seen_box(framing, size))
    return np.asarray(seen.resize(grid[::-1], Image.Resampling.BOX))


def mask_above(heat: NDArray[Any], level: float, framing: Framing, size: tuple[int, int]) -> Mask:
    """The other way round: from a map over what the network sees to a mask of the whole image."""
    left, top, right, bottom = _seen_box(framing, size)
    seen = Image.fromarray(heat.astype(np.float32)).resize((right - left, bottom - top), Image.Resampling.BILINEAR)
    whole = Image.new("F", (SIDE, SIDE))
    whole.paste(seen, (left, top))
    mask: Mask = np.asarray(whole) > level
    return mask


def _seen_box(framing: Framing, size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top = (min(SIDE // 2 - 1, round(SIDE * (1 - share) / 2)) for share in framing.seen_shares(size))
    return left, top, SIDE - left, SIDE - top
