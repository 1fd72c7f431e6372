"""What all sections of a study file have in common."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from robust_tcav.messages import suggest


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """The mapping that a bare value stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        keys = {} if value is None else value if isinstance(value, dict) else cls.from_shorthand(value)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(keys, dict):
            raise ValueError(f"expected keys with values ({', '.join(known)}), not {value!r}.")
        for key in keys:
            if key not in known:
                raise ValueError(f"unknown key '{key}'. {suggest(key, known)}")
        return keys


def beside_study(path: str | Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return (folder / Path(path).expanduser()).resolve()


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
