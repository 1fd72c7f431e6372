"""The numbers that docs/findings.md sets beside the thesis's, from the tables of studies/robustness.yaml.

usage: python measurements/thesis_findings.py reports/robustness/tables

A case is a class, a concept and a layer. A figure is the mean over the cases unless its title says otherwise.
"""

import sys
from pathlib import Path

import pandas as pd

from robust_tcav.core.tables import read_table

CASE = ["class", "concept", "layer"]


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(title, table.to_string(float_format="{:.3f}".format), "", sep="\n")


def by_method(table: pd.DataFrame, rows: str | list[str], values: str | list[str], how: str = "mean") -> pd.DataFrame:
    return table.pivot_table(values, rows, "method", how, sort=False)


def winners(table: pd.DataFrame, group: str, value: str) -> pd.DataFrame:
    least = table.loc[table.groupby([group, *CASE])[value].idxmin()]
    return pd.crosstab(least[group], least["method"])


def variance(table: pd.DataFrame) -> None:
    show("The score's standard deviation", by_method(table, "negative_size", "score_sd"))
    show("Cases in which a method is the steadiest", winners(table, "negative_size", "score_sd"))
    striped = table[table["concept"] == "striped"]
    show("The same for striped", by_method(striped, ["negative_size", "layer"], "score_sd"))
    show("Its score", by_method(striped, ["negative_size", "layer"], "score_mean"))
    ratios = by_method(table[table["negative_size"] == 50], CASE, "score_sd")
    show("Cases with 50 negatives that are steadier than sgd", ratios.lt(ratios["sgd"], axis=0).sum())


def sweeps(tables: Path) -> None:
    refits = read_table(tables / "leave_one_out.csv")
    refits["change"] = (refits["score"] - refits["original_score"]).abs()
    worst = refits.groupby([*CASE, "method"], sort=False).agg(cosine=("cosine", "min"), change=("change", "max"))
    show("Without the most influential photo", worst.groupby("method", sort=False).mean().T)
    for name in ("remove", "add_noise"):
        summary = read_table(tables / f"{name}_summary.csv")
        for measure in ("cosine_mean", "score_change"):
            show(f"{name}: {measure}", by_method(summary, "n", measure))
        show(f"{name}: cases in which a method's score changes least", winners(summary, "n", "score_change"))
    trials = read_table(tables / "remove.csv").query("n == 30 and abs(original_score - 0.5) >= 0.2")
    trials["same_side"] = (trials["score"] - 0.5) * (trials["original_score"] - 0.5) > 0
    show("With four photos, trials on the same side of 0.5 as a clear original", by_method(trials, "n", "same_side"))
    fewest = read_table(tables / "remove_summary.csv").query("n == 30 and method == 'mean'")
    spread = fewest.merge(read_table(tables / "remove_spread.csv")).set_index(["layer", "concept"]).sort_index()
    show("Spread, and mean's refits with four photos", spread[["relative_spread", "cosine_mean", "score_change"]])
    ranks = spread.groupby("layer")[["spread", "cosine_mean", "score_change"]].corr("spearman")
    show("Their rank correlation with the spread, within a layer", ranks.xs("spread", level=1))


def threshold(table: pd.DataFrame) -> None:
    rows = table.query("method == 'mean' and negative_size == 50").set_index(CASE)
    show("Thresholds, for mean with 50 negatives", rows.filter(like="score"))
    show("The controls' highest, over all series", table[table["is_control"]].filter(like="score").max())


def retrain(table: pd.DataFrame) -> None:
    table = table.assign(gained=table["taken"] - table["original_taken"])
    show("Retraining on one photo", table.groupby("method", sort=False)[["cosine", "gained"]].mean().T)
    own = table.query("concept == 'striped' and method in ('svm', 'mean')").set_index(["method", "layer"])
    show("For striped", own[["original_taken", "taken", "original_score", "score", "cosine"]].sort_index())


def main(tables: Path) -> None:
    variance(read_table(tables / "variance.csv"))
    sweeps(tables)
    threshold(read_table(tables / "threshold.csv"))
    retrain(read_table(tables / "retrain.csv"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
