"""A finding as the report and a notebook show it. Each step words its own cards, and the report adds the pictures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from robust_tcav.core.tables import NamedRow, Row
from robust_tcav.images.regions import Cover

CONTRASTS = "contrasts"  # a step yields these rows beside its tables' rows
CardId = tuple[str, str, str]  # its model, class and key


class Side(BaseModel):
    """One side of a contrast. It says how to make the image again, so that no cached result holds pixels."""

    sha256: str
    original: str  # which differs where a stamp, an edit or a cover made the image
    cover: Cover | None = None
    answer: int | None  # the model's; None where its outputs are numbers
    value: float  # the class's probability, or that number


class Contrast(BaseModel):
    """One image with a cue and without it. In a layer test, both sides have the same pixels."""

    with_cue: Side
    without: Side
    test: str
    layer: str | None = None  # of an erasure
    presence: list[float] = []  # where it found the cue


@dataclass(frozen=True)
class Card:
    model: str
    target_class: str
    key: str  # it tells apart the cards of one step, model and class
    name: str
    finding: str
    claim: str  # the finding as a verb, between the class and the name
    size: str  # in a few words
    effect: str  # as a sentence
    facts: Sequence[str]
    advice: str | None
    weight: float  # its effect as a multiple of the minimum, by which cards are ordered
    matters: bool
    concept: Mapping[str, str] | None = None  # its keys in a study, unless the study has it
    crops: Sequence[Any] = ()  # cells of a table's column `picture`
    expectation: str | None = None  # expected or rejected
    result: str | None = None  # of that expectation

    @property
    def id(self) -> CardId:
        return self.model, self.target_class, self.key


def contrast_row(key: str, contrast: Contrast | None) -> NamedRow:
    return CONTRASTS, {"key": key, "contrast": contrast}


def contrasts_among(rows: Iterable[NamedRow]) -> list[Row]:
    return [dict(row) for table, row in rows if table == CONTRASTS and row["contrast"]]
