"""Where every file goes, relative to the working directory."""

import os
import re
from pathlib import Path

from robust_tcav.core.messages import PATH_VARIABLE, StudyError
from robust_tcav.pipeline.graph import STAGES

DATA_VARIABLE = "ROBUST_TCAV_DATA_DIR"
PACKAGE = Path(__file__).parents[1]
WORKFLOW = PACKAGE / "workflow_files" if (PACKAGE / "workflow_files").exists() else PACKAGE.parents[1]  # or a checkout
SNAKEFILE = str(WORKFLOW / "Snakefile")

LOCATIONS = ".locations.json"  # beside a task: further arguments, which only say where files now lie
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


def embeddings() -> Path:
    return data() / "embeddings"


def model_infos() -> Path:
    return data() / "models"


def studies() -> Path:
    return data() / "studies"


def output(stage: str, job: str = "{job}") -> str:
    return str(data() / STAGES[stage].output.format(job=job))


def task(stage: str, job: str = "{job}") -> str:
    return str(data() / "tasks" / stage / f"{job}.json")


def log(stage: str, job: str = "{job}") -> str:
    return str(data() / "logs" / stage / f"{job}.log")


class ReportPaths:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path("reports", name)
        self.page = str(self.folder / "index.html")
        self.answers = str(self.folder / "answers.txt")
        self.answers_json = str(self.folder / "answers.json")
        # It is there only while the folder holds nothing from a run that showed images.
        self.withheld = str(self.folder / "photos-withheld.txt")

    def table(self, table: str) -> str:
        return str(self.folder / "tables" / f"{table}.csv")

    def pictures(self, experiment: str) -> str:
        return str(self.folder / "pictures" / experiment)

    def figure(self, figure: str = "{figure}", suffix: str = "{suffix}") -> str:
        return str(self.folder / "figures" / f"{figure}.{suffix}")
