from typing import Annotated, ClassVar, TypedDict

import numpy as np
from pydantic import Field

from robust_tcav.core.messages import counted, ongoing
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.base import Inspection, Rows, note
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.latent.space import latent_space
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import OfImage, columns_of
from robust_tcav.reliance.places import Places

FEWEST, MOST = 20, 1000  # groups of images, and images

# The class or the concept whose images they are
Subject = TypedDict("Subject", {"class": str, "concept": str}, total=False)


class AxisKeys(Subject):
    layer: str
    axis: int


class AxisRow(AxisKeys):
    photos: int
    share: float
    stability: float
    explained: float
    explained_linearly: float


class PositionRow(AxisKeys, OfImage):
    position: float
    photo: bool


class Latent(Inspection):
    """How the images of a class or a concept differ among themselves, along the axes of a small VAE."""

    tables: ClassVar = {"latent": columns_of(AxisRow), "latent_photos": columns_of(PositionRow)}

    axes: Annotated[int, Field(ge=1, le=6)] = 3
    shown: Annotated[int, Field(ge=2, le=8)] = 7

    def run(self, model: ModelData) -> Rows:
        sets = {
            ("class", name): (tested.photos, data)
            for data in model.concept_data
            for name, tested in data.classes.items()
        }
        sets |= {
            ("concept", name): (images, data) for data in model.concept_data for name, images in data.concepts.items()
        }
        for (kind, name), (photos, data) in sets.items():
            photos = shuffled(photos, model.seed, "latent")[:MOST]
            if len(set(data.design.units(photos))) < FEWEST:
                yield note(f"“{name}” was skipped: a latent space needs {FEWEST} separate images or groups. Add some.")
                continue
            ongoing(f"latent: {name}")
            subject: Subject = {"class": name} if kind == "class" else {"concept": name}
            for layer in model.layers:
                yield from self._rows(model, data, layer, subject, photos)

    def _rows(self, model: ModelData, data: ConceptData, layer: str, subject: Subject, photos: list[str]) -> Rows:
        [name] = subject.values()
        blocks = Places(data.activations(layer, photos), model.shapes[layer]).blocks()
        pooled = np.concatenate([block.mean(axis=1, dtype=np.float64) for _, block in blocks])
        if (varying := int(np.sum(np.ptp(pooled, axis=0) > 0))) < 2:
            yield note(f"“{name}” was skipped at {layer}: its images differ in {counted(varying, 'channel')} there.")
            return
        space = latent_space(pooled, data.design.units(photos), min(self.axes, varying - 1), model.seed)
        pictured = np.linspace(0, len(photos) - 1, self.shown).round() if layer == model.middle_layer else ()
        for axis, (share, stability) in enumerate(zip(space.shares, space.stability, strict=True)):
            keys = AxisKeys(**subject, layer=layer, axis=axis + 1)
            row = AxisRow(
                **keys,
                photos=len(photos),
                share=share,
                stability=stability,
                explained=space.explained,
                explained_linearly=space.explained_linearly,
            )
            yield "latent", row
            positions = space.positions[:, axis]
            for rank, number in enumerate(np.argsort(positions, kind="stable")):
                image = PositionRow(**keys, sha256=photos[number], position=positions[number], photo=rank in pictured)
                yield "latent_photos", image
