"""Parquet files: tables of labels, or of images that are embedded in them, as Hugging Face's data sets are."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from robust_tcav.core.extras import required
from robust_tcav.core.messages import StudyError, cause_of

MAGIC = b"PAR1"
ROWS_AT_ONCE = 64


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    arrow = required("pyarrow", name, "parquet")
    try:
        with required("pyarrow.parquet", name, "parquet").ParquetFile(path) as file:
            if not file.metadata.num_rows:
                raise StudyError(f"{name} has no rows.")
            yield file
    except arrow.ArrowException as error:
        raise StudyError(f"{name} is damaged, or is not a Parquet file ({cause_of(error)}). Copy it again.") from error


def image_columns(path: Path) -> list[str]:
    with _opened(path, str(path)) as file:
        return _image_columns(file)


def _image_columns(file: Any) -> list[str]:
    """Bytes may also be a hash or an embedding, so one of a column's first cells must be an image."""
    of_bytes = [field.name for field in file.schema_arrow if "binary" in str(field.type)]
    first = next(file.iter_batches(ROWS_AT_ONCE, columns=of_bytes)).to_pydict() if of_bytes else {}
    return [column for column, cells in first.items() if any(_ending_of(_content_of(cell)) for cell in cells)]


def _content_of(cell: Any) -> bytes:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else b""


def size_of(path: Path, name: str) -> tuple[int, int]:
    """Its rows, and its bytes once they are decompressed."""
    with _opened(path, name) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        return file.metadata.num_rows, sum(group.total_byte_size for group in groups)


def records_in(path: Path) -> list[dict[str, Any]]:
    """Of a table without images."""
    with _opened(path, str(path)) as file:
        return list(_records(file))


def _records(file: Any) -> Iterator[dict[str, Any]]:
    """A column of numbers whose names the file knows gets a second one, such as label_name."""
    described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    names = {column: kind["names"] for column, kind in features.items() if isinstance(kind, dict) and "names" in kind}
    for batch in file.iter_batches(ROWS_AT_ONCE):
        for record in batch.to_pylist():
            for column, known in names.items():
                if record.get(column) in range(len(known)):
                    record.setdefault(f"{column}_name", known[record[column]])
            yield record


def unpack(path: Path, folder: Path, name: str) -> None:
    """Each row becomes a sample as in a shard: its images as they are, and its other cells as JSON."""
    with _opened(path, name) as file:
        if not (columns := _image_columns(file)):
            raise StudyError(f"{name} has no column of embedded images. Give it as a table, with root and file.")
        for number, record in enumerate(_records(file), 1):
            for place, column in enumerate(columns):
                content = _content_of(record.pop(column))
                if ending := _ending_of(content):
                    (folder / f"{number:08}.{_as_part(column)}.{ending}").write_bytes(content)
                elif not place:
                    raise StudyError(f"Row {number} of {name} has no readable image under {column}. Remove that row.")
            (folder / f"{number:08}.json").write_text(json.dumps(record, default=str), encoding="utf-8")


def _as_part(column: str) -> str:
    """A column's name must not lead out of the folder."""
    return "".join(letter if letter.isalnum() or letter in " -" else "_" for letter in column[:100])


def _ending_of(content: bytes) -> str | None:
    try:
        with Image.open(io.BytesIO(content)) as image:
            return {"JPEG": "jpg", "MPO": "jpg"}.get(str(image.format), str(image.format).lower())
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
