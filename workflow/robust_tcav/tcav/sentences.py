"""TCAV's verdict on each class and concept, in one plain sentence."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table, leading_series


@dataclass(frozen=True)
class Answer:
    model: str
    target_class: str
    concept: str
    outcome: str  # raises, lowers, mixed or no evidence
    sentence: str
    layers: list[dict[str, Any]]  # its rows of the summary


def find_answers(summary: Table) -> list[Answer]:
    by_question = defaultdict(list)
    for row in leading_series(summary).to_dict("records"):
        by_question[row["model"], row["class"], row["concept"]].append(row)
    return [Answer(*question, *_headline(*question[1:], rows), rows) for question, rows in by_question.items()]


def _headline(name: str, concept: str, rows: list[dict[str, Any]]) -> tuple[str, str]:
    words = dict.fromkeys(row["verdict"] for row in rows)
    layers = {word: listed([row["layer"] for row in rows if row["verdict"] == word], len(rows)) for word in words}
    silent = layers.pop("no evidence", None)
    if not layers:
        return "no evidence", f"There is no evidence that “{concept}” raises or lowers “{name}” at {silent}."
    rest = f", with no evidence at {silent}" if silent else ""
    if len(layers) == 2:
        both = f"raises “{name}” at {layers['raises']} but lowers it at {layers['lowers']}"
        return "mixed", f"The layers disagree: “{concept}” {both}{rest}."
    [(verdict, where)] = layers.items()
    return verdict, f"“{concept}” {verdict} “{name}” at {where}{rest}."


def alignment_text(row: dict[str, Any], key: str = "alignment") -> str:
    """The alignment and its interval, to two significant digits of the interval's width."""
    if math.isnan(row[key]):
        return "–"
    width = row[f"{key}_high"] - row[f"{key}_low"]
    digits = min(6, max(3, 1 - math.floor(math.log10(width)))) if width > 0 else 3
    value, low, high = (f"{row[key + end]:+.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})".replace("-", "−")


def score_text(mean: float, sd: float) -> str:
    return "–" if math.isnan(mean) else f"{mean:.2f}" if math.isnan(sd) else f"{mean:.2f} ± {sd:.2f}"


def by_layer(answers: Sequence[Answer]) -> str:
    lines = []
    for answer in answers:
        lines.append(f"{answer.model}: {answer.sentence}")
        width = max(len(row["layer"]) for row in answer.layers)
        for row in answer.layers:
            score = score_text(row["score_mean"], row["score_sd"])
            lines.append(f"    {row['layer']:{width}}  score {score}  alignment {alignment_text(row)}")
    return "\n".join(lines)
