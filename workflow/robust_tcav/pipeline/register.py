"""The studies that have used this data folder, so that `clean` can tell what they need."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from robust_tcav.core.checksums import verify_checksum, write_with_checksum
from robust_tcav.core.files import digest_of, read_json, to_json
from robust_tcav.core.messages import StudyError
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
    entry["folder"] = located(Path.cwd())
    if not verify_checksum(path) or to_json(read_json(path)) != to_json(entry):
        write_with_checksum(path, entry)


class Registered(NamedTuple):
    file: Path
    overrides: dict[str, Any]
    folder: Path  # where it ran, which decides how the data folder is spelt in its tasks


def registered_studies() -> Iterator[Registered]:
    """Those whose file is still there. A variant by --config or --model counts while its report and files are kept."""

    def found(path: str) -> Path:
        return Path(os.path.normpath(paths.data().absolute() / path))

    for path in sorted(paths.studies().glob("*.json")):
        try:
            if not verify_checksum(path):
                raise ValueError("its checksum is wrong")
            entry = read_json(path)
        except ValueError:
            raise StudyError(f"{path} is damaged. Run your studies again to mend it, or delete it.") from None
        file = found(entry["file"])
        report = found(entry["report"])
        overrides = entry["overrides"]
        folder = found(entry["folder"])
        if file.is_file() and (not overrides or report.exists()) and have_their_files(overrides):
            yield Registered(file, overrides, folder if folder.is_dir() else Path.cwd())
