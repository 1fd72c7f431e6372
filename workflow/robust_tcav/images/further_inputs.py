"""A model's inputs beside the image, such as an age."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag

from robust_tcav.core.files import digest_of
from robust_tcav.core.settings import Section, as_list

OF_THE_FILE = 48  # digits of an image's digest. The rest stand for its values, where it has any.


class Column(Section):
    column: str
    default: float | None = None  # for an empty cell, and for images that come from no table

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"column": value}


def _kind_of(value: Any) -> str:
    try:
        float(value)
    except (TypeError, ValueError):
        return "[column]"
    return "[number]"


Value = Annotated[Annotated[float, Tag("[number]")] | Annotated[Column, Tag("[column]")], Discriminator(_kind_of)]
FurtherInputs = dict[str, Annotated[list[Value], Field(min_length=1), BeforeValidator(as_list)]]


def columns_of(inputs: FurtherInputs) -> tuple[tuple[str, float | None], ...]:
    """Each with its default."""
    return tuple(
        {
            (value.column, value.default): 0
            for values in inputs.values()
            for value in values
            if isinstance(value, Column)
        }
    )


def sources_of(inputs: FurtherInputs) -> dict[str, list[float | int]]:
    """By input: each of its values as a float, or as the place of its column counted back from the end."""
    columns = columns_of(inputs)
    return {
        name: [
            columns.index((value.column, value.default)) - len(columns) if isinstance(value, Column) else value
            for value in values
        ]
        for name, values in inputs.items()
    }


def digest_with(photo: str, cells: Mapping[str, float]) -> str:
    """So that another age is another row of the store."""
    return photo[:OF_THE_FILE] + digest_of(sorted(cells.items()))[OF_THE_FILE:] if cells else photo
