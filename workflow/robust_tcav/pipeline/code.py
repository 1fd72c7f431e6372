"""A digest of the code that a stage runs, so that editing it makes that stage stale and no earlier one."""

import re
from functools import cache
from pathlib import Path

from robust_tcav.files import digest_of, digest_of_file

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^ *from (robust_tcav[\w.]*) import (\w+(?:, \w+)*)?", re.MULTILINE)


@cache
def code_digest(*modules: str) -> str:
    return digest_of([digest_of_file(file) for file in files_of(*modules)])


def files_of(*modules: str) -> list[Path]:
    """The modules' files, those that they import from this package, and any part of a page of the same name."""
    found: set[Path] = set()
    waiting = [f"robust_tcav.{module}" for module in modules]
    while waiting:
        stem = PACKAGE.parent.joinpath(*waiting.pop().split("."))
        for file in (*map(stem.with_suffix, (".py", ".html", ".css", ".js")), stem / "__init__.py"):
            if file not in found and file.is_file():
                found.add(file)
                for module, names in IMPORT.findall(file.read_text(encoding="utf-8")):
                    waiting += [module, *(f"{module}.{name}" for name in names.split(", ") if name.islower())]
    return sorted(found)
