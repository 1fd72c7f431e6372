"""Set each class's expected and rejected concepts against its minimum reliance, or alignment."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from robust_tcav.core.files import read_json
from robust_tcav.core.settings import EVERY_LAYER
from robust_tcav.core.tables import Table, Tables, leading_series, read_table, write_table
from robust_tcav.report.record import ModelRecord, Origin
from robust_tcav.scores.columns import QUESTION
from robust_tcav.scores.expectations import judged, judged_by_reliance
from robust_tcav.scores.standards import StandardsOf


def run(output: Path, results: Path, table_files: dict[str, Path], standards: StandardsOf) -> None:
    files = {name: results / f"{name}.csv" for name in ("summary", "comparisons")} | table_files
    models = Origin.model_validate(read_json(results / "record.json")).models
    write_table(expectations_table({name: read_table(file) for name, file in files.items()}, models, standards), output)


def expectations_table(tables: Tables, models: Mapping[str, ModelRecord], standards: StandardsOf) -> Table:
    rows = []
    for title, name, each in ((title, *pair) for title, classes in standards.items() for pair in classes.items()):
        model, given = models[title].model, dict(each.min_alignment or {})
        minimum = dict.fromkeys(model.layers, given.pop(EVERY_LAYER, math.nan))
        minimum |= {model.info.choose_layers([layer], "min_alignment")[0]: value for layer, value in given.items()}
        rows += [
            (title, name, concept, layer, expectation, minimum[layer])
            for concept, expectation in each.expectations.items()
            for layer in model.layers
        ]
    stated = pd.DataFrame(rows, columns=[*QUESTION, "layer", "expectation", "min_alignment"])
    answers = stated.merge(leading_series(tables["summary"])).merge(tables["comparisons"][[*QUESTION, "scored_photos"]])
    is_aligned = answers["min_alignment"].notna()
    parts = [judged(answers[is_aligned])] if is_aligned.any() else []
    if not is_aligned.all():
        parts.append(judged_by_reliance(answers[~is_aligned], tables["reliance"], tables["ranking"]))
    return stated[[*QUESTION, "layer"]].merge(pd.concat(parts))
