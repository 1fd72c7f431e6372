from pathlib import Path
from typing import Any

from robust_tcav.core.files import staged
from robust_tcav.demos.base import demo_of


def run(output: Path, demo: str, arguments: dict[str, Any]) -> None:
    with staged(output) as folder:
        folder.mkdir()
        demo_of(demo).generator.draw(folder, **arguments)
