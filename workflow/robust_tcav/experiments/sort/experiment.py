from collections.abc import Iterator
from typing import Annotated, ClassVar, TypedDict

import numpy as np
from pydantic import Field

from robust_tcav.core.blocks import Floats, products, row_lengths
from robust_tcav.core.settings import Count
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import PhotoInspection, Rows
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import CavKeys, InSet, OfClass, columns_of, of_class


class Nearness(TypedDict):
    """Of one image. Rank 1 is the most like the concept."""

    sha256: str
    cosine: float
    cosine_rank: int
    distance: float
    distance_rank: int


class PrototypeRow(CavKeys, Nearness):
    shown: int
    photo: bool


class SortedRow(CavKeys, InSet, OfClass, Nearness):
    sensitivity: float
    sensitivity_rank: int
    shown: int
    photo: bool


class Sort(PhotoInspection):
    """Images ranked by cosine to the CAV, by distance to the concept's mean, and by sensitivity."""

    most_photos: ClassVar = 100_000
    needs_gradients: ClassVar = True
    tables: ClassVar = {"sort": columns_of(SortedRow), "sort_prototypes": columns_of(PrototypeRow)}

    count: Count | None = None
    shown: Annotated[int, Field(ge=1, le=8)] = 4

    def run(self, model: ModelData) -> Rows:
        for layer in model.layers:
            has_pictures = layer == model.middle_layer
            for cav in model.cavs(layer):
                for prototype in self._prototypes(cav, has_pictures):
                    yield "sort_prototypes", prototype
                for name, photos, classes in model.asked(cav):
                    for row in self._sorted(cav, name, photos, classes, has_pictures):
                        yield "sort", row

    def _prototypes(self, cav: AveragedCav, has_pictures: bool) -> Iterator[PrototypeRow]:
        photos = cav.data.concepts[cav.concept]
        for near in _by_cosine(cav, photos).values():
            is_at_an_end = self._is_at_an_end([near["cosine_rank"], near["distance_rank"]], len(photos))
            yield PrototypeRow(**cav.keys, **near, shown=self.shown, photo=has_pictures and is_at_an_end)

    def _sorted(
        self, cav: AveragedCav, name: str, photos: list[str], classes: list[str], has_pictures: bool
    ) -> Iterator[SortedRow]:
        by_cosine = _by_cosine(cav, photos)
        for target in classes:
            sensitivities = cav.data.sensitivities(cav.layer, target, photos, cav.vector)
            sensitivity_ranks = _ranks(-sensitivities)
            for place, near in by_cosine.items():
                ranks = [near["cosine_rank"], near["distance_rank"], sensitivity_ranks[place]]
                yield SortedRow(
                    **cav.keys,
                    set=name,
                    **of_class(target),
                    **near,
                    sensitivity=sensitivities[place],
                    sensitivity_rank=sensitivity_ranks[place],
                    shown=self.shown,
                    photo=has_pictures and self._is_at_an_end(ranks, len(photos)),
                )

    def _is_at_an_end(self, ranks: list[int], count: int) -> bool:
        return min(ranks) <= self.shown or max(ranks) > count - self.shown


def _ranks(values: Floats) -> list[int]:
    """From 1, for the lowest."""
    return [int(place) + 1 for place in np.argsort(np.argsort(values, kind="stable"))]


def _by_cosine(cav: AveragedCav, photos: list[str]) -> dict[int, Nearness]:
    """By each image's place in `photos`, from the highest cosine down."""
    activations = cav.data.activations(cav.layer, photos)
    along, on_mean = products(activations, np.stack([cav.vector, cav.concept_mean])).T
    lengths = row_lengths(activations)
    squares = lengths**2 - 2 * on_mean + cav.concept_mean @ cav.concept_mean
    cosines = np.divide(along, lengths, out=np.zeros_like(along), where=lengths > 0)
    distances = np.sqrt(squares.clip(0))
    distance_ranks = _ranks(distances)
    return {
        place: Nearness(
            sha256=photos[place],
            cosine=cosines[place],
            cosine_rank=rank,
            distance=distances[place],
            distance_rank=distance_ranks[place],
        )
        for rank, place in enumerate(np.argsort(-cosines, kind="stable").tolist(), 1)
    }
