"""The rows of one job of an experiment, on disk."""

from collections import defaultdict
from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.core.messages import progress
from robust_tcav.experiments.base import NOTES, Rows
from robust_tcav.experiments.shared.pictures import packed


def save_rows(path: Path, rows: Rows, experiment: str, title: str) -> None:
    tables = defaultdict(list)
    for table, row in rows:
        tables[table].append(row | {"picture": packed(row["picture"])} if "picture" in row else row)
        if table == NOTES:
            progress.info("%s: %s", experiment, row["text"])
    write_json(path, tables)
    progress.info("%s: finished %s", experiment, title)
