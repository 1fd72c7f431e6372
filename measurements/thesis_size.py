"""What does the thesis's study cost? It is run with random weights, on a share of its photos, as far as the scores.

usage: python measurements/thesis_size.py PHOTOS

PHOTOS holds zebra, striped and random. The study keeps its network, layers and sizes of negative set, but has one class
of 50 photos, one concept, two negative sets and one seed.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import yaml

from robust_tcav.core.files import write_json


def main(photos: Path) -> None:
    study = yaml.safe_load((Path(__file__).parents[1] / "studies" / "thesis.yaml").read_text(encoding="utf-8"))
    study["models"]["inception_v3"]["weights"] = "random"
    study["classes"] = {"zebra": {"path": photos / "zebra", "sample": 50, "label": 340}}
    study["concepts"] = {"striped": {"path": photos / "striped", "sample": 50}}
    study["negatives"] |= {"pool": photos / "random", "sets": 2}
    study["cavs"]["seeds"], study["experiments"] = 1, {}
    write_json(Path("thesis.yaml"), study)
    start, command = time.monotonic(), Path(sys.executable).with_name("robust-tcav")
    subprocess.run([command, "run", "thesis.yaml", "reports/thesis/tables/summary.csv", "--cores", "2"], check=True)
    stored = sum(pack.stat().st_size for pack in Path("data/store").rglob("*.h5"))
    print(f"{time.monotonic() - start:.0f} s; {stored / 1e9:.2f} GB in the store")
    for log in sorted(Path("data/logs").glob("*/*.log")):
        for line in re.findall(r".*(?:done in|batches took).*", log.read_text(encoding="utf-8")):
            print(f"{log.stem}: {line}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
