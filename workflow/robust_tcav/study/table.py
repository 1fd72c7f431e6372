"""The keys that choose photos from a table."""

import codecs
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from robust_tcav.study.section import Section, Seed, StudyPath, as_list

SEPARATORS = {"tab": "\t", "\\t": "\t", "spaces": r"\s+"}


def _as_cells(values: Any) -> Any:
    return ["" if each is None else str(each).lower() if isinstance(each, bool) else each for each in as_list(values)]


Cells = Annotated[list[str], Field(min_length=1), BeforeValidator(_as_cells)]


class Clinic(Section):
    """Generated photos of skin lesions, with their table."""

    patients: Annotated[int, Field(ge=10, le=100_000)] = 1500
    photos_each: Annotated[int, Field(ge=1, le=100)] = 2
    seed: Seed | None = None

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.patients * self.photos_each > 1_000_000:
            raise ValueError("a clinic has at most a million photos. Lower patients or photos_each.")
        return self


class TableKeys(Section):
    table: StudyPath | None = None
    clinic: Clinic | None = None
    root: StudyPath | None = None
    file: str | None = None
    where: dict[str, Cells] = Field(default_factory=dict)
    group: str | None = None
    separator: str | None = None
    header_row: Annotated[int, Field(ge=1, le=1000)] | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_missing: bool = False

    @field_validator("file", mode="before")
    @classmethod
    def _check_quotes(cls, file: Any) -> Any:
        if isinstance(file, dict):
            raise ValueError('put it in quotes, as in file: "{id}.jpg".')
        return file

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, separator: str | None) -> str | None:
        if separator is not None and separator not in SEPARATORS and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError('give one character in quotes, such as ";", or tab, or spaces.')
        return separator

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"unknown encoding '{encoding}'. Usual ones are utf-8, cp1252 and utf-16.") from None

    @property
    def has_rows(self) -> bool:
        return bool(self.table or self.clinic)

    def check_table_keys(self) -> None:
        allowed = {"clinic", "where", "group"} if self.clinic else set()
        given = [key for key in TableKeys.model_fields if getattr(self, key) and key not in allowed]
        if given and not self.table:
            raise ValueError(f"{given[0]} belongs to a table. Remove it, or give table.")
        if self.table and not self.file:
            raise ValueError('a table needs file, which names each row\'s photo, as in file: "{id}.jpg".')
