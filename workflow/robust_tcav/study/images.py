"""The sections of a study that name images: classes, concepts and negatives."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from robust_tcav.core.settings import Counts, Minimum, Names, Section, as_list
from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import demo_of
from robust_tcav.inputs.settings import GENERATORS, Images

GENERATORS.update({demo.key: demo.generator for demo in map(demo_of, DEMOS)})


class Negatives(Section):
    pool: Images | None = None
    sets: Annotated[int, Field(ge=1, le=1000)] = 10
    sizes: Counts = Field(default_factory=lambda: [50])
    folders: Annotated[list[Images], Field(min_length=1), BeforeValidator(as_list)] | None = None
    match: Names | None = None

    @model_validator(mode="before")
    @classmethod
    def _ask_for_pool(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "table" in keys:
            raise ValueError("put the table's keys under pool, as in negatives: {pool: {table: ...}, sets: 5}.")
        return keys

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"folders": value} if isinstance(value, list) else {"pool": value}

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if (self.pool is None) == (self.folders is None):
            raise ValueError("give either pool (photos to draw sets from) or folders (ready-made sets).")
        if self.folders and self.model_fields_set & {"sets", "sizes"}:
            raise ValueError("sets and sizes belong to a pool. Ready-made folders are used whole.")
        return self


class Concept(Images):
    negatives: Negatives | None = None
    match: Names | None = None

    def matched_columns(self, default: Negatives | None) -> list[str]:
        """The lists add up, so that naming a column or a narrower pool never drops the match on the class."""
        own = self.negatives
        tables = [
            each.pool.table or each.pool.generator if each and each.pool and each.pool.has_rows else None
            for each in (default, own)
        ]
        givers = [default if not own or tables[0] == tables[1] else None, own, self]
        return list(dict.fromkeys(column for each in givers if each for column in each.match or ()))


class TargetClass(Images):
    label: int | str | dict[str, int | str] | None = None
    concepts: Names | None = None
    expects: Names | None = None
    rejects: Names | None = None
    min_alignment: Minimum | None = None

    @model_validator(mode="after")
    def _check_expectations(self) -> Self:
        if both := [name for name in self.expects or () if name in (self.rejects or ())]:
            raise ValueError(f"'{both[0]}' is under both expects and rejects. Remove it from one.")
        return self

    @property
    def expectations(self) -> dict[str, str]:
        """By concept, expects or rejects."""
        return dict.fromkeys(self.expects or (), "expects") | dict.fromkeys(self.rejects or (), "rejects")

    @field_validator("label", mode="before")
    @classmethod
    def _check_label(cls, label: Any) -> Any:
        for value in label.values() if isinstance(label, dict) else [] if label is None else [label]:
            if type(value) not in (int, str):
                raise ValueError(f"give an index, a name in quotes, or a mapping of them by model, not {value!r}.")
        return label

    def label_for(self, model: str, key: str) -> int | str:
        if isinstance(self.label, dict):
            return self.label.get(model, key)
        return key if self.label is None else self.label
