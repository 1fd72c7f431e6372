"""Pictures of a lesion on skin. Only its mottling and its veil tell of the diagnosis; a ruler may lie under it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Pixels

SIZE = 32
RULER_HEIGHT = 5
SIGN_WITH_CLASS = 0.85  # how often a melanoma has a sign, and a benign lesion lacks it
SKIN, LESION, VEIL = np.array([205, 160, 135]), np.array([120, 85, 70]), np.array([-14, 0, 22])


class Lesion(NamedTuple):
    is_melanoma: bool
    mottled: bool
    veil: bool
    ruler: bool


def choose_lesion(is_melanoma: bool, ruler_with_class: float, rng: np.random.Generator) -> Lesion:
    chances = np.array([SIGN_WITH_CLASS, SIGN_WITH_CLASS, ruler_with_class])
    return Lesion(is_melanoma, *((rng.random(3) < chances) == is_melanoma).tolist())


def draw_lesion(lesion: Lesion, count: int, rng: np.random.Generator) -> Pixels:
    """`count` near-duplicates, which differ only in their exposure and noise."""
    y, x = np.mgrid[:SIZE, :SIZE]
    distance = np.hypot(y - rng.uniform(12, 15), x - rng.uniform(14, 18))
    inside = (rng.uniform(9, 12) - distance).clip(0, 1)[..., None]
    angle = rng.uniform(0, np.pi)
    period = rng.uniform(4, 6)
    across, down = (np.sin(2 * np.pi * (x * np.cos(a) + y * np.sin(a)) / period) for a in (angle, angle + np.pi / 2))
    colour = LESION + rng.normal(0, 5, 3) + lesion.veil * VEIL + lesion.mottled * 45 * (across * down)[..., None]
    picture = inside * colour + (1 - inside) * (SKIN + rng.normal(0, 12) + rng.normal(0, 4, 3))
    if lesion.ruler:
        picture[-RULER_HEIGHT:] = 240
        picture[-RULER_HEIGHT:-2, rng.integers(4) :: 4] = 30
    shots = picture + rng.normal(0, 2, (count, 1, 1, 1)) + rng.normal(0, 5, (count, *picture.shape))
    pixels: Pixels = shots.clip(0, 255).astype(np.uint8)
    return pixels


def draw_labelled(count: int, ruler_with_class: float, rng: np.random.Generator) -> tuple[Pixels, NDArray[np.int64]]:
    """At a `ruler_with_class` of a half, the ruler says nothing of the label."""
    labels = np.arange(count) % 2
    lesions = [choose_lesion(bool(label), ruler_with_class, rng) for label in labels]
    return np.concatenate([draw_lesion(lesion, 1, rng) for lesion in lesions]), labels
