from pathlib import Path
from typing import Any

from robust_tcav.core.files import staged
from robust_tcav.core.messages import ongoing
from robust_tcav.demos.networks import train


def run(output: Path, name: str, recipe: dict[str, Any]) -> None:
    ongoing(f"training network {name}")
    with staged(output) as folder:
        train(folder, **recipe)
