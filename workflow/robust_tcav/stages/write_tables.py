import os
import shutil
from pathlib import Path

from robust_tcav.files import staged


def run(output: Path, results: Path, pictures: Path | None) -> None:
    if pictures:
        with staged(pictures) as scratch:
            shutil.copytree(results / "pictures" / pictures.name, scratch, copy_function=shutil.copyfile)
            os.utime(scratch)  # the copy has the original's date, which Snakemake would take for a clock's fault
    for table in results.glob("*.csv"):
        with staged(output.with_name(table.name)) as scratch:
            shutil.copyfile(table, scratch)
