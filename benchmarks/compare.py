"""Measure the product's speed as ratios, side by side, from a cold cache and with the weights on disk.

usage: python benchmarks/compare.py PHOTOS CAPTUM_PYTHON [captum|grid|extraction|photos|concepts|idle ...]

PHOTOS holds the folders zebra, striped, dotted and zigzagged (50 photos or more each) and random (2,500 or more).
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from robust_tcav.files import write_json
from robust_tcav.pipeline.paths import DATA_VARIABLE

HERE, BIN = Path(__file__).absolute().parent, Path(sys.executable).parent
CORES = 2
FOLDERS = {"zebra": 50, "striped": 50, "dotted": 50, "zigzagged": 50, "random": 2500}


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # of its largest process or job
    output: str


class Ratio(NamedTuple):
    measure: str
    seconds: float
    other_seconds: float
    target: str
    gigabytes: tuple[float, ...] = ()

    def __str__(self) -> str:
        memory = " and ".join(f"{size:.1f}" for size in self.gigabytes)
        times = f"{self.seconds:.1f} | {self.other_seconds:.1f} | {self.seconds / self.other_seconds:.2f}"
        return f"| {self.measure} | {times} | {self.target} | {memory} |"


def timed(command: list[Any], folder: Path) -> Timed:
    folder.mkdir(exist_ok=True)
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output}")
    return Timed(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, output)


@dataclass
class Benchmark:
    photos: Path
    captum_python: Path
    scratch: Path

    def run(self, name: str, *options: str, **keys: Any) -> Timed:
        """The small job, with some of its keys replaced, in a folder of its own."""
        layers = ["stack1_block1_out", "stack2_block1_out", "stack3_block0_out"]
        study = {
            "models": {"resnet18": {"source": "hf://timm/resnet18.a1_in1k", "layers": layers, "gradient": "logit"}},
            "classes": {"zebra": {"path": self.photos / "zebra", "label": 340}},
            "concepts": {key: {"path": self.photos / key, "count": 50} for key in ("striped", "dotted", "zigzagged")},
            "negatives": self.negatives(10, 50),
            "cavs": {"methods": ["sgd"], "seeds": 1},
        }
        folder = self.scratch / name
        write_json(folder / "study.yaml", study | keys)
        seconds, _, output = timed(
            [BIN / "robust-tcav", *(options or ("run", "--cores", str(CORES))), "study.yaml"], folder
        )
        logs = "".join(log.read_text() for log in folder.glob("data/logs/*/*.log"))
        return Timed(seconds, max(map(int, re.findall(r"at most (\d+) MB", logs)), default=0) / 1000, output + logs)

    def negatives(self, sets: int, size: int) -> dict[str, Any]:
        return {"pool": self.photos / "random", "sets": sets, "sizes": [size]}

    @cached_property
    def small(self) -> Timed:
        return self.run("small")

    @cached_property
    def large(self) -> Timed:
        return self.run("large", negatives=self.negatives(5, 500))

    def captum(self) -> Iterator[Ratio]:
        captum = timed([self.captum_python, HERE / "captum_baseline.py", self.photos], self.scratch / "captum")
        memory = captum.gigabytes, self.small.gigabytes
        yield Ratio("Captum, against the small job", captum.seconds, self.small.seconds, "at least 8", memory)

    def grid(self) -> Iterator[Ratio]:
        grid = self.run("grid", cavs={"methods": ["sgd", "svm", "logistic", "mean"], "seeds": 10})
        yield Ratio("40 times the CAVs", grid.seconds, self.small.seconds, "at most 1.75", (grid.gigabytes,))

    def extraction(self) -> Iterator[Ratio]:
        """The small job's own, once more, as a process that imports its libraries itself."""
        _, folder = self.small, self.scratch / "small"
        shutil.rmtree(folder / "data" / "store")
        task = next(folder.glob("data/tasks/extract/*.json"))
        own = timed([sys.executable, "-m", "robust_tcav.stages", task, "again.log", "again.json"], folder)
        bare = timed([sys.executable, HERE / "bare_loop.py", self.photos], folder)
        yield Ratio("extraction, against a bare loop", own.seconds, bare.seconds, "at most 1.2")
        texts = (folder / "again.log").read_text(), bare.output
        own_loop, bare_loop = (float(re.findall(r"batches took ([\d.]+)", text)[0]) for text in texts)
        yield Ratio("the same, without starting and loading", own_loop, bare_loop, "at most 1.2")

    def more_photos(self) -> Iterator[Ratio]:
        few = self.run("few", negatives=self.negatives(5, 50))
        yield Ratio(
            "5 sets of 500, against 5 of 50", self.large.seconds, few.seconds, "at most 12", (self.large.gigabytes,)
        )

    def more_concepts(self) -> Iterator[Ratio]:
        """Each has 50 photos of its own, and the negatives come from the rest of the pool."""
        files = sorted((self.photos / "random").iterdir())
        folders = {str(number): files[50 * number :][:50] for number in range(30)} | {"pool": files[1500:]}
        for name, photos in folders.items():
            (self.scratch / "cut" / name).mkdir(parents=True)
            for file in photos:
                (self.scratch / "cut" / name / file.name).symlink_to(file)
        concepts = {name: self.scratch / "cut" / name for name in folders if name != "pool"}
        many = self.run(
            "many", concepts=concepts, negatives=self.negatives(10, 50) | {"pool": self.scratch / "cut/pool"}
        )
        yield Ratio("30 concepts, against 3", many.seconds, self.small.seconds, "at most 12", (many.gigabytes,))

    def idle(self) -> Iterator[Ratio]:
        _, empty = self.large, self.scratch / "empty"
        empty.mkdir()
        (empty / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        times = [
            (
                self.run("large", negatives=self.negatives(5, 500)).seconds,
                timed([BIN / "snakemake", "--cores", str(CORES)], empty).seconds,
            )
            for _ in range(5)
        ]
        own, other = map(statistics.median, zip(*times, strict=True))
        yield Ratio("nothing to do, against an empty Snakemake run", own, other, "at most 2")


MEASURES = {
    "captum": Benchmark.captum,
    "grid": Benchmark.grid,
    "extraction": Benchmark.extraction,
    "photos": Benchmark.more_photos,
    "concepts": Benchmark.more_concepts,
    "idle": Benchmark.idle,
}


def main(photos: Path, captum_python: Path, chosen: list[str]) -> None:
    for name, count in FOLDERS.items():
        if len(list((photos / name).glob("*"))) < count:
            sys.exit(f"{photos / name} needs {count:,} photos or more.\n\n{__doc__}")
    os.environ.pop(DATA_VARIABLE, None)  # each run starts from an empty one
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(photos, captum_python, Path(scratch))
        benchmark.run("weights", "fetch")
        print("| measure | seconds | against | ratio | target | GB in one job |", "| --- " * 6 + "|", sep="\n")
        for name in chosen or MEASURES:
            for ratio in MEASURES[name](benchmark):
                print(ratio, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not MEASURES.keys() >= set(sys.argv[3:]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:])
