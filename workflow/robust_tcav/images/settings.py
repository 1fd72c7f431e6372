"""The keys of a study that name a set of images."""

import codecs
import math
import operator
import re
from abc import abstractmethod
from collections.abc import Callable
from functools import reduce
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from robust_tcav.core.messages import listed, without_secrets
from robust_tcav.core.settings import Columns, Count, Section, Seed, StudyPath, as_list, beside_study
from robust_tcav.images.file_lists import may_hold_images

SEPARATORS = {"tab": "\t", "\\t": "\t", "spaces": r"\s+"}


def _as_cells(values: Any) -> Any:
    return [
        "" if value is None else str(value).lower() if isinstance(value, bool) else value for value in as_list(values)
    ]


class Range(Section):
    """`min` and `max` belong to it, and `above` and `below` do not."""

    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if not str(self):
            raise ValueError("a range needs min, max, above or below.")
        return self

    def __str__(self) -> str:
        return " and ".join(f"{key} {end:g}" for key, end in self if end is not None)

    def band_limits(self) -> list[float]:
        """Those of bands that part the numbers in it from the others. A band holds its lower limit."""
        just_above = [math.nextafter(end, math.inf) for end in (self.max, self.above) if end is not None]
        return [*(end for end in (self.min, self.below) if end is not None), *just_above]

    def holds(self, numbers: Any) -> Any:
        tests = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
        return reduce(operator.and_, (tests[key](numbers, end) for key, end in self if end is not None))


Condition = Annotated[
    Annotated[str, Tag("[value]")] | Annotated[Range, Tag("[range]")],
    Discriminator(lambda value: "[range]" if isinstance(value, dict | Range) else "[value]"),
]
Cells = Annotated[list[Condition], Field(min_length=1), BeforeValidator(_as_cells)]
Bands = dict[str, Annotated[float, Field(gt=0)] | Annotated[list[float], Field(min_length=1)]]  # a width, or the limits


class Matching(Section):
    match: Columns | None = None  # an empty list also turns off the match on the classes' columns
    bands: Bands = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_bands(cls, keys: Any) -> Any:
        """A column's bands stand beside its name, as in match: [diagnosis, {age: 10}]."""
        entries = as_list(keys.get("match")) if isinstance(keys, dict) else []
        if not (
            bands := {column: edges for entry in entries if isinstance(entry, dict) for column, edges in entry.items()}
        ):
            return keys
        columns = [column for entry in entries for column in (entry if isinstance(entry, dict) else [entry])]
        return keys | {"match": columns, "bands": bands}


class PhotoGenerator(Section):
    """Images that a job draws. Its fields are its settings in a study."""

    table: ClassVar[tuple[str, str] | None] = None  # if it writes one: its name, and the format of a row's file
    seconds: ClassVar[int]  # to ask a scheduler for

    def title(self) -> str:
        return "photos"

    @abstractmethod
    def arguments(self, count: int | None, seed: int, study_seed: int) -> dict[str, Any]:
        """Those of `draw`. `count` and `seed` are its set's."""

    draw: ClassVar[Callable[..., None]]  # fills the folder that it is given first


GENERATORS: dict[str, type[PhotoGenerator]] = {}  # by their key in a set of images; the demos provide them


class TableKeys(Section):
    table: StudyPath | None = None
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


class Images(TableKeys):
    model_config = ConfigDict(extra="allow")  # for the generators' keys

    path: StudyPath | None = None
    archive: str | None = None
    sha256: str | None = None
    folder: str | None = None
    count: Count | None = None
    sample: Count | None = None
    seed: Seed | None = None
    category: str | None = None

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | int) else value

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*super().known_keys(), *GENERATORS]

    @model_validator(mode="wrap")
    @classmethod
    def _read_generators(cls, keys: Any, read_rest: Callable[[Any], Self]) -> Self:
        for key, kind in GENERATORS.items() if isinstance(keys, dict) else ():
            if keys.get(key) is not None:  # as part of a mapping, so that an error names the key
                keys = keys | TypeAdapter(dict[str, kind]).validate_python({key: keys[key]})  # type: ignore[valid-type]
        return read_rest(keys)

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

    def forms(self) -> dict[str, Any]:
        """The keys of which exactly one is given, with their values."""
        return {key: getattr(self, key, None) for key in ("path", "archive", "table", *GENERATORS)}

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        forms = self.forms()
        if len(given := [key for key, value in forms.items() if value is not None]) != 1:
            raise ValueError(f"give exactly one of {listed(list(forms))}. For a table's folder, use 'root'.")
        allowed = {"where", "group", "file"} if self.archive else {"where", "group"} if self.has_rows else set()
        odd = [key for key in TableKeys.model_fields if getattr(self, key) and key not in allowed]
        if odd and not self.table:
            raise ValueError(f"{odd[0]} belongs to a table. Remove it, or add the key 'table'.")
        if self.table and not (self.file or may_hold_images(self.table)):
            raise ValueError('a table needs file, which names each row\'s image, as in file: "{id}.jpg".')
        if self.archive and not self.sha256:
            raise ValueError("an archive needs its sha256, as `sha256sum FILE` prints it.")
        if not self.archive and (self.sha256 or self.folder):
            raise ValueError("sha256 and folder belong to an archive. Remove them, or add the key 'archive'.")
        if self.count and self.sample:
            raise ValueError("give count (the first N by name) or sample (N at random), not both.")
        if self.generator and not (self.has_rows or self.count):
            raise ValueError(f"{given[0]} needs count, the number of pictures.")
        return self

    @property
    def generator(self) -> PhotoGenerator | None:
        return next(filter(None, (self.model_extra or {}).values()), None)

    @property
    def has_rows(self) -> bool:
        is_chosen_from = self.archive and (self.where or self.group or self.file)
        return bool(self.table or is_chosen_from or (self.generator and self.generator.table))

    @property
    def rows_from(self) -> object:
        """Equal for sets that are chosen from one table, and None for a set that has no table."""
        if self.table:
            return self.table, self.sheet
        return (self.generator or (self.archive, self.folder)) if self.has_rows else None

    def title(self) -> str:
        """A name for a set that the study gives without one."""
        if self.generator:
            return self.generator.title()
        return (
            PurePath(self.path or self.folder or without_secrets(self.archive or "") or self.table or "").name
            or "photos"
        )


ImageSets = Annotated[list[Images], BeforeValidator(as_list)]
