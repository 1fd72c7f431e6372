"""A Keras model, with how it is fed."""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from robust_tcav.api.photos import Photo
from robust_tcav.messages import StudyError
from robust_tcav.models.outputs import target_of
from robust_tcav.study.network import GradientKind, NetworkSpec
from robust_tcav.study.problems import checked

if TYPE_CHECKING:
    from robust_tcav.network.probe import Pass


class Model:
    """`source` is a Keras model in memory, or any source that a study takes.

    Photos run from 0 to 255. Give `pixels`, the range that the model expects, or `preprocess`: the name of a Keras
    application's, or a function of a float32 batch. `labels` names the classes. `keys` are those of a study's model:
    resize, size, output, head, weights and trusted.
    """

    def __init__(
        self,
        source: Any,
        *,
        pixels: Sequence[float] | None = None,
        preprocess: str | Callable[[Any], Any] | None = None,
        labels: Sequence[str] | None = None,
        **keys: Any,
    ) -> None:
        from robust_tcav.network.probe import Network
        from robust_tcav.network.sources import LoadedModel, Scaling, load_model
        from robust_tcav.network.taps import is_model

        is_named = isinstance(source, str | os.PathLike)
        if not (is_named or is_model(source)):
            raise StudyError(f"The model must be a keras.Model or a source's name, not a {type(source).__name__}.")
        if keys.get("weights") and not is_named:
            raise StudyError("weights is for a model that is loaded here. Call load_weights on yours.")
        if pixels is not None and preprocess is not None:
            raise StudyError("Give pixels or preprocess, not both.")
        keys |= {"source": os.fspath(source)} if is_named else {}
        keys |= {"preprocess": preprocess} if isinstance(preprocess, str) else {}
        spec = checked(NetworkSpec, keys | {"pixels": None if pixels is None else list(pixels)})
        own_states = random.getstate(), np.random.get_state()  # noqa: NPY002  # loading seeds them
        loaded = load_model(spec) if is_named else LoadedModel(source)
        random.setstate(own_states[0])
        np.random.set_state(own_states[1])  # noqa: NPY002
        if callable(preprocess):
            loaded = replace(loaded, scaling=Scaling(getattr(preprocess, "__name__", "a function"), preprocess))
        self._network, self._scales_itself = Network(spec, "in memory", loaded), not callable(preprocess)
        self.card = self._network.card
        self.labels = self.card.names_of_classes(None if labels is None else [*map(str, labels)], "labels")
        self.name: str = loaded.model.name

    @property
    def layers(self) -> pd.DataFrame:
        """Each layer's `name` and `shape`, whether it is `suggested`, and why it may be `unusable`."""
        return pd.DataFrame([layer.model_dump(exclude={"path"}) for layer in self.card.layers])

    def passes(
        self, photos: Sequence[Photo], layers: Sequence[str], label: int | None, gradient: GradientKind
    ) -> Iterator["Pass"]:
        """Batch by batch, with one label's gradients if it is given."""
        arrays = [photo.content for photo in photos if isinstance(photo.content, np.ndarray)]
        if arrays and self._scales_itself:
            low, high = min(each.min() for each in arrays), max(each.max() for each in arrays)
            if low < 0 or high > 255 or (0 < high <= 1 and arrays[0].dtype.kind == "f"):
                raise StudyError(
                    f"These photos run from {low:g} to {high:g}, but pixels from 0 to 255 are expected. If they are "
                    "already as the model takes them, give preprocess=lambda batch: batch instead of pixels."
                )
        size = self._network.batch_size()
        for start in range(0, len(photos), size):
            pixels = np.stack([photo.pixels(self.card.framing) for photo in photos[start : start + size]])
            labels = np.full((len(pixels), int(label is not None)), label or 0, np.int32)
            yield self._network.run(self._network.preprocess(pixels), layers, labels, target_of(gradient))
