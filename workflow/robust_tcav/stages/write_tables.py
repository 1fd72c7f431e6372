import shutil
from pathlib import Path

from robust_tcav.files import staged


def run(output: Path, results: Path) -> None:
    for table in results.glob("*.csv"):
        with staged(output.with_name(table.name)) as scratch:
            shutil.copyfile(table, scratch)
