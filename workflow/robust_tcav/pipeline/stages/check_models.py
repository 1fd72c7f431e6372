from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.store.space import PlannedExtraction, require_space_for


def run(output: Path, extractions: list[PlannedExtraction], stores: Path) -> None:
    require_space_for(extractions, stores)  # which loads each model, and finds its layers and labels
    write_json(output, [planned.request.name for planned in extractions])
