import math
from typing import ClassVar

from robust_tcav.core.blocks import Floats
from robust_tcav.core.settings import Count
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import CavKeys, InSet, OfImage, Picture, columns_of
from robust_tcav.reliance.locations import peaks
from robust_tcav.reliance.places import grid_of


class MapRow(CavKeys, InSet, OfImage):
    """Its values are 0 at the negatives' mean, and 1 at the concept's."""

    mean: float
    peak: float
    peak_x: float
    peak_y: float
    photo: bool
    picture: Picture


class Maps(PhotoInspection):
    """Where in an image the concept is: the CAV, averaged over the layer's positions, applied at each of them."""

    most_photos: ClassVar = 200
    tables: ClassVar = {"maps": columns_of(MapRow)}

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
            row = MapRow(
                **cav.keys,
                set=name,
                sha256=photo,
                mean=heat.mean(),
                peak=float(peak),
                peak_x=float(x),
                peak_y=float(y),
                photo=True,
                picture=heat,
            )
            yield "maps", row
