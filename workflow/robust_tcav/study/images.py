"""The sections of a study that name images: classes, concepts and negatives."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from robust_tcav.study.section import Count, Counts, Minimum, Names, Section, Seed, StudyPath, as_list, beside_study
from robust_tcav.study.table import TableKeys


class Drawing(Section):
    """Generated pictures of the caption study."""

    picture: Literal["zebra", "tartan", "leopard", "any"] = "any"
    caption: Literal["zebra", "tartan", "leopard", "any", "wrong", "none"] = "any"


class Images(TableKeys):
    path: StudyPath | None = None
    archive: str | None = None
    sha256: str | None = None
    folder: str | None = None
    draw: Drawing | None = None
    count: Count | None = None
    sample: Count | None = None
    seed: Seed | None = None
    category: str | None = None

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | int) else value

    @field_validator("archive")
    @classmethod
    def _locate_archive(cls, archive: str | None, info: ValidationInfo) -> str | None:
        if archive is None or archive.startswith(("http://", "https://", "hf://datasets/")):
            return archive
        if "://" in archive:
            raise ValueError("give an http://, https:// or hf://datasets/ address, or the path of a file.")
        return str(beside_study(archive, info))

    @field_validator("sha256")
    @classmethod
    def _check_checksum(cls, sha256: str | None) -> str | None:
        if sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", sha256):
            raise ValueError("a checksum is 64 hexadecimal digits, as `sha256sum FILE` prints them.")
        return sha256 and sha256.lower()

    @field_validator("folder")
    @classmethod
    def _stay_in_archive(cls, folder: str | None) -> str | None:
        if folder is not None and ".." in folder.split("/"):
            raise ValueError("give a folder inside the archive, without '..'.")
        return folder and folder.strip("/")

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if [self.path, self.archive, self.table, self.draw, self.clinic].count(None) != 4:
            raise ValueError("give exactly one of path, archive, table, draw and clinic. A table's folder is root.")
        self.check_table_keys()
        if self.archive and not self.sha256:
            raise ValueError("an archive needs its sha256, as `sha256sum FILE` prints it.")
        if not self.archive and (self.sha256 or self.folder):
            raise ValueError("sha256 and folder belong to an archive. Remove them, or give archive.")
        if self.count and self.sample:
            raise ValueError("give count (the first N by name) or sample (N at random), not both.")
        if self.draw and not self.count:
            raise ValueError("draw needs count, the number of pictures.")
        return self

    def title(self) -> str:
        """A name for a set that the study gives without one."""
        if self.draw:
            return f"{self.draw.picture} picture, {self.draw.caption} caption"
        return PurePath(self.path or self.folder or self.archive or self.table or "").name or "photos"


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
        tables = [each and each.pool and (each.pool.table or each.pool.clinic) for each in (default, own)]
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
