"""The study that `scan` writes before it runs it."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robust_tcav.cli.init import draft_study, model_name, write_study
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.settings import checked
from robust_tcav.discovery.scan.settings import ScanSettings
from robust_tcav.pipeline import paths
from robust_tcav.study.reading import read_keys
from robust_tcav.words.settings import DescriberKey, chosen_describer

# By what a drafted study may lack.
CURES = {
    "size": "The model's input size is unknown. Give it, as in --size 224 224.",
    "pixels": "The scaling of the model's pixels is unknown. Give --pixels, --preprocess, or --mean and --std.",
    "labels": "The model's classes have no names. Give them in the order of its outputs, as in --labels cat,dog.",
    "classes": "No folder is named after a class of the model. Rename them, or give the model's classes with --labels.",
    "negatives": "One class needs other images to be compared with. Add a second class, or a folder named random.",
}


def prepare_scan(
    folder: Path,
    file: Path | None,
    source: str,
    class_names: Sequence[str],
    keys: dict[str, Any],
    scan_keys: dict[str, Any],
    describer: str | None,
) -> tuple[Path, list[str]]:
    """The study's file, and what to tell the user. The same command again finds the same study, and so resumes."""
    checked(ScanSettings, scan_keys)
    chosen_describer(checked(DescriberKey | None, describer, "--describer"), True, True, paths.digest_cache())
    file = file or Path(f"scan-{model_name(keys.get('weights') or source)}.yaml")
    draft = draft_study(folder, file, source, class_names, keys, scan_keys, describer)
    if cures := [CURES[key] for key in draft.undone]:
        raise StudyError("\n".join(cures))
    if file.exists() and read_keys(file) != read_keys(file, draft.text):
        raise StudyError(
            f"{file} is already there, and is another study. Run it with robust-tcav run {shlex.quote(str(file))}, or "
            "name a new file with --study."
        )
    if not file.exists():
        write_study(file, draft.text)
    lines = [f"Scanning {listed([path.name for path in draft.roles.classes])}. The study is {file}."]
    if draft.are_labels_assumed:
        lines.append(
            "It takes the folders for the model's classes, in the order of their names. If not, give --labels."
        )
    if others := [path.name for path in draft.roles.concepts]:
        lines.append(f"Left out, since they are not among the classes: {listed(others)}.")
    return file, lines
