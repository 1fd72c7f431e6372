"""How many of a class's photos the model gets right."""

from collections import Counter
from typing import Any

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.scores.outputs import Head, is_predicted

NO_CLASS = -1  # none of the independent sigmoids passes a half


def predictions(logits: Floats, label: int, head: Head) -> list[int]:
    """The model's answer to each photo, which is `label` whenever that is among its answers."""
    top = np.where((head != "sigmoids") | (logits.max(axis=1) > 0), logits.argmax(axis=1), NO_CLASS)
    return [int(answer) for answer in np.where(is_predicted(logits, label, head), label, top)]


def only_answer(logits: Floats, head: Head) -> list[int] | float | None:
    """The classes, or the number, that the model answers to all of these photos. None if its answers differ."""
    if head == "regression":
        return float(logits[0, 0]) if np.allclose(logits, logits[0], rtol=1e-6, atol=0) else None
    answers = logits > 0 if head == "sigmoids" else logits.argmax(axis=1, keepdims=True) == np.arange(logits.shape[1])
    return np.flatnonzero(answers[0]).tolist() or [NO_CLASS] if (answers == answers[0]).all() else None


def class_row(
    answers: list[int], only: list[int] | float | None, label: int, names: list[str] | None, head: Head
) -> dict[str, Any]:
    def name_of(index: int) -> str:
        return "no class" if index == NO_CLASS else names[index] if names else str(index)

    row: dict[str, Any] = {"label": label, "label_name": name_of(label), "photos": len(answers)}
    if only is not None:
        row["only_answer"] = ", ".join(map(name_of, only)) if isinstance(only, list) else f"{only:.4g}"
    if head == "regression":  # there is no right answer to count
        return row
    mistakes = Counter(answer for answer in answers if answer != label).most_common(1)
    mistake, times = (name_of(mistakes[0][0]), mistakes[0][1]) if mistakes else (None, 0)
    return row | {"correct": answers.count(label), "mistaken_for": mistake, "mistaken": times}
