"""A model's class names, from the lists and mappings that data sets and libraries ship."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import read_text

SUFFIXES = (".txt", ".json", ".csv", ".tsv", ".names", ".labels", ".yaml", ".yml")
INDEX_FIRST = re.compile(r'"?(?P<index>\d{1,6})"?(?:\s*[:,;=]\s*|[.)]?\s+)(?P<name>\S.*)')
INDEX_LAST = re.compile(r'(?P<name>.*\S) *[:,;=\t] *"?(?P<index>\d{1,6})"?')
HEADERS = re.compile(r"(id|index|idx|class_?id|label_?id|number)?\s*[,;\t]\s*(\w*name|label|class)", re.IGNORECASE)
CONFIG_KEYS = ("id2label", "label2id", "class_to_idx", "class_indices", "names", "label_names", "labels", "classes")


def class_names_of(given: Any, folder: Path) -> Any:
    """In the order of the model's outputs. `given` may be a file's path, a mapping or a list."""
    if isinstance(given, Mapping):
        return _from_mapping(given, "labels")
    if not (isinstance(given, os.PathLike) or (isinstance(given, str) and given.lower().endswith(SUFFIXES))):
        return given
    text = read_text(path := folder / Path(given).expanduser())
    if path.suffix.lower() in (".json", ".yaml", ".yml") or text.lstrip().startswith(("{", '["', "['", "[\n")):
        return _from_data(_parsed(text, path), path)
    return _from_lines([*filter(None, map(_bare, text.splitlines()))], path)


def _bare(text: str) -> str:
    """Without the empty cells and the quotes that a spreadsheet adds."""
    text = text.strip().rstrip(",;\t ")
    return text[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', text) else text


def _parsed(text: str, path: Path) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    try:
        return yaml.load(text, yaml.BaseLoader)  # it also reads a printed dictionary, and keeps all as text
    except yaml.YAMLError:
        raise StudyError(f"{path} is not valid JSON or YAML. Correct it, or list one name per line.") from None


def _from_lines(lines: list[str], path: Path) -> list[str]:
    """A table of names and indices may have a header, and titles above that."""
    lines = lines[1:] if lines and HEADERS.fullmatch(lines[0]) else lines
    for form in (INDEX_FIRST, INDEX_LAST):
        above = [*takewhile(lambda line: not form.fullmatch(line), lines)]  # noqa: B023
        rows = lines[len(above) :] if len(lines) > len(above) + 1 and re.search(r"[,;\t]", "".join(above)) else lines
        found = [*filter(None, map(form.fullmatch, rows))]
        numbers = [int(match["index"]) for match in found]
        if not rows or len(found) < len(rows):
            continue
        if sorted(numbers) == list(range(len(rows))) and not _are_sorted_folders(rows, numbers):
            return [_bare(match["name"]) for match in sorted(found, key=lambda match: int(match["index"]))]
        if form is INDEX_LAST and numbers != sorted(numbers) == list(range(1, len(rows) + 1)):
            raise StudyError(_not_indices(numbers, path))
    return lines  # any numbers are a part of the names, as in "30 km/h"


def _are_sorted_folders(lines: list[str], numbers: list[int]) -> bool:
    """A data set's loader puts "10 fox" before "2 cat", and its outputs follow that order."""
    return lines == sorted(lines) and numbers != sorted(numbers) and not re.match(r"\d+ *[:,;=\t]", lines[0])


def _from_data(data: Any, place: object) -> list[str]:
    if isinstance(data, Mapping):
        inner = (data[key] for key in CONFIG_KEYS if isinstance(data.get(key), Mapping | list))
        data = next(inner, data)
    if isinstance(data, Mapping):
        return _from_mapping(data, place)
    if not isinstance(data, list):
        raise StudyError(f"{place} holds no list of names, and no mapping between names and indices.")
    return [_name(entry, place) for entry in data]


def _from_mapping(mapping: Mapping[Any, Any], place: object) -> list[str]:
    readings, numbered = [], []
    for pairs in (mapping.items(), [(value, key) for key, value in mapping.items()]):
        if all(str(index).isdecimal() for index, _ in pairs):
            numbered.append(numbers := [int(index) for index, _ in pairs])
            if sorted(numbers) == list(range(len(mapping))):
                readings.append([_name(name, place) for _, name in sorted(pairs, key=lambda pair: int(pair[0]))])
    if not numbered:
        raise StudyError(f"{place} has no id2label, and is no mapping between names and indices. List the names.")
    if not readings:
        raise StudyError(_not_indices(numbered[0], place))
    if readings[0] != readings[-1]:
        raise StudyError(
            f"{place} has indices on both sides, so it could map names to indices or indices to names. List the names "
            "in the order of the model's outputs."
        )
    return readings[0]


def _name(value: Any, place: object) -> str:
    """Several are synonyms, as in ["n02391049", "zebra"]."""
    parts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str | int) for part in parts):
        raise StudyError(f"{place} has an entry that is not a name: {str(value)[:60]}. List the names alone.")
    return re.sub(r"^(n\d{8}), ", r"\1 ", ", ".join(map(str, parts)))


def _not_indices(numbers: list[int], place: object) -> str:
    missing = min(set(range(len(numbers))).difference(numbers))
    cause = "they start at 1, as ids and folder names often do" if min(numbers) == 1 else f"there is no {missing}"
    return (
        f"The numbers in {place} may not be the indices of the model's outputs: {cause}. Number the names from 0, or "
        "list them in order without numbers."
    )
