import importlib
from pathlib import Path

from robust_tcav.figures.theme import save_figure, themed
from robust_tcav.tables import read_with_pictures


def run(output: Path, module: str, tables: list[Path]) -> None:
    draw = importlib.import_module(f"robust_tcav.figures.{module}").draw
    with themed():
        save_figure(draw(*map(read_with_pictures, tables)), output)
