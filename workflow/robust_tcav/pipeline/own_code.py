"""The files that a user's `file.py:function` visibly depends on, found without running it."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from robust_tcav.messages import StudyError


def files_used_by(script: Path) -> list[Path]:
    """The script, the neighbouring modules that it imports, and the files whose paths they spell out."""
    found = [script]
    for file in found:  # which grows on the way
        if file.suffix == ".py":
            for candidate in _mentioned(file, script.parent):
                # Unlike Path.is_file, this is simply false for a text that is too long to be a path.
                if os.path.isfile(candidate) and candidate.resolve() not in found:  # noqa: PTH113
                    found.append(candidate.resolve())
    return found


def _mentioned(file: Path, root: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise StudyError(f"{file}, line {error.lineno}, is not valid Python: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from (file.parent / node.value, Path(node.value))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            package = (node.module or "").split(".") if isinstance(node, ast.ImportFrom) else []
            folder = file.parent if getattr(node, "level", 0) else root
            for parts in (package, *([*package, *alias.name.split(".")] for alias in node.names)):
                yield from (Path(f"{folder.joinpath(*parts)}.py"), folder.joinpath(*parts, "__init__.py"))
