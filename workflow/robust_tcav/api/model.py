"""A model, with how it is fed."""

import difflib
import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from robust_tcav.api.serialising import serialised
from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import GradientKind, target_of
from robust_tcav.backends.protocol import Pass
from robust_tcav.backends.published import completed
from robust_tcav.backends.scaling import Scaling
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import REMOVED_KEYS, checked
from robust_tcav.images.image import InputImage
from robust_tcav.study.labels import class_names_of

MODEL_KEYS = ["labels", *(key for key in NetworkSpec.known_keys() if key != "source")]

TRANSFORM = (
    "preprocess takes a NumPy batch with channels last, so it cannot be a PyTorch transform. Give its numbers instead, "
    'as in preprocess={"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]} and size=224.'
)


def refuse_unknown_keywords(given: Iterable[str], known: Sequence[str]) -> None:
    for key in given:
        if key in REMOVED_KEYS:
            raise StudyError(REMOVED_KEYS[key])
        if key not in known:
            offer = "".join(f"Did you mean '{match}'? " for match in difflib.get_close_matches(key, known, n=1))
            raise StudyError(f"unknown keyword '{key}'. {offer}The keywords are: {', '.join(known)}.")


@contextmanager
def own_random_states() -> Iterator[None]:
    """Loading a model seeds them."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


class Model:
    """A model, with how images are fed to it. Images run from 0 to 255.

    Args:
        source: A Keras model or a PyTorch module in memory, or any source that a study takes.
        pixels: The range that the model expects, such as `(0, 1)`.
        preprocess: Instead of `pixels`: `{"mean": ..., "std": ...}`, the name of a Keras application, or a function of
            a float32 batch with channels last.
        labels: The class names in order, or a file of them.
        **keys: The other keys of a study's model, such as `size`, `resize`, `output`, `head` and `device`.
    """

    def __init__(
        self,
        source: Any,
        *,
        pixels: Sequence[float] | None = None,
        preprocess: str | Mapping[str, Any] | Callable[[Any], Any] | None = None,
        labels: Sequence[str] | Mapping[Any, Any] | str | os.PathLike[str] | None = None,
        **keys: Any,
    ) -> None:
        refuse_unknown_keywords(keys, MODEL_KEYS)
        is_named = isinstance(source, str | os.PathLike)
        if keys.get("weights") and not is_named:
            raise StudyError("weights cannot be set for a model object. Call its load_weights or load_state_dict.")
        if pixels is not None and preprocess is not None:
            raise StudyError("Give pixels or preprocess, not both.")
        keys |= {"source": os.fspath(source)} if is_named else {}
        keys |= {} if callable(preprocess) else {"preprocess": preprocess}
        keys |= {key: str(keys[key]) for key in ("weights", "device") if keys.get(key)}  # a Path, a torch.device
        spec = checked(NetworkSpec, keys | {"pixels": None if pixels is None else list(pixels)})
        names = None if labels is None else [*map(str, class_names_of(labels, Path()))]
        spec = completed(spec, names, None if is_named else source)
        if type(preprocess).__module__.startswith(("torch.", "torchvision.")):
            raise StudyError(TRANSFORM)
        scaling = (
            Scaling(getattr(preprocess, "__name__", "a function"), preprocess, None) if callable(preprocess) else None
        )
        self._arguments = (spec, "in memory", None if is_named else source, scaling)
        self._scales_itself = not scaling
        self._load()
        self.labels = self.info.names_of_classes(names, "labels")
        self.name: str = self.loaded.network.name

    @serialised
    def _load(self) -> None:
        with own_random_states():
            self.loaded = LoadedModel(*self._arguments)
        self.info = self.loaded.info

    def renewed(self) -> Self:
        """Its owner may have trained a model in memory, or loaded other weights into it."""
        if self._arguments[2] is not None and self.loaded.weights_digest() != self.info.weights_sha256:
            self._load()
        return self

    @property
    def layers(self) -> pd.DataFrame:
        """Each layer's `name` and `shape`, whether it is `suggested`, and why it may be `unusable`."""
        return pd.DataFrame([layer.model_dump(exclude={"path"}) for layer in self.info.layers])

    @property
    def array_shape(self) -> tuple[int, ...] | None:
        """What it takes, unless that is a grey or colour image."""
        return None if self.info.framing.is_picture else self.info.framing.shape

    def check_range(self, photos: Sequence[InputImage]) -> None:
        framing = self.info.framing
        in_memory = [photo for photo in photos if not photo.file]
        if in_memory and self._scales_itself and framing.is_picture and framing.has_scaling and not framing.value_range:
            extents = np.array([(array.min(), array.max()) for array in (photo.array for photo in in_memory)])
            low, high = extents.min(), extents.max()
            if low < 0 or high > 255 or (0 < high <= 1 and in_memory[0].array.dtype.kind == "f"):
                raise StudyError(
                    f"These images run from {low:g} to {high:g}, but pixels from 0 to 255 are expected. Multiply "
                    "them by 255 if they run from 0 to 1. If they are normalised, give them as they were before."
                )

    def passes(
        self, photos: Sequence[InputImage], layers: Sequence[str], label: int | None, gradient: GradientKind
    ) -> Iterator[Pass]:
        """Batch by batch, with one label's gradients if it is given."""
        self.check_range(photos)
        size = self.loaded.batch_size()
        for start in range(0, len(photos), size):
            pixels = np.stack([photo.pixels(self.info.framing) for photo in photos[start : start + size]])
            labels = np.full((len(pixels), int(label is not None)), label or 0, np.int32)
            yield self.loaded.run(self.loaded.preprocess(pixels), layers, labels, target_of(gradient))
