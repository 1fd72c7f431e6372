"""Digests, and writes that leave either the whole result or nothing."""

import hashlib
import json
import math
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
from pydantic_core import to_jsonable_python

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def to_json(value: Any) -> str:
    """Also of pydantic's models, and of NumPy's numbers and arrays."""
    return json.dumps(value, default=lambda part: to_jsonable_python(part, fallback=lambda numbers: numbers.tolist()))


def digest_of(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A folder on the same disk. If the process is killed, `clean` knows it by its name."""
    (folder := path.with_name(f".partial-{uuid.uuid4().hex}")).mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and rename it to `path` if the block succeeds."""
    with scratch_beside(path) as scratch_folder:
        yield scratch_folder / path.name
        if path.is_dir():  # a job that outlived its killed run may have made it meanwhile
            path.rename(scratch_folder / f"replaced-{path.name}")
        (scratch_folder / path.name).replace(path)


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")  # a file's name may not be UTF-8


def write_json(path: Path, value: Any) -> None:
    write_text(path, f"{to_json(value)}\n")


def stamp_of(path: Path) -> str:
    """It changes with the file. The change time moves even when an editor restores the modification time."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def decoded(content: bytes) -> str | None:
    """Text as editors and Excel save it, in the first encoding that fits. None if none does."""
    # Left to choose, the library takes UTF-8 with many symbols for cp1252, and heeds an "encoding:" in the text.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding))) if matches else None


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def remove_all(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
