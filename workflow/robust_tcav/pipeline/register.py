"""The studies that have used this data folder, so that `clean` can tell what they need."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robust_tcav.core.files import digest_of, is_whole, read_json, write_json
from robust_tcav.pipeline import paths
from robust_tcav.study.overrides import have_their_files


def register(study: Path, overrides: Mapping[str, Any], name: str) -> None:
    def located(path: Path) -> Path:
        """Relative where the data folder would move along with it."""
        path = path.resolve()
        moves_along = path.is_relative_to(Path.cwd()) and not (paths.data().is_absolute() or paths.data().is_symlink())
        return Path(os.path.relpath(path, paths.data())) if moves_along else path

    entry = {"file": located(study), "overrides": dict(overrides), "report": located(paths.ReportPaths(name).folder)}
    # A report holds one variant at a time, so the next release's model takes the place of the last one's.
    path = paths.studies() / f"{digest_of(entry | {'overrides': {'variant': True} if overrides else {}})[:16]}.json"
    if not is_whole(path) or read_json(path)["overrides"] != entry["overrides"]:
        write_json(path, entry)


def registered_studies() -> list[tuple[Path, dict[str, Any]]]:
    """Those whose file is still there. A variant by --config or --model counts while its report and files are kept."""

    def found(path: str) -> Path:
        return Path(os.path.normpath(paths.data().absolute() / path))

    entries = [read_json(path) for path in sorted(paths.studies().glob("*.json")) if is_whole(path)]
    return [
        (found(entry["file"]), entry["overrides"])
        for entry in entries
        if found(entry["file"]).is_file() and (not entry["overrides"] or found(entry["report"]).exists())
        if have_their_files(entry["overrides"])
    ]
