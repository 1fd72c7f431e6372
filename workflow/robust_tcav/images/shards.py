"""A table that holds its own images: Parquet files or WebDataset shards. A job unpacks them into samples."""

from pathlib import Path

from robust_tcav.core.messages import StudyError
from robust_tcav.images.file_lists import PARQUET_SUFFIXES, may_hold_images
from robust_tcav.images.tables import parquet

MOST_UNPACKED_BYTES = 200 * 10**9


def shards_of(table: Path) -> list[Path]:
    """`table` is a file, a pattern with *, or a folder. The list is empty for a table whose images lie beside it."""
    if not may_hold_images(table):
        return []
    files = [table] if table.is_file() else sorted(table.iterdir() if table.is_dir() else table.parent.glob(table.name))
    shards = [file for file in files if file.is_file() and may_hold_images(file) and not file.name.startswith(".")]
    tables = [shard for shard in shards if shard.name.lower().endswith(PARQUET_SUFFIXES)]
    if tables and not parquet.image_columns(tables[0]):  # they may describe the shards beside them
        shards = [shard for shard in shards if shard not in tables]
    if sum(shard.stat().st_size for shard in shards) > MOST_UNPACKED_BYTES:
        raise StudyError(f"{table} holds more than {MOST_UNPACKED_BYTES // 10**9} GB. Give only some of its shards.")
    return shards
