"""What one job of an experiment works on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.outputs import GradientKind, Head, gradient_factors, target_of
from robust_tcav.cavs.fitting import Contrast, Fitter
from robust_tcav.core.blocks import Floats, Matrix, products
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.tcav.gradients import ClassGradients

if TYPE_CHECKING:
    from robust_tcav.store.packs import Store


class TestedClass(BaseModel):
    label: int
    photos: list[str]
    concepts: list[str]  # those of this job that it is tested against


class ConceptData(Fitter):
    """Images are given by their digests."""

    store: Path
    layers: list[str]
    gradient: GradientKind
    head: Head
    classes: dict[str, TestedClass]
    concepts: dict[str, list[str]]
    control: str
    negatives: dict[int, list[list[str]]]  # by size
    spare: list[str]  # further random images
    added: list[str]  # the images that the user names for retraining
    noise: list[str]
    concept_files: dict[str, Path]  # the study's own CAVs
    control_file: Path | None
    permutations: int
    seed: int
    design: Design = INDEPENDENT

    @cached_property
    def _shelves(self) -> "Store":
        from robust_tcav.store.packs import Store

        return Store(self.store)

    def pooled_negatives(self, sizes: Iterable[int] | None = None) -> list[str]:
        return sorted({photo for size in sizes or self.negatives for group in self.negatives[size] for photo in group})

    def cav_photos(self, concepts: Iterable[str], sizes: Iterable[int] | None = None) -> list[str]:
        concept_images = (photo for concept in concepts for photo in self.concepts[concept])
        return list(dict.fromkeys([*concept_images, *self.pooled_negatives(sizes)]))

    def activations(self, layer: str, photos: Sequence[str]) -> Matrix:
        return self._shelves.activations(layer).rows(photos)

    def gradients(self, layer: str, name: str, photos: Sequence[str] | None = None) -> Matrix:
        """A class's stored gradients, at its own images unless others are given."""
        tested = self.classes[name]
        return self._shelves.gradients(layer, tested.label, target_of(self.gradient)).rows(photos or tested.photos)

    def logits(self, photos: Sequence[str]) -> Floats:
        return self._shelves.logits().rows(photos)[:, :].astype(np.float64)

    def factors(self, name: str, photos: Sequence[str] | None = None) -> Floats:
        logits = self.logits(photos or self.classes[name].photos)
        return gradient_factors(logits, self.classes[name].label, self.gradient, self.head)

    def sensitivities(self, layer: str, name: str, photos: Sequence[str], vector: Floats) -> Floats:
        return products(self.gradients(layer, name, photos), vector[None])[:, 0] * self.factors(name, photos)

    def slopes(
        self, layer: str, name: str, cav_photos: Sequence[str], photos: Sequence[str] | None = None
    ) -> ClassGradients:
        photos = photos or self.classes[name].photos
        gradients = self.gradients(layer, name, photos)
        factors = self.factors(name, photos)
        return ClassGradients(gradients, factors, self.activations(layer, cav_photos), cav_photos, photos)

    def saved_cavs(self, layer: str, concept: str | None, size: int | None = None) -> Iterator[Contrast]:
        """The study's own CAVs of a concept, or of the controls, for this job's methods."""
        from robust_tcav.store.cav_files import load_contrasts

        file = self.control_file if concept is None else self.concept_files[concept]
        for contrast in load_contrasts(file, layer) if file else ():
            if size in (None, contrast.negative_size):
                yield replace(contrast, cavs={method: contrast.cavs[method] for method in self.methods})
