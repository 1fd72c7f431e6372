import math
from typing import ClassVar

import numpy as np

from robust_tcav.blocks import Floats
from robust_tcav.experiments.consensus import Consensus
from robust_tcav.experiments.experiment import Rows, note
from robust_tcav.experiments.inspection import CAV, PHOTO, PhotoInspection
from robust_tcav.experiments.scene import Scene
from robust_tcav.images.framing import Framing
from robust_tcav.study.section import Count

MOST_EXTRA_TOKENS = 8  # a class token, and perhaps registers, come before a transformer's patches


class Maps(PhotoInspection):
    """Where in a photo the concept is: the CAV, averaged over the layer's positions, applied at each of them."""

    most_photos: ClassVar = 200
    tables: ClassVar = {"maps": [*CAV, "set", *PHOTO, "mean", "peak", "peak_x", "peak_y", "photo", "picture"]}

    count: Count = 3

    def run(self, scene: Scene) -> Rows:
        for layer in scene.layers:
            if not (grid := grid_of(scene.shapes[layer], scene.framing)):
                yield note(f"Skipped {layer}: its shape {tuple(scene.shapes[layer])} has no grid of positions.")
                continue
            for cav in scene.cavs(layer):
                yield from _map_rows(scene, cav, (*grid, scene.shapes[layer][-1]))
        yield from scene.notes()


def grid_of(shape: list[int], framing: Framing) -> tuple[int, int] | None:
    """The rows and columns of a convolutional layer, or of the square patches that a transformer's tokens stand for."""
    if len(shape) == 3:
        grids = [(shape[0], shape[1])]
    elif len(shape) == 2:
        side = math.gcd(framing.height, framing.width)
        grids = [(framing.height // patch, framing.width // patch) for patch in range(1, side + 1) if not side % patch]
        grids = [grid for grid in grids if 0 <= shape[0] - math.prod(grid) <= MOST_EXTRA_TOKENS]
    else:
        return None
    grids = [grid for grid in grids if math.prod(grid) > 1]
    return grids[0] if len(grids) == 1 else None


def _map_rows(scene: Scene, cav: Consensus, shape: tuple[int, ...]) -> Rows:
    def on_grid(flat: Floats) -> Floats:
        return flat[-math.prod(shape) :].reshape(shape)

    channels = on_grid(cav.vector).mean(axis=(0, 1))
    low, high = ((on_grid(mean) @ channels).mean() for mean in (cav.negative_mean, cav.concept_mean))
    if not high > low:
        yield note(f"“{cav.concept}” was skipped at {cav.layer}: averaged over positions, its CAV does not find it.")
        return
    for name, photos, _ in scene.asked(cav):
        for photo in photos:
            [activations] = cav.setup.activations(cav.layer, [photo])[:, :]
            heat = (on_grid(activations) @ channels - low) / (high - low)
            y, x = (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape
            measures = {"mean": heat.mean(), "peak": heat.max(), "peak_x": x, "peak_y": y}
            yield "maps", cav.keys | measures | {"set": name, "sha256": photo, "photo": True, "picture": heat}
