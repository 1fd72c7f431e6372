"""What a model's own files hold, wherever they lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robust_tcav.core.digests import digests_in
from robust_tcav.core.files import digest_of, stamp_of
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.images.file_lists import list_files


class ModelFiles(BaseModel):
    """As they were when the run was planned."""

    digests: dict[Path, str] = {}  # of their contents
    digest_cache: Path = Path()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around the loading: a training job may write over a file at any time."""
        stamps = {path: _stamps(path) for path in self.digests}
        for path, digest in self.digests.items():
            _require(stamps[path] and digest_of(contents_of(path, self.digest_cache)) == digest, path)
        try:
            yield
        finally:  # it explains a failure too
            for path, before in stamps.items():
                _require(_stamps(path) == before, path)


def _require(is_unchanged: object, path: Path) -> None:
    if not is_unchanged:
        raise StudyError(
            f"{path} changed during the run. Run the same command again. If training still writes to it, test a copy."
        )


def _stamps(path: Path) -> list[str]:
    if path.is_dir():
        return [stamp_of(path / name) for name in _names_in(path)]
    return [stamp_of(path)] if path.is_file() else []


def _names_in(folder: Path) -> list[str]:
    return [name for name in list_files(folder) if "__pycache__/" not in name]


def contents_of(path: Path, cache: Path) -> list[Any]:
    """The digests of a file, or of a folder's files. Their form is part of the store's key."""
    if path.is_dir():
        return digests_in(path, _names_in(path), cache)
    if not path.is_file():
        nearest = suggest(path.name, sorted(file.name for file in path.parent.glob(f"*{path.suffix}")))
        raise StudyError(
            f"{path} does not exist. {nearest} Paths are relative to the study file, and a Hugging Face model is "
            "written hf://owner/name."
        )
    return [digests_in(path.parent, [path.name], cache)]
