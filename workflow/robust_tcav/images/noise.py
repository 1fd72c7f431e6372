"""Images of uniform noise, which stand in for a class's images as a control."""

import numpy as np
from pydantic import BaseModel

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.files import digest_of
from robust_tcav.images.arrays import with_usual_cells
from robust_tcav.images.framing import Framing


class Noise(BaseModel):
    count: int
    seed: int
    classes: list[str]  # whose gradients are wanted

    def photos(self) -> list[str]:
        """Digests that name the images in the store, and seed their pixels."""
        return [digest_of(["uniform noise", self.seed, number]) for number in range(self.count)]


def noise_pixels(photo: str, framing: Framing) -> Pixels:
    """Drawn at the network's own size, since resampling would smooth it."""
    return with_usual_cells(np.random.default_rng(int(photo, 16)).integers(0, 256, framing.shape, np.uint8), framing)
