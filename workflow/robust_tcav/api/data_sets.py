"""Data sets as streams of images with their labels. They are known by what they offer, so no library is imported."""

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from robust_tcav.core.messages import StudyError, cause_of, listed

IMAGE_KEYS = ("image", "img", "pixel_values", "images", "jpg", "jpeg", "png", "webp")
LABEL_KEYS = ("label", "labels", "cls", "class", "target")
MOST_IMAGES = 1_000_000
ENDLESS = -1  # the cardinality of a tf.data.Dataset that repeats

Label = int | str


def require_an_end(given: Any, place: str) -> None:
    count = int(given.cardinality()) if hasattr(given, "element_spec") else 0
    if count == ENDLESS:
        raise StudyError(f"{place}: the data set never ends. Remove its repeat(), or call take().")
    images = getattr(given, "dataset", given) if _is_loader(given) and _takes_all(given) else given
    if max(count, _length_of(images)) > MOST_IMAGES:
        raise too_many(place)


def too_many(place: str) -> StudyError:
    return StudyError(f"{place}: the data set has more than {MOST_IMAGES:,} images. Give a part of it.")


def _length_of(given: Any) -> int:
    try:
        return len(given)
    except TypeError:
        return 0


def _is_loader(given: Any) -> bool:
    return getattr(given, "batch_sampler", None) is not None


def _takes_all(loader: Any) -> bool:
    return _length_of(loader.sampler) == _length_of(loader.dataset)


def labelled_items(given: Any, place: str, image_rank: Callable[[], int]) -> Iterator[tuple[Any, list[Label]]]:
    """Each image as the data set gives it, but one by one. `image_rank` is that of one image with its channels."""
    for item in _items(given):
        image, label = _image_and_label(item, place)
        is_batch = _is_loader(given) or (
            (hasattr(given, "element_spec") or _length_of(label)) and len(getattr(image, "shape", ())) > image_rank()
        )
        if not is_batch:
            yield _opened(image, place), _labels_of(label)
            continue
        labels = label if _length_of(label) == len(image) and not isinstance(label, Mapping) else [None] * len(image)
        yield from ((one, _labels_of(of_one)) for one, of_one in zip(image, labels, strict=True))


def _items(given: Any) -> Iterator[Any]:
    if hasattr(given, "as_numpy_iterator"):
        yield from given.as_numpy_iterator()
    elif not hasattr(given, "__iter__") and hasattr(given, "__len__"):  # its __getitem__ need not raise IndexError
        yield from (given[number] for number in range(len(given)))
    else:
        yield from given


def _image_and_label(item: Any, place: str) -> tuple[Any, Any]:
    if isinstance(item, Mapping) and not _is_encoded(item):
        keys = [key for key in IMAGE_KEYS if key in item] or [key for key in item if _is_image(item[key])]
        if not keys or (len(keys) > 1 and keys[0] not in IMAGE_KEYS):
            raise StudyError(
                f"{place}: its rows have the keys {listed([*map(str, item)])}, and it is not clear which is the image. "
                "Name that one image."
            )
        return item[keys[0]], next((item[key] for key in LABEL_KEYS if key in item), None)
    if isinstance(item, tuple | list) and item and (_is_image(item[0]) or isinstance(item[0], str | os.PathLike)):
        has_inputs = isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], Mapping)
        shapes = {getattr(part, "shape", None) for part in item}
        is_clip = len(item) > 2 and isinstance(item[0], np.ndarray) and len(shapes) == 1
        if not (has_inputs or is_clip):
            return item[0], item[1] if len(item) > 1 else None
    return item, None


def is_row(item: Any) -> bool:
    """An image with its label, and not a set of images."""
    if isinstance(item, tuple | list) and len(item) == 2:
        return _is_image(item[0]) and not _is_image(item[1])
    return isinstance(item, Mapping)


def _is_image(value: Any) -> bool:
    return isinstance(value, Image.Image) or _is_encoded(value) or len(getattr(value, "shape", ())) > 0


def _is_encoded(value: Any) -> bool:
    """As Hugging Face leaves an image that it has not decoded."""
    return isinstance(value, bytes) or (isinstance(value, Mapping) and set(value) == {"bytes", "path"})


def _opened(image: Any, place: str) -> Any:
    if not _is_encoded(image):
        return image
    if not (content := image if isinstance(image, bytes) else image["bytes"]):
        return image and image["path"]
    try:
        opened = Image.open(io.BytesIO(content))
        opened.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise StudyError(f"{place}: one of its images is damaged ({cause_of(error)}). Leave it out.") from error
    return opened


def _labels_of(label: Any) -> list[Label]:
    """An array of 0 and 1 marks its labels. A list may do that too or hold their indices, so it gives none.

    Nor does anything but whole numbers and names, such as a mask.
    """
    if isinstance(label, str | bytes):
        return [label.decode() if isinstance(label, bytes) else label]
    if label is None or isinstance(label, Mapping | Image.Image) or (isinstance(label, list) and len(label) > 1):
        return []
    values = np.asarray(label.cpu() if hasattr(label, "cpu") else label)
    if values.ndim > 1 or values.dtype.kind not in "biuf" or not values.size or np.any(values % 1) or values.min() < 0:
        return []
    if values.size == 1:
        return [int(values.item())]
    return [int(index) for index in np.flatnonzero(values)] if values.max() <= 1 else []


def label_names_of(given: Any) -> Sequence[str] | None:
    """By index, as torchvision, Keras and Hugging Face keep them."""
    features = getattr(given, "features", None)
    for key, kind in features.items() if isinstance(features, Mapping) else ():
        if key in LABEL_KEYS and (names := getattr(kind, "names", None)):
            return list(names)
    for attribute in ("classes", "class_names"):
        if isinstance(names := getattr(given, attribute, None), list | tuple):
            return [str(name) for name in names]
    return label_names_of(given.dataset) if hasattr(given, "dataset") else None  # a loader or a subset


def name_of(label: Label, names: Sequence[str] | None) -> Label:
    return names[label] if names and isinstance(label, int) and label < len(names) else label
