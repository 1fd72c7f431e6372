"""From the rows of all tests to the tables of reliance. Here an effect gets its share of the class's gap."""

import math
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from robust_tcav.core.tables import ENDS, QUESTION, Row, Table
from robust_tcav.reliance.columns import ADDITIONS, OTHER, RELIANCE_TABLES
from robust_tcav.reliance.rows import PartRow


def with_keys(rows: Iterable[PartRow], model: str, name: str, concept: str | None) -> Iterator[Row]:
    return ({"model": model, "class": name, "concept": concept, **row} for row in rows)


def reliance_tables(rows: Mapping[str, list[Row]]) -> dict[str, Table]:
    """`rows` are by the kind of their part."""
    gaps = {(row["model"], row["class"], row["head"]): row["gap"] for row in rows["gap"]}
    effects = [row | effect for row in rows["layer_tests"] for effect in row["effects"]] + rows["effects"]
    for effect in effects:
        if effect["photos"]:
            gap = gaps[effect["model"], effect["class"], effect["head"]]
            effect |= {f"share{end}": effect[f"lead{end}"] / gap for end in ENDS}
    by_table = {"reliance": rows["layer_tests"], "effects": effects, "gaps": rows["gap"], "stamp": _stamp_rows(effects)}
    by_table["raised"] = rows["raised"]
    return {name: pd.DataFrame(by_table[name], columns=columns) for name, columns in RELIANCE_TABLES.items()}


def _stamp_rows(effects: list[Row]) -> list[Row]:
    """What each stamp or edit does to the images that are not of the class. Here, before is without the cue."""
    by_question: dict[tuple[str, ...], Row] = {}
    for effect in effects:
        if effect["test"] in ADDITIONS and effect["images"] == OTHER:
            row = effect | {"taken_before": effect["right_after"], "taken_after": effect["right_before"]}
            row |= {f"log_odds_change{end}": effect[f"reliance{end}"] for end in ENDS}
            if not math.isnan(effect["right_before"]):
                row |= {f"taken_change{end}": effect[f"changed{end}"] for end in ENDS}
            by_question.setdefault(tuple(effect[key] for key in QUESTION), row)  # the model's own head comes first
    return list(by_question.values())


def examples_in(rows: list[Row]) -> list[Row]:
    return [{key: row[key] for key in (*QUESTION, "layer", "examples")} for row in rows]
