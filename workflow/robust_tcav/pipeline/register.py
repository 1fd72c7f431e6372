"""The studies that have run in this folder, so that `clean` can tell what they use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robust_tcav.files import digest_of, read_json, write_json
from robust_tcav.pipeline import paths


def register(study: Path, overrides: Mapping[str, Any], name: str) -> None:
    # A study within this folder is still found when the folder is moved.
    file = study.resolve()
    file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    entry = {"file": file, "overrides": dict(overrides), "name": name}
    if not (path := paths.STUDIES / f"{digest_of(entry)[:16]}.json").exists():
        write_json(path, entry)


def registered_studies() -> list[tuple[Path, dict[str, Any]]]:
    """Those whose file is still there. A variant made with --config counts for as long as its report is kept."""
    entries = [read_json(path) for path in sorted(paths.STUDIES.glob("*.json"))]
    return [
        (Path(entry["file"]).absolute(), entry["overrides"])
        for entry in entries
        if Path(entry["file"]).is_file()
        and (not entry["overrides"] or paths.ReportPaths(entry["name"]).folder.exists())
    ]
