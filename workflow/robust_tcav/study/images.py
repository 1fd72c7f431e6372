"""The sections of a study that name images: classes and negatives."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from robust_tcav.audit.settings import Expectations
from robust_tcav.core.settings import Counts, Names, as_list
from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import demo_of
from robust_tcav.images.negatives import FEWEST_SETS, SET_SIZE, SETS
from robust_tcav.images.settings import GENERATORS, Images, Matching

GENERATORS.update({demo.key: demo.generator for demo in map(demo_of, DEMOS)})


class Negatives(Matching):
    pool: Images | None = None
    sets: Annotated[int, Field(ge=1, le=1000)] = SETS
    sizes: Counts = Field(default_factory=lambda: [SET_SIZE])
    folders: Annotated[list[Images], Field(min_length=1), BeforeValidator(as_list)] | None = None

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
            raise ValueError("give either pool (images to draw sets from) or folders (ready-made sets).")
        if self.folders and self.model_fields_set & {"sets", "sizes"}:
            raise ValueError("sets and sizes belong to a pool. Ready-made folders are used whole.")
        return self


class DefaultNegatives(Negatives):
    """Where a study gives none. They have as many sets as their images allow, and at least the fewest."""

    @classmethod
    def drawn_from(cls, pool: Images | None) -> "DefaultNegatives":
        """Without a pool, they are the classes' images."""
        return cls.model_construct(pool=pool, sets=FEWEST_SETS)


class TargetClass(Expectations, Images):
    label: int | str | dict[str, int | str] | None = None
    concepts: Names | None = None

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
