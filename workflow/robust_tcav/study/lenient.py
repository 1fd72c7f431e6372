"""Reading as much of a faulty study as can be read, so that all of its problems are found at once."""

import difflib
import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from robust_tcav.core.settings import REMOVED_KEYS, UnknownKeysError, describe
from robust_tcav.study.reading import read_keys
from robust_tcav.study.schema import Study

Place = tuple[str | int, ...]
# For a model that cannot be read, so that its images can still be checked.
STAND_IN: dict[str, Any] = {"train": {}}


def read_leniently(path: Path) -> tuple[Study | None, list[str]]:
    """The study without its faulty parts, if enough is left, and what was wrong with them."""
    keys = json.loads(json.dumps(read_keys(path), default=str))  # parts that YAML's anchors share come apart
    problems: list[str] = []
    removed: list[Place] = []
    while True:
        try:
            return Study.model_validate(keys, context={"folder": path.parent}), problems
        except ValidationError as error:
            errors = error.errors()
        remaining = [
            error for error in errors if not any(place[: len(error["loc"])] == error["loc"] for place in removed)
        ]
        problems += describe(error for error in errors if error in remaining or _unknown_keys(error))
        before = json.dumps(keys)
        for problem in errors:
            removed += _mend(keys, problem)
        if json.dumps(keys) == before:
            return None, list(dict.fromkeys(problems))


def _unknown_keys(error: ErrorDetails) -> UnknownKeysError | None:
    cause = error.get("ctx", {}).get("error")
    return cause if isinstance(cause, UnknownKeysError) else None


def _mend(keys: dict[str, Any], error: ErrorDetails) -> list[Place]:
    """Respell an unknown key or remove a faulty value. What then goes wrong around a removal is not the author's."""
    chain: list[Any] = [keys]
    for part in error["loc"]:
        if not (isinstance(chain[-1], dict) and part in chain[-1]):
            break
        chain.append(chain[-1][part])
    place = error["loc"][: len(chain) - 1]
    if (cause := _unknown_keys(error)) and place == error["loc"] and isinstance(section := chain[-1], dict):
        dropped: list[Place] = []
        for key in cause.unknown:
            value = section.pop(key, None)
            nearest = difflib.get_close_matches(key.lower(), cause.known, 1)
            if nearest and nearest[0] not in section and key not in REMOVED_KEYS:
                section[nearest[0]] = value
            else:
                dropped.append((*place, key))
        return dropped
    if len(place) == 2 and place[0] == "models":
        innermost = chain[-1] if isinstance(chain[-1], dict) else {}
        asked = {key: innermost[key] for key in ("classes", "concepts", "negatives") if key in innermost}
        keys["models"][place[1]] = STAND_IN | asked
    elif place:
        del chain[-2][place[-1]]
    return [place] if place else []
