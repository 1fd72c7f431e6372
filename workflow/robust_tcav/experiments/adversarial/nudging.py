"""Changing images slightly, so that the model takes them for a class."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import is_predicted, target_values
from robust_tcav.core.blocks import Floats, Pixels
from robust_tcav.experiments.shared.ascent import colour_map


@dataclass(frozen=True)
class Nudged:
    pixels: Pixels
    steps: int
    logits: Floats


def nudged(model: LoadedModel, photos: Pixels, label: int, goals: Floats, epsilon: int, steps: int) -> list[Nudged]:
    """Each step moves every pixel by one level, along the sign of the gradient and within `epsilon` of the original.

    An image stops once it is taken for the class, with the log-odds in `goals`.
    """
    head = model.info.head
    pixels = photos.astype(np.int16)
    done: dict[int, Nudged] = {}
    colours = colour_map(lambda pictures: model.preprocess((pictures + 1) * 127.5), photos.shape[1:])
    lowest, highest = ((pixels + side * epsilon).clip(0, 255) for side in (-1, 1))
    for step in range(steps + 1):
        if not (going := [number for number in range(len(photos)) if number not in done]):
            break
        logits, gradients = model.class_gradients(model.preprocess(pixels[going]), label, "log_odds", guided=False)
        for number, image_logits, gradient in zip(going, logits.astype(np.float64), gradients, strict=True):
            is_there = (
                is_predicted(image_logits, label, head)
                and target_values(image_logits, label, "log_odds", head) >= goals[number]
            )
            if is_there or step == steps:
                done[number] = Nudged(pixels[number].astype(np.uint8), step, image_logits)
            else:
                pixels[number] = (pixels[number] + np.sign(gradient @ colours.T)).clip(lowest[number], highest[number])
    return [done[number] for number in range(len(photos))]
