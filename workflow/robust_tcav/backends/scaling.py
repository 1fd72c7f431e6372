"""How pixels from 0 to 255 become what a network takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_tcav.backends.own_code import load_function
from robust_tcav.backends.spec import UNKNOWN_SCALING, NetworkSpec, split_function
from robust_tcav.core.messages import StudyError


@dataclass(frozen=True)
class Scaling:
    description: str
    apply: Callable[[Any], Any]  # to a float32 batch


def affine(description: str, scale: Any, offset: Any) -> Scaling:
    scale, offset = np.asarray(scale, np.float32), np.asarray(offset, np.float32)
    return Scaling(description, lambda pixels: pixels * scale + offset)


def choose_scaling(spec: NetworkSpec, default: Scaling | None) -> Scaling:
    if spec.pixels:
        low, high = spec.pixels
        return affine(f"pixels from {low:g} to {high:g}", (high - low) / 255, low)
    if spec.preprocess and (function := split_function(spec.preprocess)):
        return Scaling(f"{function[0].name}:{function[1]}", load_function(spec.preprocess))
    if default is None:
        raise StudyError(UNKNOWN_SCALING)
    return default
