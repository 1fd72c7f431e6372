from pathlib import Path

import numpy as np
from PIL import Image

from robust_tcav.captions.pictures import draw_set
from robust_tcav.files import digest_of, staged


def run(output: Path, picture: str, caption: str, count: int, seed: int) -> None:
    # Sets that differ in what they show share no random numbers, and so no pictures.
    rng = np.random.default_rng(int(digest_of([picture, caption, seed]), 16))
    with staged(output) as folder:
        folder.mkdir()
        for number, pixels in enumerate(draw_set(picture, caption, count, rng)):
            Image.fromarray(pixels).save(folder / f"{number:06}.png")
