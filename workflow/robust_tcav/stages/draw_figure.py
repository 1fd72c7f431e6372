import importlib
from pathlib import Path

from robust_tcav.figures.theme import save_figure, themed
from robust_tcav.tables import read_table


def run(output: Path, figure: str, tables: dict[str, Path]) -> None:
    draw = importlib.import_module(f"robust_tcav.figures.{figure}").draw
    with themed():
        save_figure(draw(**{name: read_table(path) for name, path in tables.items()}), output)
