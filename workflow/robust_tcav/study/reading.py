"""From a YAML file to a checked study."""

import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import describe, read_text
from robust_tcav.study.overrides import overridden
from robust_tcav.study.schema import Study

MERGE_TAG = "tag:yaml.org,2002:merge"


class _StudyLoader(yaml.SafeLoader):
    """YAML that keeps `no`, `007` and `2024-01-01` as typed, reads keys as text and refuses a repeated key."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: set[Hashable] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE_TAG:
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return node


for _tag, _pattern in {
    "null": "~|null|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]{0,17})",
    "merge": "<<",
}.items():
    _StudyLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_study(path: Path, overrides: Mapping[str, Any] | None = None, text: str | None = None) -> Study:
    """Read and check a study. `overrides` replace its top-level keys."""
    try:
        return Study.model_validate(overridden(read_keys(path, text), overrides or {}), context={"folder": path.parent})
    except ValidationError as error:
        raise StudyError("\n".join(f"{path}: {problem}" for problem in describe(error.errors()))) from None


def read_keys(path: Path, text: str | None = None) -> dict[str, Any]:
    """A study as it was typed, with its default name."""
    if not isinstance(keys := _parse(path, read_text(path) if text is None else text), dict):
        raise StudyError(f"{path} is not a study: it needs the keys models, classes, concepts and negatives.")
    return {"name": path.stem, **keys}


def _parse(path: Path, text: str) -> Any:
    try:
        # YAML takes a no-break space for part of a name, and so may read such a line without complaint.
        if found := re.search(r"^( *|[^#\n]*[:,-])\xa0", text, re.MULTILINE):
            line = text.count("\n", 0, found.end()) + 1
            raise StudyError(f"{path}, line {line} has no-break spaces, as copied text often does. Type them again.")
        return yaml.load(text, _StudyLoader)
    except yaml.reader.ReaderError:
        raise StudyError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cures = {"'\\t'": " Indent with spaces, not tabs.", "'`'": " Remove the ``` lines around it."}
        cure = "".join(cure for sign, cure in cures.items() if sign in str(error.problem))
        raise StudyError(f"{path}{where} is not valid YAML: {error.problem}.{cure}") from None
