"""How many of a class's images the model gets right."""

from collections import Counter
from typing import Any

import numpy as np

from robust_tcav.backends.outputs import NUMBERS, Head, is_predicted
from robust_tcav.core.blocks import Floats

NO_CLASS = -1  # none of the independent sigmoids passes a half


def predictions(logits: Floats, label: int, head: Head) -> list[int]:
    """The model's answer to each image, which is `label` whenever that is among its answers."""
    top = np.where((head != "sigmoids") | (logits.max(axis=1) > 0), logits.argmax(axis=1), NO_CLASS)
    return [int(answer) for answer in np.where(is_predicted(logits, label, head), label, top)]


def only_answer(logits: Floats, label: int, head: Head) -> int | float | None:
    """The class, or the number, that the model answers to all of these images. None if its answers differ.

    Of independent outputs, only the class's own counts.
    """
    if head in NUMBERS:
        return float(logits[0, label]) if np.allclose(logits[:, label], logits[0, label], rtol=1e-6, atol=0) else None
    answers = np.where(logits[:, label] > 0, label, NO_CLASS) if head == "sigmoids" else logits.argmax(axis=1)
    return int(answers[0]) if (answers == answers[0]).all() else None


def class_row(
    answers: list[int], only: int | float | None, label: int, names: list[str] | None, head: Head
) -> dict[str, Any]:
    def name_of(index: int) -> str:
        return "no class" if index == NO_CLASS else names[index] if names else str(index)

    row: dict[str, Any] = {"label": label, "label_name": name_of(label), "photos": len(answers), "head": head}
    if only is not None:
        row["only_answer"] = f"{only:.4g}" if head in NUMBERS else name_of(int(only))
    if head in NUMBERS:  # there is no right answer to count
        return row
    mistakes = Counter(answer for answer in answers if answer != label).most_common(1)
    mistake, times = (name_of(mistakes[0][0]), mistakes[0][1]) if mistakes else (None, 0)
    return row | {"correct": answers.count(label), "mistaken_for": mistake, "mistaken": times}
