"""The three outputs that can be differentiated, in terms of the two gradients that are stored.

With m the log-odds of a class, p = 1 / (1 + exp(-m)), so ∇p = p(1 − p) ∇m and ∇log p = (1 − p) ∇m. The
network gives ∇m, which never saturates; the factor is applied afterwards, in float64.

Only under a softmax do a class's logit and its log-odds differ. A lone sigmoid of z is stored as the two logits
(−z, z), and a regression's values stand in for logits. Probabilities that come from no single softmax or sigmoid
are turned back into logits. A segmentation's are each class's mean logit over the pixels that are predicted as it, and
NaN where there is none. The classes are always the last axis.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats

GradientKind = Literal["probability", "logit", "log_probability"]
Target = Literal["logit", "log_odds"]
Head = Literal["softmax", "binary", "sigmoids", "regression", "segmentation"]
NUMBERS = ("regression", "segmentation")  # these heads give no class as their answer to an image


def target_of(kind: GradientKind) -> Target:
    return "logit" if kind == "logit" else "log_odds"


def target_values(logits: Floats, label: int, target: Target, head: Head) -> Floats:
    """What the stored gradient is the gradient of."""
    values: Floats = logits[..., label]
    if (target, head) == ("log_odds", "softmax"):
        rivals = np.delete(logits, label, axis=-1)
        highest = rivals.max(axis=-1)
        values = values - highest - np.log(np.exp(rivals - highest[..., None]).sum(axis=-1))
    return values.copy()


def output_values(logits: Floats, label: int, kind: GradientKind, head: Head) -> Floats:
    if kind == "logit" or head in NUMBERS:
        return logits[..., label]
    log_own = -np.logaddexp(0, -target_values(logits, label, "log_odds", head))
    values: Floats = np.exp(log_own) if kind == "probability" else log_own
    return values


def gradient_factors(logits: Floats, label: int, kind: GradientKind, head: Head) -> Floats:
    """Per image, the positive number that turns the stored gradient into that of `kind`."""
    if kind == "logit" or head in NUMBERS:
        return np.ones(len(logits))
    log_odds = target_values(logits, label, "log_odds", head)
    log_own = -np.logaddexp(0, -log_odds)
    log_others = -np.logaddexp(0, log_odds)
    factors: Floats = np.exp(log_others + log_own if kind == "probability" else log_others)
    return factors


def is_predicted(logits: Floats, label: int, head: Head) -> NDArray[np.bool_]:
    """Whether the model answers this class. Independent sigmoids may answer several, or none."""
    answers: NDArray[np.bool_] = logits[..., label] > 0 if head == "sigmoids" else logits.argmax(axis=-1) == label
    return answers
