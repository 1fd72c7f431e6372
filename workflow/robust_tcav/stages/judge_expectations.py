"""Set each class's expected and rejected concepts against its minimum alignment."""

from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from robust_tcav.core.files import read_json
from robust_tcav.core.settings import EVERY_LAYER
from robust_tcav.core.tables import leading_series, read_table, write_table
from robust_tcav.report.record import Origin
from robust_tcav.scores.expectations import QUESTION, judged


class Expected(BaseModel):
    model: str
    name: str  # of the class
    expectations: dict[str, str]  # by concept
    minimum: dict[str, float]  # by layer, as the study names it


def run(output: Path, results: Path, classes: list[Expected]) -> None:
    models, rows = Origin.model_validate(read_json(results / "record.json")).models, []
    for each in classes:
        model, given = models[each.model].model, dict(each.minimum)
        minimum = dict.fromkeys(model.layers, given.pop(EVERY_LAYER, None))
        minimum |= {model.info.choose_layers([name], "min_alignment")[0]: value for name, value in given.items()}
        rows += [
            (each.model, each.name, concept, layer, expectation, minimum[layer])
            for concept, expectation in each.expectations.items()
            for layer in model.layers
        ]
    stated = pd.DataFrame(rows, columns=["model", "class", "concept", "layer", "expectation", "min_alignment"])
    answers = stated.merge(leading_series(read_table(results / "summary.csv")))
    write_table(judged(answers.merge(read_table(results / "comparisons.csv")[[*QUESTION, "scored_photos"]])), output)
