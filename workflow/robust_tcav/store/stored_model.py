"""A loaded model, with its store and the images that it can be shown."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.blocks import Floats, Pixels, Values
from robust_tcav.images.appearance import appearance, layout
from robust_tcav.images.arrays import displayable
from robust_tcav.images.image import ImageCollection
from robust_tcav.store.extraction import PixelsOf, extract, prepared
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import RequiredRows

DECODED_BYTES = 2**27  # a class's images are used again for each concept


class StoredModel:
    def __init__(self, model: LoadedModel, store: Store, photos: ImageCollection, layers: Sequence[str] = ()) -> None:
        """`layers` are those that the store holds, from early to late."""
        self.model = model
        self.store = store
        self.photos = photos
        self._last_layer = layers[-1] if layers else None
        framing = model.framing
        image_bytes = math.prod(framing.shape) * (1 if framing.is_picture else 4)
        self.pixels: PixelsOf = lru_cache(DECODED_BYTES // image_bytes)(partial(photos.pixels, framing=framing))
        self._logits: dict[str, Values] = {}
        self._appearance_of = cache(lambda photo: appearance(self._colours(photo)))
        self._layout_of = cache(lambda photo: layout(self._colours(photo)))

    @classmethod
    def of_files(cls, store: Path, model_key: str, network: NetworkFiles) -> Self:
        return cls(network.load(model_key), Store(store), network.images, network.manifest.layers)

    def picture(self, photo: str) -> NDArray[np.uint8]:
        return displayable(self._colours(photo))

    def appearances(self, photos: Sequence[str]) -> Floats:
        """A row for each image, which describes its pixels without the model."""
        return np.stack([self._appearance_of(photo) for photo in photos])

    def layouts(self, photos: Sequence[str]) -> Floats:
        """A row for each image, which says roughly what lies where."""
        return np.stack([self._layout_of(photo) for photo in photos])

    def _colours(self, photo: str) -> Pixels:
        return self.pixels(photo)[..., : self.model.framing.channels]

    def fill(self, photos: Iterable[str], layers: Iterable[str], with_logits: bool = False) -> None:
        """Put what it lacks of these images in the store."""
        labels_of = {photo: list[int]() for photo in photos}
        rows = RequiredRows(self.store, list(layers), labels_of, "logit", frozenset(labels_of if with_logits else ()))
        extract(self.model, self.model.network.name, rows, self.pixels)

    def logits(self, photos: Sequence[str]) -> Floats:
        """Images × classes. Those that the store lacks come from the network, and are kept only in memory."""
        row_store = self.store.logits()
        unknown = [photo for photo in dict.fromkeys(photos) if photo not in self._logits]
        if stored := [photo for photo in unknown if photo in row_store.index]:
            self._logits.update(zip(stored, row_store.rows(stored)[:, :], strict=True))
        if self._last_layer:
            self._continue_stored(self._last_layer, [photo for photo in unknown if photo not in self._logits])
        for batch, inputs in self._batches([photo for photo in unknown if photo not in self._logits]):
            self._logits.update(zip(batch, self.model.logits(inputs), strict=True))
        rows = [self._logits[photo] for photo in photos]
        return np.array(rows, np.float64).reshape(len(photos), self.model.info.class_count)

    def with_output(self, photos: Sequence[str], label: int) -> list[str]:
        """A segmentation has an output only where it finds the class."""
        return list(compress(photos, ~np.isnan(self.logits(photos)[:, label])))

    def _continue_stored(self, layer: str, photos: list[str]) -> None:
        """Those whose activations are stored exactly need only the end of the network."""
        row_store = self.store.activations(layer)
        stored = [photo for photo in photos if row_store.holds_exactly(photo)]
        for batch, inputs in self._batches(stored):
            logits = self.model.continue_from(layer, row_store.rows(batch)[:, :], inputs)
            self._logits.update(zip(batch, logits.astype(np.float32), strict=True))

    def continued(self, layer: str, photos: Sequence[str], activations: Values) -> Floats:
        """The logits of a few images when the layer gives these activations instead of theirs."""
        inputs = self.model.preprocess(np.stack([self.pixels(photo) for photo in photos]))
        return self.model.continue_from(layer, activations.reshape(len(photos), -1), inputs)

    def activations(self, layer: str, photos: Sequence[str]) -> Values:
        """A flat row for each of a few images, from the store or else from the network."""
        row_store = self.store.activations(layer)
        if all(photo in row_store.index for photo in photos):
            return row_store.rows(photos)[:, :]
        parts = [
            self.model.run(inputs, [layer], np.empty((len(batch), 0), np.int32), "logit").activations[layer]
            for batch, inputs in self._batches(photos)
        ]
        return np.concatenate(parts).reshape(len(photos), -1)

    def _batches(self, photos: Sequence[str]) -> Iterator[tuple[list[str], Values]]:
        size = self.model.batch_size()
        batches = [list(photos[start : start + size]) for start in range(0, len(photos), size)]
        return prepared(self.model, batches, self.pixels)
