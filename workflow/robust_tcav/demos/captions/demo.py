from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from PIL import Image

from robust_tcav.core.files import digest_of
from robust_tcav.demos.base import Asked, Demo, DemoTable
from robust_tcav.demos.captions.pictures import draw_set
from robust_tcav.demos.training import Training
from robust_tcav.images.settings import PhotoGenerator


class Drawing(PhotoGenerator):
    """Generated pictures of the caption study."""

    seconds: ClassVar = 30

    picture: Literal["zebra", "tartan", "leopard", "any"] = "any"
    caption: Literal["zebra", "tartan", "leopard", "any", "wrong", "none"] = "any"

    def title(self) -> str:
        return f"{self.picture} picture, {self.caption} caption"

    def arguments(self, count: int | None, seed: int, study_seed: int) -> dict[str, Any]:
        return self.model_dump() | {"count": count, "seed": seed}

    @staticmethod
    def draw(folder: Path, picture: str, caption: str, count: int, seed: int) -> None:
        # Sets that differ in what they show share no random numbers, and so no pictures.
        rng = np.random.default_rng(int(digest_of([picture, caption, seed]), 16))
        for number, pixels in enumerate(draw_set(picture, caption, count, rng)):
            Image.fromarray(pixels).save(folder / f"{number:06}.png")


def _known_of(training: Training, asked: Asked) -> dict[str, Any] | None:
    """Its `cues` are, by class, the concepts that stand for the class's own picture and caption."""
    cues = {}
    for name, (target, concepts) in asked.items():
        if isinstance(drawing := target.generator, Drawing) and drawing.picture != "any":
            by_drawing = {images.generator: concept for concept, images in concepts.items()}
            picture = Drawing(picture=drawing.picture)
            caption = Drawing(caption=drawing.picture)
            if picture in by_drawing and caption in by_drawing:
                cues[name] = {"picture": by_drawing[picture], "caption": by_drawing[caption]}
    return {"wrong_captions": training.recipe["wrong_captions"], "cues": cues} if cues else None


_TABLES = {
    "caption_truth": DemoTable("compare_truth", ("summary",)),
    "caption_saliency": DemoTable("compare_saliency", ("caption_truth", "saliency"), pictures="saliency"),
}
DEMO = Demo("draw", Drawing, _TABLES, _known_of)
