import importlib
from pathlib import Path

from robust_tcav.core.tables import read_with_pictures
from robust_tcav.plotting.fonts import telling_of_missing_fonts
from robust_tcav.plotting.theme import save_figure, themed


def run(output: Path, module: str, tables: list[Path]) -> None:
    draw = getattr(importlib.import_module(f"robust_tcav.{module}"), f"draw_{output.stem}")
    with themed(), telling_of_missing_fonts():
        save_figure(draw(*map(read_with_pictures, tables)), output)
