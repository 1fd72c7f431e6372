"""What a folder holds, without what file managers leave in it."""

import os
import re
from pathlib import Path, PurePath
from typing import NoReturn

TARS, PARQUET_SUFFIXES = (".tar", ".tar.gz", ".tgz"), (".parquet", ".pq")
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "ehthumbs.db", "icon\r"}
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir"}  # they hold thumbnails


def subfolders_of(folder: Path) -> list[Path]:
    """With random500_2 before random500_10."""
    inner = [path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."]
    inner = [path for path in inner if path.name not in SYSTEM_FOLDERS]
    return sorted(inner, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(9), path.name))


def list_files(folder: Path) -> list[str]:
    """All files below a folder, in order of name, without hidden ones and those that file managers leave."""

    def fail(error: OSError) -> NoReturn:
        raise error

    names: list[str] = []
    for parent, subfolders, files in os.walk(folder, onerror=fail, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name not in SYSTEM_FOLDERS]
        prefix = "".join(f"{part}/" for part in PurePath(parent).relative_to(folder).parts)
        names += [prefix + name for name in files if not name.startswith(".") and name.lower() not in SYSTEM_FILES]
    return sorted(names)


def may_hold_images(table: Path) -> bool:
    """Whether a table may be Parquet files or shards, without reading it."""
    return table.is_dir() or table.name.lower().endswith(TARS + PARQUET_SUFFIXES)
