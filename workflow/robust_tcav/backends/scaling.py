"""How pixels from 0 to 255 become what a network takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robust_tcav.backends.spec import NetworkSpec, Normalization, split_function
from robust_tcav.core.own_code import load_function


@dataclass(frozen=True)
class Scaling:
    description: str
    apply: Callable[[Any], Any]  # to a float32 batch
    usual_range: tuple[float, float] | None = (0, 1)  # of the arrays of floats that it suits; None takes any as it is


AS_THEY_ARE = Scaling("arrays as they are", lambda values: values, None)


def affine(description: str, scale: Any, offset: Any) -> Scaling:
    scale = np.asarray(scale, np.float32)
    offset = np.asarray(offset, np.float32)

    def apply(pixels: Any) -> Any:
        """NumPy is slow over rows of three values, so the numbers are repeated along the image's width."""
        row = np.broadcast_shapes(pixels.shape[-2:], scale.shape, offset.shape)
        scaled = pixels * np.broadcast_to(scale, row).copy()
        scaled += np.broadcast_to(offset, row).copy()
        return scaled

    return Scaling(description, apply)


def normalizing(whose: str, mean: Any, std: Any, factor: float = 1 / 255) -> Scaling:
    mean, std = np.array(mean), np.array(std)
    return described(whose, factor / std, -mean / std)


def described(whose: str, scale: Any, offset: Any) -> Scaling:
    return affine(f"{whose}: pixels × {rounded(scale)} + {rounded(offset)}", scale, offset)


def from_colours(whose: str, colours: Any) -> Scaling:
    """The affine scaling that turns black, and then each channel at 255, into these rows."""
    offset, *pure = np.asarray(colours, np.float32)
    mixing = (np.array(pure) - offset) / 255
    if np.array_equal(mixing, np.diag(np.diag(mixing))):
        return described(whose, np.diag(mixing), offset)
    description = f"{whose}: pixels × the matrix {rounded(mixing.ravel())} + {rounded(offset)}"
    return Scaling(description, lambda pixels: pixels @ mixing + offset)


def rounded(values: Any) -> str:
    return f"({', '.join(f'{value:.4g}' for value in np.atleast_1d(values))})"


def choose_scaling(spec: NetworkSpec, default: Scaling | None, is_built_in: bool) -> Scaling:
    if default and is_built_in and spec.pixels == [0, 255]:
        return replace(default, usual_range=(0, 255))
    if spec.pixels:
        low, high = spec.pixels
        return replace(affine(f"pixels from {low:g} to {high:g}", (high - low) / 255, low), usual_range=(low, high))
    if isinstance(spec.preprocess, Normalization):
        return normalizing("mean and std", spec.preprocess.mean, spec.preprocess.std)
    if spec.preprocess and (function := split_function(spec.preprocess)):
        return Scaling(f"{function[0].name}:{function[1]}", load_function(spec.preprocess), None)
    return default or AS_THEY_ARE
