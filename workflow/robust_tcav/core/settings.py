"""What all sections of a study file have in common."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from robust_tcav.core.messages import StudyError, suggest

MOST_BYTES = 1_000_000


class UnknownKeysError(ValueError):
    def __init__(self, unknown: list[str], known: list[str]) -> None:
        super().__init__("\n".join(f"unknown key '{key}'. {suggest(key, known)}" for key in unknown))
        self.unknown, self.known = unknown, known


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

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
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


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
Counts = Annotated[list[Count], Field(min_length=1), BeforeValidator(as_list), AfterValidator(_refuse_repeats)]


def _by_layer(minimum: Any) -> Any:
    return minimum if isinstance(minimum, dict) else {EVERY_LAYER: minimum}


EVERY_LAYER = "*"
Minimum = Annotated[dict[str, Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1), BeforeValidator(_by_layer)]
