"""Give each class and concept one finding, and rank a class's concepts."""

from pathlib import Path

from robust_tcav.core.tables import read_table, write_table
from robust_tcav.reliance.findings import ranked
from robust_tcav.reliance.thresholds import ThresholdsByModel


def run(output: Path, table_files: dict[str, Path], thresholds: ThresholdsByModel) -> None:
    write_table(ranked({name: read_table(file) for name, file in table_files.items()}, thresholds), output)
