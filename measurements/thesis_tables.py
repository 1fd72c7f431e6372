"""Print tables A.2 and A.3 of Martin's thesis beside the results of studies/thesis-tables.yaml, for docs/thesis.md.

usage: python measurements/thesis_tables.py reports/thesis-tables/tables

The published numbers are from Tyler Martin, Interpretable Machine Learning, MPhil thesis, Cambridge, 2019.
"""

import sys
from math import nan
from pathlib import Path

import pandas as pd

from robust_tcav.core.tables import read_table

LAYERS = {"Mixed_6b": "mixed4", "Mixed_6d": "mixed6", "Mixed_7a": "mixed8", "Mixed_7b": "mixed9", "Mixed_7c": "mixed10"}
SERIES = ["class", "concept", "method", "negative_size"]

# For each series, the mean scores at the five layers, and then their standard deviations.
Published = dict[tuple[str, str, str, int], tuple[tuple[float, ...], tuple[float, ...]]]

# The thesis's grassland is listed as forest, and its ocean as sea. The missing value is printed there as 0.48, which
# repeats the mean and is ten times the other standard deviations at that layer.
TABLE_A2: Published = {
    ("zebra", "striped", "sgd", 50): ((0.61, 0.83, 0.79, 0.51, 1.00), (0.036, 0.035, 0.071, 0.310, 0.000)),
    ("zebra", "striped", "sgd_average", 50): ((0.61, 0.86, 0.80, 0.51, 1.00), (0.027, 0.023, 0.071, 0.156, 0.000)),
    ("zebra", "striped", "svm", 50): ((0.61, 0.86, 0.80, 0.52, 1.00), (0.027, 0.026, 0.061, 0.124, 0.000)),
    ("zebra", "striped", "logistic", 50): ((0.61, 0.86, 0.77, 0.64, 1.00), (0.026, 0.021, 0.074, 0.102, 0.000)),
    ("zebra", "striped", "mean", 50): ((0.59, 0.87, 0.74, 0.58, 1.00), (0.021, 0.012, 0.036, 0.075, 0.000)),
    ("zebra", "striped", "mean", 500): ((0.59, 0.87, 0.73, 0.55, 1.00), (0.015, 0.011, 0.020, 0.051, 0.000)),
    ("zebra", "dotted", "sgd", 50): ((0.39, 0.36, 0.29, 0.16, 0.90), (0.049, 0.079, 0.130, 0.320, 0.274)),
    ("zebra", "dotted", "sgd_average", 50): ((0.37, 0.35, 0.26, 0.03, 0.87), (0.035, 0.031, 0.109, 0.029, 0.324)),
    ("zebra", "dotted", "svm", 50): ((0.39, 0.32, 0.28, 0.21, 0.99), (0.024, 0.034, 0.115, 0.161, 0.013)),
    ("zebra", "dotted", "logistic", 50): ((0.36, 0.36, 0.27, 0.01, 0.96), (0.028, 0.035, 0.098, 0.011, 0.156)),
    ("zebra", "dotted", "mean", 50): ((0.44, 0.31, 0.21, 0.10, 0.99), (0.022, 0.020, 0.058, 0.040, 0.006)),
    ("zebra", "dotted", "mean", 500): ((0.43, 0.31, 0.18, 0.08, 0.98), (0.013, 0.016, 0.016, 0.026, 0.012)),
    ("lion", "forest", "sgd", 50): ((0.55, 0.56, 0.83, 0.62, 0.80), (0.052, 0.074, 0.044, 0.210, 0.322)),
    ("lion", "forest", "sgd_average", 50): ((0.57, 0.58, 0.85, 0.47, 0.78), (0.037, 0.061, 0.055, 0.157, 0.317)),
    ("lion", "forest", "svm", 50): ((0.56, 0.56, 0.84, 0.81, 0.65), (0.041, 0.059, 0.054, 0.116, 0.350)),
    ("lion", "forest", "logistic", 50): ((0.56, 0.57, 0.84, 0.38, 0.67), (0.034, 0.057, 0.054, 0.120, 0.353)),
    ("lion", "forest", "mean", 50): ((0.58, 0.57, 0.89, 0.84, 0.68), (0.037, 0.043, 0.024, 0.072, 0.295)),
    ("lion", "forest", "mean", 500): ((0.58, 0.58, 0.88, 0.82, 0.67), (0.018, 0.023, 0.018, 0.035, 0.258)),
    ("lion", "sea", "sgd", 50): ((0.48, 0.46, 0.45, 0.17, 0.10), (nan, 0.056, 0.100, 0.104, 0.255)),
    ("lion", "sea", "sgd_average", 50): ((0.48, 0.47, 0.45, 0.13, 0.02), (0.032, 0.056, 0.084, 0.057, 0.042)),
    ("lion", "sea", "svm", 50): ((0.46, 0.47, 0.43, 0.14, 0.02), (0.033, 0.046, 0.100, 0.068, 0.020)),
    ("lion", "sea", "logistic", 50): ((0.47, 0.47, 0.44, 0.10, 0.02), (0.032, 0.046, 0.094, 0.048, 0.042)),
    ("lion", "sea", "mean", 50): ((0.47, 0.45, 0.44, 0.27, 0.00), (0.028, 0.048, 0.083, 0.101, 0.006)),
    ("lion", "sea", "mean", 500): ((0.44, 0.44, 0.44, 0.20, 0.00), (0.027, 0.026, 0.065, 0.050, 0.000)),
}
TABLE_A3: Published = {
    ("zebra", "random", "sgd", 50): ((0.51, 0.51, 0.57, 0.56, 0.61), (0.068, 0.107, 0.209, 0.322, 0.498)),
    ("lion", "random", "sgd", 50): ((0.55, 0.55, 0.58, 0.48, 0.51), (0.092, 0.101, 0.201, 0.297, 0.418)),
}


def beside(published: Published, ours: pd.DataFrame) -> pd.DataFrame:
    """One row for each series and layer that the thesis and the study both have."""
    rows = []
    for series, (means, deviations) in published.items():
        for layer, mean, deviation in zip(LAYERS.values(), means, deviations, strict=True):
            rows.append((*series, layer, mean, deviation))
    thesis = pd.DataFrame(rows, columns=[*SERIES, "layer", "thesis_mean", "thesis_sd"])
    renamed = ours.assign(layer=ours["layer"].map(LAYERS))
    return thesis.merge(renamed, on=[*SERIES, "layer"], validate="one_to_one")


def print_scores(table: pd.DataFrame) -> None:
    for (class_name, concept), pair in table.groupby(["class", "concept"], sort=False):
        print(f"{class_name} and {concept}: the mean score (its standard deviation)\n")
        print("| method | negatives | source |", " | ".join(LAYERS.values()), "|")
        print("| --- " * (3 + len(LAYERS)) + "|")
        for (method, size), layers in pair.groupby(["method", "negative_size"], sort=False):
            for source, columns in (("thesis", ["thesis_mean", "thesis_sd"]), ("ours", ["score_mean", "score_sd"])):
                cells = [f"{mean:.2f} ({deviation:.3f})" for mean, deviation in layers[columns].to_numpy()]
                print(f"| `{method}` | {size} | {source} |", " | ".join(cells), "|")
        print()


def show(title: str, table: pd.DataFrame) -> None:
    print(title, table.to_string(float_format="{:.3f}".format), "", sep="\n")


def print_agreement(table: pd.DataFrame) -> None:
    table = table.assign(difference=(table["score_mean"] - table["thesis_mean"]).abs())
    differences = table.pivot_table("difference", "concept", "layer", sort=False)
    show("The absolute difference in score, averaged over the methods", differences)
    complete = table.dropna(subset="thesis_sd")
    deviations = complete.groupby(["method", "negative_size"], sort=False)[["thesis_sd", "score_sd"]].mean()
    show("The standard deviation, averaged over the concepts and layers", deviations)


def main(tables: Path) -> None:
    scores = beside(TABLE_A2, read_table(tables / "summary.csv"))
    control_runs = read_table(tables / "controls.csv").groupby([*SERIES, "layer"], as_index=False)
    controls = beside(TABLE_A3, control_runs.agg(score_mean=("score", "mean"), score_sd=("score", "std")))
    print_scores(scores)
    print_scores(controls)
    print_agreement(scores)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
