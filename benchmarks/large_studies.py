"""The benchmark's large studies. Their networks are untrained, so only their size means anything."""

import itertools
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from PIL import Image
from timing import BIN, CORES, Ratio, Timed, cpu_seconds_of, profile, seconds_by_stage, timed, with_spread

from robust_tcav.core.files import write_json

REPOSITORY = Path(__file__).absolute().parents[1]
SNAKEMAKE = "robust_tcav.runner.snakemake_main"
STAND_INS = {"classes": 150, "concepts": 50, "pool": 5200}


def run(study: dict[str, Any], folder: Path, *targets: str) -> Timed:
    write_json(folder / "study.yaml", study | {"name": "study"})
    return timed([BIN / "robust-tcav", "run", "study.yaml", *targets, "--cores", str(CORES)], folder)


def many_concepts(photos: Path, folder: Path) -> Iterator[str]:
    from large_report import large_study

    lines = len(run(large_study(photos, folder / "photos", 1, 1, 200, 12), folder).output.splitlines())
    height = max(Image.open(file).height for file in folder.glob("reports/study/figures/*.png"))
    yield f"| 200 concepts | {lines} lines printed | the tallest figure has {height:,} pixels | | a screenful |"


def large_report(photos: Path, folder: Path, rounds: int) -> Iterator[Ratio | str]:
    from large_report import CLASSES, CONCEPTS, MODELS, SIZE, large_study

    parts, own_times, wholes = [], [], []
    for own in (folder / str(number) for number in range(rounds)):
        study = large_study(photos, own / "photos", MODELS, CLASSES, CONCEPTS, SIZE)
        with cpu_seconds_of(SNAKEMAKE) as used:
            wholes.append(run(study, own))
        own_times.append(Timed(used[-1], 0, ""))
        seconds = seconds_by_stage(own)
        parts.append(Timed(seconds["draw_figure"] / CORES + seconds["write_report"], 0, ""))  # the report runs alone
    yield Ratio("Snakemake's own CPU time, against the run's, in 5 × 10 × 20", own_times, wholes, "at most 0.15")
    yield Ratio("figures and report, in the same", parts, wholes, "under 0.2")
    yield profile(own)


def thesis_study(photos: Path, folder: Path) -> dict[str, Any]:
    """studies/thesis.yaml, with random weights, on crops of the random photos."""
    study = yaml.safe_load((REPOSITORY / "studies" / "thesis.yaml").read_text(encoding="utf-8"))
    crops = itertools.product(range(0, 32, 8), sorted((photos / "random").iterdir()))

    def filled(name: str, count: int) -> Path:
        (own := folder / "photos" / name).mkdir(parents=True)
        for number, (margin, file) in enumerate(itertools.islice(crops, count)):
            with Image.open(file) as image:
                image.convert("RGB").crop((margin, margin, *image.size)).save(own / f"{number}.jpg")
        return own

    study["models"]["inception_v3"]["weights"] = "random"
    for role in ("classes", "concepts"):
        for name, keys in study[role].items():
            kept = {key: keys[key] for key in keys.keys() & {"label", "concepts", "category"}}
            study[role][name] = kept | {"path": filled(name, STAND_INS[role])}
    study["negatives"]["pool"] = filled("pool", STAND_INS["pool"])
    return study


def thesis(photos: Path, folder: Path) -> Iterator[str]:
    seconds = run(thesis_study(photos, folder), folder).seconds
    stored = sum(pack.stat().st_size for pack in folder.glob("data/store/**/*.h5")) / 1e9
    logs = "".join(log.read_text() for log in folder.glob("data/logs/*/*.log"))
    memory = max(map(int, re.findall(r"at most (\d+) MB", logs))) / 1000
    yield f"| the thesis's study | {seconds:.0f} | | a store of {stored:.1f} GB | under 10 GB | {memory:.1f} |"
    yield profile(folder)


def all_layers(photos: Path, folder: Path, rounds: int) -> Iterator[str]:
    """That one job of the thesis's study, which runs on one core. The images are extracted only once."""
    study = thesis_study(photos, folder)
    study["experiments"] = {"all_layers": study["experiments"]["all_layers"]}
    study["cavs"]["methods"] = study["experiments"]["all_layers"]["methods"]
    runs = []
    for _ in range(rounds):
        run(study, folder, "reports/study/tables/all_layers.csv")
        runs.append(Timed(seconds_by_stage(folder)["run_experiment"], 0, ""))
        for made in ("data/sweeps", "data/experiments", "data/logs", "reports"):
            shutil.rmtree(folder / made)
    yield f"| all_layers in the thesis's study | {with_spread(runs)} | | | at most 180 |"
