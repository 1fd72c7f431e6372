"""Checksums of what a run has cached, so that a damaged file is made again and never read.

A record holds each file's checksum and stamp. A file is read again only if its stamp has changed, or if the machine
has restarted: a power cut can lose a file's content and keep its dates.
"""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

from robust_tcav.core.files import read_json, remove_all, stamp_of, write_json

SUFFIX = ".checksum"
Record = dict[str, dict[str, list[str]]]  # by file or folder, and then by the files within it

_renewed: dict[Path, Record] = {}


def checksum_file(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


def write_checksum(path: Path) -> None:
    """Of a file or a folder, in a record beside it."""
    write_checksums([Path(path.name)], checksum_file(path), path.parent)


def write_checksums(paths: Iterable[Path], record: Path, base: Path = Path()) -> None:
    _renewed.pop(record.absolute(), None)
    write_json(record, {str(path): _entries(base / path) for path in paths})


def write_with_checksum(path: Path, value: Any) -> None:
    write_json(path, value)
    write_checksum(path)


def remove_with_checksum(path: Path) -> None:
    remove_all([path, checksum_file(path)])


def verify_checksum(path: Path) -> bool:
    """Whether it is there, as it was sealed."""
    return path.exists() and verify_checksums(checksum_file(path), path.parent, [path.name])


def verify_checksums(record: Path, base: Path = Path(), names: Iterable[str] | None = None) -> bool:
    """Without `names`, of all the record's files and folders that are still there. This writes nothing."""
    try:
        status = record.stat()
        recorded = read_json(record)
        has_restarted = status.st_mtime < time.time() - time.monotonic()
        known = _renewed.get(record.absolute(), {} if has_restarted else recorded)
        names = names or [name for name in recorded if (base / name).exists()]
        is_renewed = False
        for name in names:
            for inner, entry in recorded[name].items():
                current = [stamp_of(file := base / name / inner), entry[1]]
                if current != known.get(name, {}).get(inner):
                    if _checksum(file) != entry[1]:
                        return False
                    is_renewed = True
                entry[0] = current[0]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # the record may be damaged too
        return False
    if is_renewed:
        _renewed[record.absolute()] = recorded
    return True


def save_checksums() -> None:
    """Keep the stamps of the files that had to be read, so that the next run need not."""
    while _renewed:
        record, recorded = _renewed.popitem()
        if record.exists() and _checksums_in(read_json(record)) == _checksums_in(recorded):  # a job may have remade it
            write_json(record, recorded)


def _checksums_in(record: Record) -> list[str]:
    return [checksum for entries in record.values() for _, checksum in entries.values()]


def _entries(path: Path) -> dict[str, list[str]]:
    files = [file for file in path.rglob("*") if file.is_file() and file.name[0] != "."] if path.is_dir() else [path]
    return {str(file.relative_to(path)): [stamp_of(file), _checksum(file)] for file in sorted(files)}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
