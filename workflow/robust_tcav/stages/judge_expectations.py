"""Set each class's expected and rejected concepts against their findings."""

from pathlib import Path

from robust_tcav.core.tables import read_table, write_table
from robust_tcav.scores.expectations import expectations_table
from robust_tcav.scores.standards import StandardsOf


def run(output: Path, table_files: dict[str, Path], standards: StandardsOf) -> None:
    write_table(expectations_table({name: read_table(file) for name, file in table_files.items()}, standards), output)
