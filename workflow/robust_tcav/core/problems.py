"""Pydantic's errors in the words of a study file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from robust_tcav.core.messages import StudyError, suggest


def describe(errors: Iterable[ErrorDetails], within: str | None = None) -> list[str]:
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


def checked(kind: Any, value: Any, within: str | None = None, folder: Path = Path()) -> Any:
    """A part of a study that comes from elsewhere than a study file."""
    try:
        return TypeAdapter(kind).validate_python(value, context={"folder": folder})
    except ValidationError as error:
        raise StudyError("\n".join(describe(error.errors(), within))) from None
