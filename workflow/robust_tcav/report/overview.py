"""All of a model's answers in one table, for a study with too many to read in turn."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from robust_tcav.tcav.sentences import Answer

MOST_READ_IN_TURN = 24
SIGNS = {"raises": "▲", "lowers": "▼", "mixed": "◆", "no evidence": "·"}


@dataclass(frozen=True)
class Mark:
    answer: Answer
    number: int  # the answer's place in the report
    sign: str
    alignment: float


@dataclass(frozen=True)
class Overview:
    model: str
    layer: str
    classes: list[str]
    rows: dict[str, dict[str, Mark]]  # by concept and class


def overviews(answers: Sequence[Answer]) -> list[Overview]:
    """Alignment is that of the middle layer, since it compares only within a layer."""
    by_model = defaultdict(list)
    for number, answer in enumerate(answers if len(answers) > MOST_READ_IN_TURN else ()):
        by_model[answer.model].append((number, answer))
    tables = []
    for model, model_answers in by_model.items():
        rows: dict[str, dict[str, Mark]] = defaultdict(dict)
        for number, answer in model_answers:
            middle = answer.layers[len(answer.layers) // 2]
            rows[answer.concept][answer.target_class] = Mark(answer, number, SIGNS[answer.outcome], middle["alignment"])
        classes = list(dict.fromkeys(answer.target_class for _, answer in model_answers))
        tables.append(Overview(model, middle["layer"], classes, dict(rows)))
    return tables
