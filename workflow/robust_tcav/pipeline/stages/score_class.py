"""Score one class of one model against its concepts and their controls."""

from functools import partial
from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.store.cav_files import load_contrasts
from robust_tcav.store.packs import Store
from robust_tcav.tcav.score import score_class
from robust_tcav.tcav.scoring import Scoring


def run(output: Path, store: Path, scoring: Scoring, concepts: dict[str, Path], controls: dict[str, Path]) -> None:
    saved = ({name: partial(load_contrasts, file) for name, file in files.items()} for files in (concepts, controls))
    write_json(output, score_class(Store(store), scoring, *saved))
