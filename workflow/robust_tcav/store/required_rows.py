"""Which activations, gradients and logits a study needs in one model's store."""

import math
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from pydantic import BaseModel

from robust_tcav.backends.info import ModelInfo
from robust_tcav.backends.outputs import Target
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.checksums import verify_checksum
from robust_tcav.images.array_files import is_scan
from robust_tcav.images.image import InputImage
from robust_tcav.images.image_files import has_unusual_levels
from robust_tcav.images.noise import Noise
from robust_tcav.images.selection import Selection
from robust_tcav.store.packs import RowStore, Store
from robust_tcav.store.rounding import EXACT, row_bytes


@dataclass(frozen=True)
class RequiredRows:
    store: Store
    layers: list[str]
    labels_of: dict[str, list[int]]  # by image; empty where no gradient is needed
    target: Target
    predicted: frozenset[str] = frozenset()  # images whose logits are needed, even without a gradient
    bits: int = EXACT  # of each activation and gradient that is added

    def needs_logits(self, photo: str) -> bool:
        return bool(self.labels_of[photo]) or photo in self.predicted

    def row_stores(self, photo: str) -> list[RowStore]:
        labels = self.labels_of[photo]
        return [
            *(self.store.activations(layer) for layer in self.layers),
            *(self.store.gradients(layer, label, self.target) for label in labels for layer in self.layers),
            *([self.store.logits()] if self.needs_logits(photo) else []),
        ]

    def missing(self) -> list[str]:
        return [
            photo
            for photo in self.labels_of
            if any(photo not in row_store.index for row_store in self.row_stores(photo))
        ]

    def missing_bytes(self, model: ResolvedModel) -> dict[tuple[Path, str], int]:
        """By row store and image, since two models of a study may share a store."""
        sizes = [*bytes_by_layer(model, self.bits).values()]
        missing: dict[tuple[Path, str], int] = {}
        for photo, labels in self.labels_of.items():
            # Each layer's activations, then its gradients for each label. The logits, last, are too small to count.
            rows = zip(self.row_stores(photo), sizes * (1 + len(labels)), strict=False)
            missing |= {(row_store.folder, photo): size for row_store, size in rows if photo not in row_store.index}
        return missing

    def all_row_stores(self) -> set[RowStore]:
        return {row_store for photo in self.labels_of for row_store in self.row_stores(photo)}

    def packs(self) -> list[Path]:
        """The files that hold its images."""
        return sorted({row_store.index[photo][0] for photo in self.labels_of for row_store in self.row_stores(photo)})


class ExtractionSettings(BaseModel):
    """What an extraction is asked for, besides the model and the study's images."""

    target: Target
    stores: Path
    noise: Noise | None = None
    shown_classes: dict[str, list[str]] = {}  # by experiment: whose gradients it needs at the images that it was given
    batch_size: int | None = None
    bits: int = EXACT
    audited: list[str] = []  # the concepts whose images and negatives need the model's predictions

    def required_rows(self, selection: Selection, model: ResolvedModel, store: Store | None = None) -> RequiredRows:
        """Of the model's store on disk, unless another is given."""
        images = selection.images()
        classes_of = {
            photo: [name for name, photos in selection.classes.items() if photo in photos.files] for photo in images
        }
        for experiment, classes in self.shown_classes.items():
            for photo in (photo for photos in selection.shown[experiment].values() for photo in photos.files):
                classes_of[photo] += classes
        classes_of |= dict.fromkeys(self.noise.photos(), self.noise.classes) if self.noise else {}
        labels_of = {photo: sorted({model.labels[name] for name in classes}) for photo, classes in classes_of.items()}
        audited = [name for name in self.audited if name in selection.concepts]  # words may be yet to be found
        predicted = frozenset(photo for name in audited for side in selection.sides(name) for photo in side)
        is_on_disk = store is None
        store = store or Store(self.stores / model.info.key)
        rows = RequiredRows(store, model.layers, labels_of, self.target, predicted, self.bits)
        for photo, image in images.items() if is_on_disk else ():
            needed = cache(partial(_needed_decoding, image, model.info))
            for row_store in (*rows.row_stores(photo), store.thumbnails()):
                row_store.forget_outdated(photo, needed)
        return rows


def _needed_decoding(image: InputImage, info: ModelInfo) -> int:
    """The first version that gave this file the pixels that it has now."""
    assert image.file
    if is_scan(image.file) or (info.has_new_resizing and image.size != (info.framing.width, info.framing.height)):
        return 3
    return 2 if has_unusual_levels(image.file) else 1


def bytes_by_layer(model: ResolvedModel, bits: int = EXACT) -> dict[str, int]:
    """Of one image's activations, and of each of its gradients."""
    return {
        layer.name: row_bytes(abs(math.prod(layer.shape)), bits)
        for layer in model.info.layers
        if layer.name in model.layers
    }


class Manifest(ResolvedModel):
    """What a finished extraction leaves."""

    selection: Selection
    store: Path
    packs: list[Path]  # the files that hold the study's images

    def is_intact(self) -> bool:
        return all(map(verify_checksum, self.packs))
