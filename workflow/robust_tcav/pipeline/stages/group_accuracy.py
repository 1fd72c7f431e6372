"""Summarise the CAVs' held-out accuracy by layer, for each concept with its category and for the controls."""

from pathlib import Path

import pandas as pd

from robust_tcav.core.tables import read_table, write_table

SERIES = ["model", "is_control", "concept", "layer", "method", "negative_size"]


def run(
    output: Path, summary_file: Path, scores_file: Path, controls_file: Path, categories: dict[str, dict[str, str]]
) -> None:
    """`categories` is by model and concept."""
    tables = [read_table(scores_file).assign(is_control=False), read_table(controls_file).assign(is_control=True)]
    runs = pd.concat([table for table in tables if len(table)])
    runs = runs.drop_duplicates([*SERIES, "negative_set", "seed"])  # a CAV is the same for every class
    table = runs.groupby(SERIES, sort=False)["accuracy"].agg(runs="count", accuracy="mean", accuracy_sd="std")
    table = table.reset_index()
    control_of = read_table(summary_file).groupby(["model", "concept"])["control"].first()
    table[["category", "control"]] = [
        (None, row.concept)
        if row.is_control
        else (categories[row.model].get(row.concept), control_of[row.model, row.concept])
        for row in table.itertuples()
    ]
    write_table(table, output)
