"""Pydantic's errors in the words of a study file."""

from pydantic import ValidationError

from robust_tcav.messages import suggest


def describe(error: ValidationError, within: str | None = None) -> list[str]:
    problems = []
    for problem in error.errors():
        # Labels of union members, such as 'function-after[...]', mean nothing to the author of the file.
        place = [str(part) for part in (within, *problem["loc"]) if part is not None and not str(part).endswith("]")]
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
        problems.append(f"{'.'.join(place)}: {text}" if place else text)
    return problems
