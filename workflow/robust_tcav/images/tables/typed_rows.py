"""The rows of a Parquet file or a folder of samples, as the text that a CSV file would hold."""

import json
import math
from functools import lru_cache
from pathlib import Path
from typing import Any

from robust_tcav.core.files import stamp_of
from robust_tcav.core.messages import StudyError
from robust_tcav.core.tables import Table
from robust_tcav.images.file_lists import list_files
from robust_tcav.images.tables import parquet
from robust_tcav.images.tables.samples import samples_in

MOST_ROWS, MOST_BYTES = 5_000_000, 500_000_000  # of a Parquet file without images


def typed_rows(path: Path, name: str) -> Table:
    """The index is each row's number, counted from 1."""
    names = tuple(list_files(path)) if path.is_dir() else ()
    return _read(path, name, names, hash(tuple(stamp_of(path / file_name) for file_name in names or [""])))


@lru_cache(maxsize=4)
def _read(path: Path, name: str, names: tuple[str, ...], stamp: int) -> Table:
    import pandas as pd

    if path.is_dir():
        if not (records := samples_in(path, names)):
            raise StudyError(f"{name} holds no images.")
    else:
        rows, size = parquet.size_of(path, name)
        if rows > MOST_ROWS or size > MOST_BYTES:
            raise StudyError(f"{name} holds more than {MOST_ROWS:,} rows or {MOST_BYTES // 10**6} MB. Leave some out.")
        records = parquet.records_in(path)
    cells = [{column: _as_text(value) for column, value in record.items()} for record in records]
    return pd.DataFrame(cells, range(1, len(cells) + 1), dtype=object).fillna("")


def _as_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)
