from pathlib import Path

from robust_tcav.files import write_json
from robust_tcav.models.space import Demand, require_space_for


def run(output: Path, demands: list[Demand], stores: Path) -> None:
    require_space_for(demands, stores)  # which loads each model, and finds its layers and labels
    write_json(output, [demand.request.name for demand in demands])
