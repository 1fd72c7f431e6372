import math
from typing import ClassVar

from robust_tcav.core.blocks import Floats
from robust_tcav.core.settings import Count
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import CAV, PHOTO, PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.reliance.locations import peaks
from robust_tcav.reliance.places import grid_of


class Maps(PhotoInspection):
    """Where in an image the concept is: the CAV, averaged over the layer's positions, applied at each of them."""

    most_photos: ClassVar = 200
    tables: ClassVar = {"maps": [*CAV, "set", *PHOTO, "mean", "peak", "peak_x", "peak_y", "photo", "picture"]}

    count: Count = 3

    def run(self, model: ModelData) -> Rows:
        for layer in model.layers:
            if not (grid := grid_of(model.shapes[layer], model.framing.height, model.framing.width)):
                yield note(f"Skipped {layer}: its shape {tuple(model.shapes[layer])} has no grid of positions.")
                continue
            for cav in model.cavs(layer):
                yield from _map_rows(model, cav, (*grid, model.shapes[layer][-1]))


def _map_rows(model: ModelData, cav: AveragedCav, shape: tuple[int, ...]) -> Rows:
    def on_grid(flat: Floats) -> Floats:
        return flat[-math.prod(shape) :].reshape(shape)

    channels = on_grid(cav.vector).mean(axis=(0, 1))
    low, high = ((on_grid(mean) @ channels).mean() for mean in (cav.negative_mean, cav.concept_mean))
    if not high > low:
        yield note(f"“{cav.concept}” was skipped at {cav.layer}: averaged over positions, its CAV does not find it.")
        return
    for name, photos, _ in model.asked(cav):
        for photo in photos:
            [activations] = cav.data.activations(cav.layer, [photo])[:, :]
            heat = (on_grid(activations) @ channels - low) / (high - low)
            peak, x, y = peaks(heat)
            measures = {"mean": heat.mean(), "peak": peak, "peak_x": x, "peak_y": y}
            yield "maps", cav.keys | measures | {"set": name, "sha256": photo, "photo": True, "picture": heat}
