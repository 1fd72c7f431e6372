from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.core.blocks import Floats, products, row_lengths
from robust_tcav.core.settings import Count
from robust_tcav.core.tables import Row
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import CAV, PHOTO, PhotoInspection, Rows
from robust_tcav.experiments.model_data import ModelData

NEARNESS = ["cosine", "cosine_rank", "distance", "distance_rank"]


class Sort(PhotoInspection):
    """Images ranked by cosine to the CAV, by distance to the concept's mean, and by sensitivity."""

    most_photos: ClassVar = 100_000
    needs_gradients: ClassVar = True
    tables: ClassVar = {
        "sort": [*CAV, "set", "class", *PHOTO, *NEARNESS, "sensitivity", "sensitivity_rank", "shown", "photo"],
        "sort_prototypes": [*CAV, *PHOTO, *NEARNESS, "shown", "photo"],
    }

    count: Count | None = None
    shown: Annotated[int, Field(ge=1, le=8)] = 4

    def run(self, model: ModelData) -> Rows:
        for layer in model.layers:
            pictured = layer == model.middle_layer
            for cav in model.cavs(layer):
                concept_images = cav.data.concepts[cav.concept]
                for row in self._ranked(concept_images, _nearness(cav, concept_images), pictured):
                    yield "sort_prototypes", cav.keys | row
                for name, photos, classes in model.asked(cav):
                    nearness = _nearness(cav, photos)
                    for target in classes:
                        slopes = {"sensitivity": cav.data.sensitivities(layer, target, photos, cav.vector)}
                        for row in self._ranked(photos, nearness | slopes, pictured):
                            yield "sort", cav.keys | {"set": name, "class": target} | row

    def _ranked(self, photos: list[str], measures: dict[str, Floats], pictured: bool) -> list[Row]:
        """Rank 1 is the most like the concept."""
        rows: list[Row] = [{"sha256": photo, "shown": self.shown, "photo": False} for photo in photos]
        for measure, values in measures.items():
            order = np.argsort(values if measure == "distance" else -values, kind="stable")
            for rank, place in enumerate(order.tolist(), 1):
                rows[place] |= {measure: values[place], f"{measure}_rank": rank}
                rows[place]["photo"] |= pictured and not self.shown < rank <= len(photos) - self.shown
        return sorted(rows, key=lambda row: row["cosine_rank"])


def _nearness(cav: AveragedCav, photos: list[str]) -> dict[str, Floats]:
    activations = cav.data.activations(cav.layer, photos)
    along, on_mean = products(activations, np.stack([cav.vector, cav.concept_mean])).T
    lengths = row_lengths(activations)
    squares = lengths**2 - 2 * on_mean + cav.concept_mean @ cav.concept_mean
    cosines = np.divide(along, lengths, out=np.zeros_like(along), where=lengths > 0)
    return {"cosine": cosines, "distance": np.sqrt(squares.clip(0))}
