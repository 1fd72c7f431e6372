"""Set what a demo's networks are known to use beside what the study found."""

import importlib
from pathlib import Path
from typing import Any

from robust_tcav.core.files import read_json
from robust_tcav.core.tables import PICTURE_COLUMNS, read_with_pictures, write_table


def run(
    output: Path, demo: str, rule: str, tables: list[Path], networks: dict[str, tuple[Path, dict[str, Any]]]
) -> None:
    """`networks` has each one's folder, and what the demo knows of it."""
    known = {
        name: facts | {"accuracies": read_json(path / "accuracy.json")} for name, (path, facts) in networks.items()
    }
    derive = getattr(importlib.import_module(f"robust_tcav.demos.{demo}.truth"), rule)
    table = derive(known, *map(read_with_pictures, tables))
    for column in PICTURE_COLUMNS.intersection(table):
        table[column] = table[column].map(lambda path: path.relative_to(output.parents[1]), na_action="ignore")
    write_table(table, output)
