"""What a repair's tuning lowers, as a gradient with respect to the logits. So both frameworks share one loss."""

import numpy as np

from robust_tcav.backends.outputs import Head
from robust_tcav.core.blocks import Floats, Values


def probabilities(logits: Floats, head: Head) -> Floats:
    totals = np.logaddexp.reduce(logits, axis=1, keepdims=True) if head == "softmax" else np.logaddexp(0, logits)
    shares: Floats = np.exp(logits - totals)
    return shares


def squared_errors(logits: Floats, targets: Floats, head: Head) -> Floats:
    """Each image's Brier score. Unlike the log loss, it is not ruled by a few confident mistakes."""
    errors: Floats = ((probabilities(logits, head) - targets) ** 2).sum(axis=1) / 2
    return errors


def cross_entropy_gradient(logits: Values, targets: Floats, head: Head) -> Values:
    return ((probabilities(logits.astype(np.float64), head) - targets) / len(logits)).astype(np.float32)
