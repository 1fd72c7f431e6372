"""Set each class's expected and rejected concepts against their findings."""

from pathlib import Path

from robust_tcav.audit.expectations import expectations_table
from robust_tcav.core.tables import read_table, write_table
from robust_tcav.reliance.thresholds import ThresholdsByModel


def run(output: Path, table_files: dict[str, Path], thresholds: ThresholdsByModel) -> None:
    write_table(expectations_table({name: read_table(file) for name, file in table_files.items()}, thresholds), output)
