"""What a repair's tuning lowers, as gradients with respect to the logits. So both frameworks share one loss."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.scores.outputs import Head


def probabilities(logits: Floats, head: Head) -> Floats:
    totals = np.logaddexp.reduce(logits, axis=1, keepdims=True) if head == "softmax" else np.logaddexp(0, logits)
    shares: Floats = np.exp(logits - totals)
    return shares


def squared_errors(logits: Floats, targets: Floats, head: Head) -> Floats:
    """Each photo's Brier score. Unlike the log loss, it is not ruled by a few confident mistakes."""
    errors: Floats = ((probabilities(logits, head) - targets) ** 2).sum(axis=1) / 2
    return errors


def cross_entropy_gradient(logits: Floats, targets: Floats, head: Head) -> Floats:
    return (probabilities(logits, head) - targets) / len(logits)


def constrained_gradient(logits: Floats, targets: Floats, head: Head) -> Floats:
    """`logits` are those of some photos without the concept's part of their activations, and then with it.

    The first must be right. A Huber penalty falls on how far the concept moves each photo's log-odds. That is its
    sensitivity over the whole step, which a gradient would understate.
    """
    own = np.tile(np.eye(logits.shape[1])[targets.argmax(axis=1)], (2, 1))
    if head == "softmax":
        rivals = np.where(own > 0, -np.inf, logits)
        log_odds = (logits * own).sum(axis=1, keepdims=True) - np.logaddexp.reduce(rivals, axis=1, keepdims=True)
        slopes = own - probabilities(rivals, head)
    else:
        log_odds, slopes = logits, np.ones_like(logits)
    without, with_concept = np.split(log_odds, 2)
    pull = np.clip(with_concept - without, -1, 1) / len(targets)
    gradient: Floats = np.concatenate([-pull, pull]) * slopes
    gradient[: len(targets)] += cross_entropy_gradient(logits[: len(targets)], targets, head)
    return gradient
