"""Where every file goes, relative to the working directory."""

import os
import re
from pathlib import Path

from robust_tcav.core.messages import PATH_VARIABLE, StudyError

DATA_VARIABLE = "ROBUST_TCAV_DATA_DIR"
PACKAGE = Path(__file__).parents[1]
WORKFLOW = PACKAGE / "workflow_files" if (PACKAGE / "workflow_files").exists() else PACKAGE.parents[1]  # or a checkout
SNAKEFILE = str(WORKFLOW / "Snakefile")

OUTPUTS = {
    "fetch_archive": "archives/{job}",
    "draw_pictures": "pictures/{job}",
    "train_network": "networks/{job}",
    "select_photos": "selections/{job}.json",
    "check_models": "checks/{job}.json",
    "extract_shard": "shards/{job}.json",
    "extract": "extractions/{job}.json",
    "fit_cavs": "cavs/{job}.h5",
    "compare_concepts": "similarities/{job}.json",
    "score_class": "scores/{job}.json",
    "gather_scores": "results/{job}",
    "describe_negatives": "backgrounds/{job}.h5",
    "fit_detectors": "detectors/{job}.h5",
    "erase_concepts": "erasures/{job}.json",
    "gather_reliance": "reliance/{job}",
    "discover_components": "discoveries/{job}.json",
    "search_photos": "searches/{job}.json",
    "gather_search": "search_results/{job}",
    "repair_model": "repairs/{job}",
    "assess_repair": "assessments/{job}.json",
    "run_experiment": "sweeps/{job}.json",
    "run_inspection": "inspections/{job}.json",
    "gather_experiment": "experiments/{job}",
}
PLANNED_LATE = (
    *("fit_cavs", "compare_concepts", "score_class", "run_experiment", "run_inspection"),
    *("describe_negatives", "fit_detectors", "erase_concepts", "discover_components", "search_photos"),
    *("repair_model", "assess_repair"),
)
FIGURE_SUFFIXES = ("png", "svg", "pdf")
CORE_TABLES = ("scores", "controls", "summary", "sensitivities", "classes", "photos", "similarity", "comparisons")


def data() -> Path:
    """Spelt one way however it was given, since it is part of every task."""
    if not (given := os.environ.get(DATA_VARIABLE)):
        return Path("data")
    folder = Path(given).expanduser().resolve()
    if folder == Path("data").resolve():  # which may be a link to it
        return Path("data")
    if folder == Path.cwd() or re.search(f"[{{}}]|{PATH_VARIABLE}", str(folder)):  # Snakemake would replace those
        raise StudyError(
            f"The data folder cannot be {folder}. Give a folder of its own, without {{ }} < > in its path."
        )
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def digest_cache() -> Path:
    return data() / "digests"


def stores() -> Path:
    return data() / "store"


def model_infos() -> Path:
    return data() / "models"


def studies() -> Path:
    return data() / "studies"


def output(stage: str, job: str = "{job}") -> str:
    return str(data() / OUTPUTS[stage].format(job=job))


def task(stage: str, job: str = "{job}") -> str:
    return str(data() / "tasks" / stage / f"{job}.json")


def log(stage: str, job: str = "{job}") -> str:
    return str(data() / "logs" / stage / f"{job}.log")


class ReportPaths:
    def __init__(self, name: str) -> None:
        self.name, self.folder = name, Path("reports", name)
        self.page, self.answers = str(self.folder / "index.html"), str(self.folder / "answers.txt")
        self.answers_json = str(self.folder / "answers.json")
        # It is there only while the folder holds nothing from a run that showed photos.
        self.withheld = str(self.folder / "photos-withheld.txt")

    def table(self, table: str) -> str:
        return str(self.folder / "tables" / f"{table}.csv")

    def pictures(self, experiment: str) -> str:
        return str(self.folder / "pictures" / experiment)

    def figure(self, figure: str = "{figure}", suffix: str = "{suffix}") -> str:
        return str(self.folder / "figures" / f"{figure}.{suffix}")
