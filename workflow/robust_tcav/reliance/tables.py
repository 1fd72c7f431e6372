"""From the rows of all tests to the tables of reliance. Here an effect gets its share of the class's gap."""

import math
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from robust_tcav.core.tables import ENDS, QUESTION, Row, Table
from robust_tcav.reliance.columns import ADDITIONS, OTHER, RELIANCE_TABLES
from robust_tcav.reliance.rows import PartRow


def with_keys(rows: Iterable[PartRow], model: str, name: str, concept: str) -> Iterator[Row]:
    return ({"model": model, "class": name, "concept": concept, **row} for row in rows)


def reliance_tables(rows: Mapping[str, list[Row]]) -> dict[str, Table]:
    """`rows` are by the kind of their part."""
    gaps = {(row["model"], row["class"], row["concept"], row["head"]): row["gap"] for row in rows["gap"]}
    effects = every_test(rows)
    for effect in effects:
        if effect["photos"]:
            gap = gaps[effect["model"], effect["class"], effect["concept"], effect["head"]]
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


def every_test(rows: Mapping[str, list[Row]]) -> list[Row]:
    return [row | effect for row in rows["layer_tests"] for effect in row["effects"]] + rows["effects"]


def examples_in(rows: Mapping[str, list[Row]]) -> list[Row]:
    """What the report needs to picture each test."""
    keys = (*QUESTION, "test", "layer", "reliance", "contrast", "examples")
    return [{key: test.get(key) for key in keys} for test in every_test(rows) if test["contrast"]]
