"""From the arguments that the Python functions share to a model and its analysis."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from robust_tcav.api.given_images import GivenImages
from robust_tcav.api.model import MODEL_KEYS, Model, refuse_unknown_keywords
from robust_tcav.backends.loaded import UnknownSizeError
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError, counted
from robust_tcav.core.settings import Names, checked
from robust_tcav.images.consistency import Sets, require_consistent, sets_of
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.near_duplicates import group_near_duplicates, thumbnail
from robust_tcav.images.selection import Selection
from robust_tcav.store.extraction import extract, leave_out_absent
from robust_tcav.store.memory import MemoryRowStore
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import RequiredRows
from robust_tcav.study.labels import class_names_of


class ModelArgument:
    """It is loaded when it is first needed, so that a wrong path is refused before that."""

    def __init__(self, function: Callable[..., Any], source: Any, keys: dict[str, Any]) -> None:
        parameters = inspect.signature(function).parameters.items()
        refuse_unknown_keywords(
            keys, [*(name for name, parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY), *MODEL_KEYS]
        )
        if isinstance(source, Model) and keys:
            raise StudyError(f"{', '.join(keys)} cannot be changed here. Give it to Model.")
        self._source, self._keys = source, keys
        self.label_counts: dict[str, int] = {}  # of the data sets whose labels are matched by index

    @cached_property
    def _with_own_size(self) -> Model | None:
        with suppress(UnknownSizeError):
            return self._source.renewed() if isinstance(self._source, Model) else Model(self._source, **self._keys)
        return None

    def array_shape(self) -> tuple[int, ...] | None:
        return self._with_own_size.array_shape if self._with_own_size else None

    def class_names(self) -> list[str] | None:
        if self._with_own_size:
            return self._with_own_size.labels
        return (labels := self._keys.get("labels")) and [*map(str, class_names_of(labels, Path()))]

    def given_images(self, seed: int, describer: Any) -> GivenImages:
        keys = vars(self._source.loaded.spec) if isinstance(self._source, Model) else self._keys
        return GivenImages(seed, self.array_shape, describer, may_use_gpu=keys.get("device") != "cpu")

    def loaded(self, given_images: GivenImages) -> Model:
        """One without a size takes that of the arrays."""
        keys: dict[str, Any] = self._keys | {"size": given_images.common_size()}
        model = self._with_own_size or Model(self._source, **keys)
        for place, count in self.label_counts.items():
            if count != model.info.class_count:
                raise StudyError(
                    f"{place}: the data set numbers {counted(count, 'label')}, but the model has "
                    f"{model.info.class_count}. Give the model's labels, so that they can be matched by name."
                )
        return model


def resolved(model: Model, layers: str | Sequence[str] | None, classes: Mapping[Any, Any]) -> ResolvedModel:
    chosen = model.info.choose_layers(layers and checked(Names, layers, "layers"), "layers")
    labels = {str(name): model.info.find_label(name, model.labels, f"classes.{name}") for name in classes}
    return ResolvedModel(info=model.info, layers=chosen, labels=labels, class_names=model.labels)


def check_images(
    selection: Selection, chosen: ResolvedModel, model: Model, images: ImageCollection, further: Sets = ()
) -> None:
    """Refuse sets on a wrong scale, the `further` ones too, and prepare the selection as a study's extraction does.

    That leaves out the class images in which a segmentation finds no pixel of their class, and groups near-duplicates.
    """
    framing = model.info.framing
    sets = [*sets_of(selection, images), *further]
    require_consistent(sets, framing)
    for _, of_set in sets:
        model.check_range(of_set)
    if model.info.head == "segmentation":
        photos = {photo: list[int]() for image_set in selection.classes.values() for photo in image_set.files}
        rows = RequiredRows(Store(Path(), MemoryRowStore), [], photos, "logit", frozenset(photos))
        extract(model.loaded, model.name, rows, partial(images.pixels, framing=framing))
        leave_out_absent(selection, chosen, rows.store)

    def thumbnails_of(photos: Sequence[str]) -> Values:
        return np.stack([thumbnail(images.pixels(photo, framing), framing) for photo in photos])

    group_near_duplicates(selection, thumbnails_of)
