"""From an array's values to what a network takes, and to a picture that stands for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.images.framing import NOT_RESIZED, Framing
from robust_tcav.images.resizing import resampled

LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)  # as Pillow makes grey
LEEWAY = 0.25  # of the usual range, by which an array may pass its ends
OVERSHOOT = 64  # how far beyond black and white a sharp resampling can go
IMAGENET_NUMBERS = "preprocess: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}"
UNKNOWN_SCALING = (
    "say how this model wants its pixels scaled, such as pixels: [0, 1], pixels: [0, 255] (which suits a Rescaling "
    f"layer inside), preprocess: resnet50 (for Keras) or {IMAGENET_NUMBERS}. A wrong guess would give wrong scores "
    "silently."
)

Cells = Mapping[str, float]  # an image's values for the model's further inputs, by column


def require_scaling(framing: Framing) -> None:
    if not framing.has_scaling:
        raise StudyError(f"For images, {UNKNOWN_SCALING}")


def as_pixels(values: NDArray[Any], framing: Framing, name: object) -> Pixels:
    """On the scale from 0 to 255 that the model's scaling starts from, which then gives the same values back."""
    if framing.value_range:
        require_scaling(framing)
    if not (ends := framing.value_range or (values.dtype != np.uint8 and framing.usual_range)):
        return values.astype(np.float32)
    shares = (values.astype(np.float64) - ends[0]) / (ends[1] - ends[0])
    if not (framing.value_range or -LEEWAY <= shares.min() <= shares.max() <= 1 + LEEWAY):
        raise StudyError(
            f"The values of {name} run from {values.min():g} to {values.max():g}, but the model's scaling expects "
            f"arrays from {ends[0]:g} to {ends[1]:g}. Give the model value_range: [black, white], or leave out its "
            "scaling to pass arrays on as they are."
        )
    return np.asarray(255 * (shares.clip(0, 1) if framing.value_range else shares), np.float32)


def with_channels_last(values: NDArray[Any], framing: Framing, name: object) -> NDArray[Any]:
    given, axes = values.shape, framing.rank + 1
    while values.ndim > axes and 1 in values.shape:
        values = values.squeeze(0 if values.shape[0] == 1 else values.ndim - 1 - values.shape[::-1].index(1))
    if values.ndim == framing.rank:
        values = values[..., None]
    usual = (1, 3) if framing.is_picture else (framing.channels,)
    if values.shape[-1] not in usual and values.shape[0] in usual:
        values = np.moveaxis(values, 0, -1)
    if values.ndim != axes or values.shape[-1] not in usual:
        raise StudyError(f"{name} has the shape {given}, but the model takes {framing.shape}. Replace or remove it.")
    if values.shape[-1] != framing.channels:
        return values.repeat(3, axis=2) if framing.channels == 3 else values @ LUMA
    return values


def fitted(values: NDArray[Any], framing: Framing, name: object) -> Pixels:
    """`values` have their channels last."""
    if values.shape == framing.shape:
        return values
    if framing.resize == NOT_RESIZED:
        is_turned = sorted(values.shape) == sorted(framing.shape)
        cure = "Save its axes in that order." if is_turned else "Give the model resize: crop, stretch or pad."
        raise StudyError(f"{name} has the shape {values.shape}, but the model takes {framing.shape}. {cure}")
    return resampled(values, framing)


def with_cells(pixels: Pixels, framing: Framing, cells: Cells, name: object) -> Pixels:
    """An image's further inputs travel as constant channels after its own, so that they stay with it in any batch."""
    if not framing.columns:
        return pixels
    if missing := [column for column, default in framing.columns if cells.get(column, default) is None]:
        raise StudyError(f"{name} has no value for the model's input '{missing[0]}'. Give it one, or give a default.")
    known = dict(framing.columns)
    if (unknown := sorted(cells.keys() - known)) and known.keys() - cells:
        raise StudyError(f"{name} has a value for '{unknown[0]}', which is no input. {suggest(unknown[0], known)}")
    values = np.array([cells.get(column, default) for column, default in framing.columns], np.float32)
    return np.concatenate([pixels, np.broadcast_to(values, (*pixels.shape[:-1], len(values)))], -1, dtype=np.float32)


def with_usual_cells(pixels: Pixels, framing: Framing) -> Pixels:
    """For a made-up image."""
    return with_cells(pixels, framing, {column: default or 0 for column, default in framing.columns}, "")


def displayable(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """A grey or colour picture: of a volume the middle slice, and of other channels their mean.

    An array that its owner has scaled already is stretched from black to white.
    """
    if pixels.ndim > 3:
        pixels = pixels[len(pixels) // 2]
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] not in (1, 3):
        pixels = pixels.mean(axis=2, keepdims=True)
    if pixels.dtype == np.uint8:
        return pixels
    if not (pixels.min() >= -OVERSHOOT and OVERSHOOT / 4 < pixels.max() <= 255 + OVERSHOOT):
        pixels = pixels.astype(np.float32)
        pixels = 255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    return pixels.round().clip(0, 255).astype(np.uint8)


def in_likely_order(values: NDArray[Any]) -> NDArray[Any]:
    """For showing an array without a model: its shortest end is taken for its channels."""
    values = np.atleast_1d(values.squeeze())
    return np.moveaxis(values, 0, -1) if values.ndim > 2 and values.shape[0] < values.shape[-1] else values
