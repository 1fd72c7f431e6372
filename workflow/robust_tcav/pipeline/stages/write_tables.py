import os
import shutil
from pathlib import Path

from robust_tcav.core.files import staged
from robust_tcav.report.withholding import without_names

ROWS_AT_ONCE = 50_000


def run(
    output: Path, results: Path, pictures: Path | None, names_photos: bool, withheld: Path, saved: list[str]
) -> None:
    """`saved` are the further files that the step may have made, by their path within the report."""
    for file_name in saved:  # an earlier run's must not pass for this one's
        if not (results / file_name).exists():
            (output.parents[1] / file_name).unlink(missing_ok=True)
    if names_photos:
        withheld.unlink(missing_ok=True)
    if pictures:
        with staged(pictures) as scratch:
            shutil.copytree(results / "pictures" / pictures.name, scratch, copy_function=shutil.copyfile)
            os.utime(scratch)  # the copy has the original's date, which Snakemake would take for a clock's fault
    for file in results.glob("*/*"):  # such as repaired models. Earlier ones stay, since a study may name them.
        if file.is_file():
            with staged(output.parents[1] / file.relative_to(results)) as scratch:
                shutil.copyfile(file, scratch)
    for table in results.glob("*.csv"):
        with staged(output.with_name(table.name)) as scratch:
            (shutil.copyfile if names_photos else _copy_without_names)(table, scratch)


def _copy_without_names(table: Path, copy: Path) -> None:
    import pandas as pd

    with pd.read_csv(table, dtype=str, keep_default_na=False, chunksize=ROWS_AT_ONCE) as parts:
        for number, part in enumerate(parts):
            without_names(part).to_csv(copy, mode="a", header=not number, index=False, lineterminator="\n")
