"""What a repair's tuning lowers, as gradients with respect to the logits. So both frameworks share one loss."""

import numpy as np

from robust_tcav.backends.outputs import Head
from robust_tcav.core.blocks import Floats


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


def own_log_odds(logits: Floats, targets: Floats, head: Head) -> tuple[Floats, Floats]:
    """A column for each photo's own label, or for every sigmoid. And their gradients."""
    if head != "softmax":
        return logits, np.ones_like(logits)
    is_own = np.arange(logits.shape[1]) == targets.argmax(axis=1, keepdims=True)
    rivals = np.where(is_own, -np.inf, logits)
    log_odds = logits[is_own][:, None] - np.logaddexp.reduce(rivals, axis=1, keepdims=True)
    return log_odds, is_own - probabilities(rivals, head)


def constrained_gradient(logits: Floats, targets: Floats, head: Head) -> Floats:
    """`logits` are those of some photos without the concept's part of their activations, and then with it.

    The first must be right. A Huber penalty falls on how far the concept moves each photo's log-odds. That is its
    sensitivity over the whole step, which a gradient would understate.
    """
    log_odds, slopes = own_log_odds(logits, np.tile(targets, (2, 1)), head)
    without, with_concept = np.split(log_odds, 2)
    pull = np.clip(with_concept - without, -1, 1) / len(targets)
    gradient: Floats = np.concatenate([-pull, pull]) * slopes
    gradient[: len(targets)] += cross_entropy_gradient(logits[: len(targets)], targets, head)
    return gradient
