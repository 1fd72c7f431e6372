"""Studies that are run in the working directory, such as of ResNet-18 on folders of links to photos."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from robust_tcav.core.files import write_json
from robust_tcav.core.tables import read_table

LAYERS = ["stack1_block1_out", "stack2_block1_out", "stack3_block0_out"]


def linked(folder: Path, files: Iterable[Path]) -> Path:
    """A link's name starts with its photo's folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for file in files:
        (folder / f"{file.parent.name} {file.name}").symlink_to(file.absolute())
    return folder


def run_study(name: str, photos: Path, table: str, **keys: Any) -> pd.DataFrame:
    models = {"resnet18": {"source": "hf://timm/resnet18.a1_in1k", "layers": LAYERS}}
    return run_for_tables({"name": name, "models": models, "classes": {"zebra": photos / "zebra"}} | keys, table)[0]


def run_for_tables(study: dict[str, Any], *tables: str) -> list[pd.DataFrame]:
    write_json(file := Path(f"{study['name']}.yaml"), study)
    targets = [Path("reports", study["name"], "tables", f"{table}.csv") for table in tables]
    subprocess.run([Path(sys.executable).with_name("robust-tcav"), "run", file, *targets], check=True)
    return [read_table(target) for target in targets]
