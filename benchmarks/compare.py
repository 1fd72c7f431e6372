"""Measure the product's speed as ratios, side by side, from a cold cache and with the weights on disk.

usage: python benchmarks/compare.py PHOTOS CAPTUM_PYTHON [MEASURE ...]

The measures are captum, reliance, large, all_layers, grid, idle, default, many, thesis, extraction, photos and
concepts. ROUNDS in the environment says how often the slower side of a comparison runs. KEEP names a folder to leave
the runs in.
PHOTOS holds the folders zebra, striped, dotted and zigzagged (50 photos or more each) and random (2,500 or more). Any
further folders are taken as concepts in the measure of reliance.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from large_studies import all_layers, large_report, many_concepts, thesis
from linked_studies import linked
from timing import BIN, CORES, Ratio, Timed, interleaved, profile, timed

from robust_tcav.core.files import write_json
from robust_tcav.pipeline.paths import DATA_VARIABLE

HERE = Path(__file__).absolute().parent
ROUNDS = int(os.environ.get("ROUNDS") or 2)
KEEP = os.environ.get("KEEP")
FIRST_RELEASE = "43f01fd"
TORCH_MODEL = {
    "source": f"{HERE / 'resnet18.py'}:ResNet18",
    "layers": ["taps.layer2_1", "taps.layer3_1", "taps.layer4_0"],
    "size": 224,
    "preprocess": {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
    "gradient": "logit",
}
FRAMEWORKS = {"PyTorch": {"models": {"resnet18": TORCH_MODEL}}, "Keras": {}}
FOLDERS = {"zebra": 50, "striped": 50, "dotted": 50, "zigzagged": 50, "random": 2500}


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
            "reliance": False,  # Captum has none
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

    def cold(self, **keys: Any) -> Timed:
        shutil.rmtree(self.scratch / "cold", ignore_errors=True)
        return self.run("cold", **keys)

    def captum(self) -> Iterator[Ratio | str]:
        def baseline() -> Timed:
            shutil.rmtree(folder := self.scratch / "captum", ignore_errors=True)
            return timed([self.captum_python, HERE / "captum_baseline.py", self.photos], folder)

        ours = {
            ("the small job in PyTorch", 14): FRAMEWORKS["PyTorch"],
            ("the small job in Keras", 12): FRAMEWORKS["Keras"],
            ("PyTorch with reliance", 14): FRAMEWORKS["PyTorch"] | {"reliance": True},
            ("Keras with reliance", 14): FRAMEWORKS["Keras"] | {"reliance": True},
        }
        theirs, rounds = interleaved(
            baseline, lambda: [(self.cold(**keys), profile(self.scratch / "cold")) for keys in ours.values()], ROUNDS
        )
        for (name, target), runs in zip(ours, zip(*rounds, strict=True), strict=True):
            yield Ratio(f"Captum, against {name}", theirs, [run for run, _ in runs], f"at least {target}")
            yield runs[-1][1]

    def default(self) -> Iterator[Ratio | str]:
        """Each commit is checked out and installed anew, with pip's downloads in its cache."""

        def from_make(commit: str) -> tuple[Timed, Timed]:
            shutil.rmtree(folder := self.scratch / commit, ignore_errors=True)
            timed(["git", "clone", "--quiet", HERE.parent, "."], folder)
            timed(["git", "checkout", "--quiet", commit], folder)
            setup, run = timed(["make", "setup"], folder), timed(["make", f"CORES={CORES}"], folder)
            return run._replace(seconds=setup.seconds + run.seconds), run

        ours, theirs = zip(*((from_make("HEAD"), from_make(FIRST_RELEASE)) for _ in range(ROUNDS)), strict=True)
        our_wholes, our_runs = map(list, zip(*ours, strict=True))
        their_wholes, their_runs = map(list, zip(*theirs, strict=True))
        yield Ratio(f"the default study from make, against {FIRST_RELEASE}", our_wholes, their_wholes, "at most 0.6")
        yield Ratio("the same, once installed", our_runs, their_runs, "")
        yield profile(self.scratch / "HEAD")

    def grid(self) -> Iterator[Ratio]:
        grid = partial(self.cold, cavs={"methods": ["sgd", "svm", "logistic", "mean"], "seeds": 10})
        yield Ratio("40 times the CAVs", *interleaved(grid, self.cold, ROUNDS), "at most 1.25")

    def extraction(self) -> Iterator[Ratio]:
        """The small job's own, once more, as a process that imports its libraries itself."""
        _, folder = self.cold(), self.scratch / "cold"
        task = next(folder.glob("data/tasks/extract/*.json"))

        def own() -> Timed:
            shutil.rmtree(folder / "data" / "store")
            (log := folder / "again.log").unlink(missing_ok=True)
            run = timed([sys.executable, "-m", "robust_tcav.runner", task, log, "again.json"], folder)
            return run._replace(output=log.read_text())

        def loop_only(run: Timed) -> Timed:
            return run._replace(seconds=float(re.findall(r"batches took ([\d.]+)", run.output)[0]))

        sides = interleaved(own, partial(timed, [sys.executable, HERE / "bare_loop.py", self.photos], folder), 2)
        yield Ratio("extraction, against a bare loop", *sides, "at most 1.2")
        loops = ([loop_only(run) for run in runs] for runs in sides)
        yield Ratio("the same, without starting and loading", *loops, "at most 1.2")

    def more_photos(self) -> Iterator[Ratio]:
        many, few = (partial(self.cold, negatives=self.negatives(5, size)) for size in (500, 50))
        yield Ratio("5 sets of 500, against 5 of 50", *interleaved(many, few, 1), "at most 12")

    def more_concepts(self) -> Iterator[Ratio]:
        """Each has 50 photos of its own, and the negatives come from the rest of the pool."""
        many = partial(self.cold, **self.with_concepts(30, []))
        yield Ratio("30 concepts, against 3", *interleaved(many, self.cold, 1), "at most 12")

    def reliance(self) -> Iterator[Ratio | str]:
        """Random photos make up the number of concepts."""
        named = [folder for folder in sorted(self.photos.iterdir()) if folder.is_dir()]
        concepts = self.with_concepts(20, [folder for folder in named if folder.name not in ("zebra", "random")])
        for name, model in FRAMEWORKS.items():
            without = partial(self.cold, **concepts, **model)
            runs, other_runs = interleaved(
                lambda run=without: (run(reliance=True), profile(self.scratch / "cold")), without, ROUNDS
            )
            measure = f"20 concepts with reliance in {name}, against the same without"
            yield Ratio(measure, [run for run, _ in runs], other_runs, "at most 1.4")
            yield runs[-1][1]

    def with_concepts(self, count: int, folders: list[Path]) -> dict[str, Any]:
        """A study's keys for so many concepts: these folders, and then random photos that are not negatives."""
        files = sorted((self.photos / "random").iterdir())
        cut = self.scratch / f"{count} concepts"
        concepts = {folder.name: {"path": folder, "count": 50} for folder in folders[:count]}
        for number in range(count - len(concepts)):
            concepts[f"random {number}"] = linked(cut / str(number), files[50 * number :][:50])
        pool = linked(cut / "pool", files[50 * count :])
        return {"concepts": concepts, "negatives": self.negatives(10, 50) | {"pool": pool}}

    def idle(self) -> Iterator[Ratio]:
        def again() -> Timed:
            return self.run("idle")._replace(gigabytes=0)  # its logs are old

        again()
        (empty := self.scratch / "empty").mkdir()
        (empty / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        sides = interleaved(again, partial(timed, [BIN / "snakemake", "--cores", str(CORES)], empty), 10)
        yield Ratio("nothing to do, against an empty Snakemake run", *sides, "at most 2")


MEASURES = {
    "captum": Benchmark.captum,
    "reliance": Benchmark.reliance,
    "large": lambda of: large_report(of.photos, of.scratch / "large", ROUNDS),
    "all_layers": lambda of: all_layers(of.photos, of.scratch / "all_layers", ROUNDS),
    "grid": Benchmark.grid,
    "idle": Benchmark.idle,
    "default": Benchmark.default,
    "many": lambda of: many_concepts(of.photos, of.scratch / "many"),
    "thesis": lambda of: thesis(of.photos, of.scratch / "thesis"),
    "extraction": Benchmark.extraction,
    "photos": Benchmark.more_photos,
    "concepts": Benchmark.more_concepts,
}


def main(photos: Path, captum_python: Path, chosen: list[str]) -> None:
    for name, count in FOLDERS.items():
        if len(list((photos / name).glob("*"))) < count:
            sys.exit(f"{photos / name} needs {count:,} photos or more.\n\n{__doc__}")
    os.environ.pop(DATA_VARIABLE, None)  # each run starts from an empty one
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with nullcontext(tempfile.mkdtemp(dir=Path(KEEP).absolute())) if KEEP else tempfile.TemporaryDirectory() as scratch:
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
