"""Where every file goes, relative to the working directory."""

import os
from dataclasses import dataclass
from pathlib import Path

from robust_tcav.messages import StudyError

DATA_VARIABLE = "ROBUST_TCAV_DATA_DIR"

OUTPUTS = {
    "fetch_archive": "archives/{job}",
    "draw_pictures": "pictures/{job}",
    "draw_clinic": "clinics/{job}",
    "train_network": "networks/{job}",
    "select_photos": "selections/{job}.json",
    "check_models": "checks/{job}.json",
    "extract_shard": "shards/{job}.json",
    "extract": "extractions/{job}.json",
    "fit_cavs": "cavs/{job}.h5",
    "compare_concepts": "similarities/{job}.json",
    "score_class": "scores/{job}.json",
    "gather_scores": "results/{job}",
    "run_experiment": "sweeps/{job}.json",
    "run_inspection": "inspections/{job}.json",
    "gather_experiment": "experiments/{job}",
}
FIGURE_SUFFIXES = ("png", "svg", "pdf")
CORE_TABLES = ("scores", "controls", "summary", "sensitivities", "classes", "photos", "similarity", "comparisons")


def data() -> Path:
    """Spelt one way however it was given, since it is part of every task."""
    if not (given := os.environ.get(DATA_VARIABLE)):
        return Path("data")
    folder = Path(given).expanduser().resolve()
    if folder == Path.cwd() or {"{", "}"} & set(str(folder)):  # Snakemake would read braces as a wildcard
        raise StudyError(f"The data folder cannot be {folder}. Give a folder of its own, without braces in its path.")
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def digest_cache() -> Path:
    return data() / "digests"


def stores() -> Path:
    return data() / "store"


def model_cards() -> Path:
    return data() / "models"


def studies() -> Path:
    return data() / "studies"


def output(stage: str, job: str = "{job}") -> str:
    return str(data() / OUTPUTS[stage].format(job=job))


def task(stage: str, job: str = "{job}") -> str:
    return str(data() / "tasks" / stage / f"{job}.json")


def locations(task_file: Path) -> Path:
    return task_file.with_suffix(".locations.json")


def log(stage: str, job: str = "{job}") -> str:
    return str(data() / "logs" / stage / f"{job}.log")


@dataclass(frozen=True)
class ReportPaths:
    name: str

    @property
    def folder(self) -> Path:
        return Path("reports", self.name)

    @property
    def page(self) -> str:
        return str(self.folder / "index.html")

    @property
    def answers(self) -> str:
        return str(self.folder / "answers.txt")

    @property
    def withheld(self) -> str:
        """It is there only while the folder holds nothing from a run that showed photos."""
        return str(self.folder / "photos-withheld.txt")

    def table(self, table: str) -> str:
        return str(self.folder / "tables" / f"{table}.csv")

    def pictures(self, experiment: str) -> str:
        return str(self.folder / "pictures" / experiment)

    def figure(self, figure: str = "{figure}", suffix: str = "{suffix}") -> str:
        return str(self.folder / "figures" / f"{figure}.{suffix}")
