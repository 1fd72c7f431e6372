"""Photos that show where a concept was found."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import QUESTION, Row
from robust_tcav.images.arrays import displayable
from robust_tcav.images.image import ImageCollection
from robust_tcav.reliance.places import grid_of
from robust_tcav.report.inlining import data_address
from robust_tcav.report.short_answer import ShortAnswer

MOST_FINDINGS = 24  # that get photos, so that the report can be mailed
SIDE = 150
DIMMED, OUTLINE = 0.35, (255, 214, 0)


@dataclass(frozen=True)
class FoundPhoto:
    source: str
    role: str  # class or concept
    file: str
    fall: float | None


FoundPhotos = dict[tuple[str, ...], list[FoundPhoto]]  # by question


def found_photos(
    answer: ShortAnswer, examples: Iterable[Row], images_of: Callable[[str], ImageCollection], shows_scans: bool
) -> FoundPhotos:
    """At the deciding layer of each of the largest findings. `images_of` takes a model's name."""
    by_layer = {tuple(row[key] for key in (*QUESTION, "layer")): row["examples"] for row in examples}
    found: FoundPhotos = {}
    for finding in answer.largest[:MOST_FINDINGS]:
        (model, name, concept) = finding.question
        layer = finding.row["layer"]
        info = answer.records[model].model.info
        photos = answer.records[model].photos
        files = photos.classes[name].files | photos.concepts[concept].files
        for with_crops in photos.words[concept].images if concept in photos.words else ():
            files |= with_crops.files
        at_layer = by_layer[model, name, concept, layer]
        grid = grid_of(info.shape_of(layer), info.framing.height, info.framing.width)
        for example in at_layer if info.framing.rank > 1 else ():
            source = images_of(model)[example["sha256"]]
            if source.may_show_text and not shows_scans:
                continue
            pixels = displayable(source.decoded(info.framing))
            peaks = [max(other["presence"]) for other in at_layer if other["role"] == example["role"]]
            share = np.array(example["presence"]) / (np.median(peaks) or 1)
            image = _lit(pixels, share[-math.prod(grid) :].reshape(grid) if grid else None)
            shown = FoundPhoto(data_address(image), example["role"], files[example["sha256"]], example["fall"])
            found.setdefault(finding.question, []).append(shown)
    return found


def _lit(pixels: NDArray[np.uint8], share: Floats | None) -> Image.Image:
    """The photo stays bright where the concept is present, and a line goes round half of the usual peak."""
    image = Image.fromarray(pixels.repeat(3 // pixels.shape[2], axis=2))
    size = tuple(max(1, round(side * SIDE / max(image.size))) for side in image.size)
    image = image.resize((size[0], size[1]), Image.Resampling.BICUBIC)
    if share is None:
        return image
    smooth = np.asarray(Image.fromarray(share.astype(np.float32)).resize(image.size, Image.Resampling.BICUBIC))
    lit = np.asarray(image) * (DIMMED + (1 - DIMMED) * np.clip(2 * smooth, 0, 1))[..., None]
    inside = Image.fromarray((smooth >= 0.5).astype(np.uint8))
    lit[np.asarray(inside.filter(ImageFilter.MaxFilter(3))) > np.asarray(inside)] = OUTLINE
    return Image.fromarray(lit.astype(np.uint8))
