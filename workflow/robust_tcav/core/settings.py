"""What all sections of a study file have in common: their types, and how their errors are worded."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar, overload

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from robust_tcav.core.files import decoded
from robust_tcav.core.messages import StudyError, suggest

Checked = TypeVar("Checked", bound=BaseModel)

MOST_BYTES = 1_000_000
REMOVED_KEYS = {
    "min_alignment": "min_alignment is no longer supported, because judging by alignment passed real shortcuts. Remove "
    "it: expects and rejects are judged by reliance, which needs no setting."
}


class UnknownKeysError(ValueError):
    def __init__(self, unknown: list[str], known: list[str]) -> None:
        lines = [REMOVED_KEYS.get(key) or f"unknown key '{key}'. {suggest(key, known)}" for key in unknown]
        super().__init__("\n".join(lines))
        self.unknown, self.known = unknown, known


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """The mapping that a bare value stands for."""
        return value

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        keys = {} if value is None else value if isinstance(value, dict) else cls.from_shorthand(value)
        known = cls.known_keys()
        if not isinstance(keys, dict):
            raise ValueError(f"expected keys with values ({', '.join(known)}), not {value!r}.")
        if unknown := [key for key in keys if key not in known]:
            raise UnknownKeysError(unknown, known)
        return keys


def beside_study(path: str | Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return (folder / Path(path).expanduser()).resolve()


def read_text(path: Path) -> str:
    """A study, or a list that it names."""
    if not path.is_file():
        raise StudyError(f"There is no file at {path}. Correct the path.")
    if path.stat().st_size > MOST_BYTES:
        raise StudyError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes. Is it the right file?")
    if (text := decoded(path.read_bytes())) is None:
        raise StudyError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.")
    return io.StringIO(text, newline=None).read()


def _as_path_text(value: Any) -> Any:
    if value == "":
        raise ValueError("the path is empty.")
    return str(value) if isinstance(value, int) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _refuse_repeats(values: list[Any]) -> list[Any]:
    for position, value in enumerate(values):
        if value in values[:position]:
            raise ValueError(f"{value!r} is listed twice. Remove one.")
    return values


StudyPath = Annotated[Path, BeforeValidator(_as_path_text), AfterValidator(beside_study)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Names = Annotated[list[str], Field(min_length=1), BeforeValidator(as_list), AfterValidator(_refuse_repeats)]
Columns = Annotated[list[str], BeforeValidator(as_list), AfterValidator(_refuse_repeats)]
Counts = Annotated[list[Count], Field(min_length=1), BeforeValidator(as_list), AfterValidator(_refuse_repeats)]


def describe(errors: Iterable[ErrorDetails], within: str | None = None) -> list[str]:
    """Pydantic's errors, in the words of a study file."""
    problems: list[str] = []
    for problem in errors:
        # Labels of union members, such as 'function-after[...]', mean nothing to the author of the file.
        place = [str(part) for part in (within, *problem["loc"]) if part not in (None, "*") and str(part)[-1:] != "]"]
        match problem["type"]:
            case "value_error":
                text = str(problem["ctx"]["error"])
            case "missing":
                text = "this is required."
            case "too_short":
                text = "give at least one."
            case "literal_error":
                choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
                text = f"unknown value {problem['input']!r}. {suggest(str(problem['input']), choices)}"
            case _:
                text = f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r}."
        problems += (f"{'.'.join(place)}: {line}" if place else line for line in text.splitlines())
    return problems


@overload
def checked(kind: type[Checked], value: Any, within: str | None = None, folder: Path = ...) -> Checked: ...
@overload
def checked(kind: Any, value: Any, within: str | None = None, folder: Path = ...) -> Any: ...
def checked(kind: Any, value: Any, within: str | None = None, folder: Path = Path()) -> Any:
    """A part of a study that comes from elsewhere than a study file."""
    try:
        return TypeAdapter(kind).validate_python(value, context={"folder": folder})
    except ValidationError as error:
        raise StudyError("\n".join(describe(error.errors(), within))) from None
