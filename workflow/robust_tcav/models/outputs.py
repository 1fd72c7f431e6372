"""The three outputs that can be differentiated, in terms of the two gradients that are stored.

With m the log-odds of a class, p = 1 / (1 + exp(-m)), so ∇p = p(1 − p) ∇m and ∇log p = (1 − p) ∇m. The
network gives ∇m, which never saturates; the factor is applied afterwards, in float64.
"""

from typing import Literal

import numpy as np

from robust_tcav.blocks import Floats
from robust_tcav.study.network import GradientKind

Target = Literal["logit", "log_odds"]


def target_of(kind: GradientKind) -> Target:
    return "logit" if kind == "logit" else "log_odds"


def target_values(logits: Floats, label: int, target: Target) -> Floats:
    """What the stored gradient is the gradient of. The classes are the last axis."""
    others = np.logaddexp.reduce(np.delete(logits, label, axis=-1), axis=-1) if target == "log_odds" else 0
    values: Floats = logits[..., label] - others
    return values


def output_values(logits: Floats, label: int, kind: GradientKind) -> Floats:
    if kind == "logit":
        return logits[..., label]
    log_own = -np.logaddexp(0, -target_values(logits, label, "log_odds"))
    values: Floats = np.exp(log_own) if kind == "probability" else log_own
    return values


def gradient_factors(logits: Floats, label: int, kind: GradientKind) -> Floats:
    """Per photo, the positive number that turns the stored gradient into that of `kind`."""
    if kind == "logit":
        return np.ones(len(logits))
    log_total = np.logaddexp.reduce(logits, axis=1)
    log_others = np.logaddexp.reduce(np.delete(logits, label, axis=1), axis=1) - log_total
    log_own = logits[:, label] - log_total
    factors: Floats = np.exp(log_others + log_own if kind == "probability" else log_others)
    return factors
