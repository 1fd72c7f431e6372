"""What discovery found, in words."""

import json
from collections.abc import Iterator

import pandas as pd

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import Row, Table
from robust_tcav.discovery.settings import UNNAMED
from robust_tcav.reliance.cards import may_rely
from robust_tcav.reliance.effect_sizes import RELIES
from robust_tcav.reliance.sentences import effect_text

MOST_COMPONENTS = 3  # of a class, besides those that have the sign of an artefact


def component_lines(components: Table) -> Iterator[str]:
    """`components` are one model's rows of the discover table."""
    for (name, layer), rows in components.groupby(["class", "layer"], sort=False):
        at = f" at {layer}" if components["layer"].nunique() > 1 else ""
        relied = rows[rows["finding"] == RELIES]
        is_told = (relied["rank"] <= relied["rank"][:MOST_COMPONENTS].max()) | relied["sign"].notna()
        yield from (_component_sentence(row, at) for row in relied[is_told].to_dict("records"))
        if rest := [*map(str, relied.loc[~is_told, "component"])]:
            yield f"{name} also relies on component{'s' * (len(rest) > 1)} {listed(rest)}{at}."
        if relied.empty:
            yield f"{name} is not shown to rely on any one of its {counted(len(rows), 'component')}{at}."
        if numbers := [*map(str, may_rely(rows)["component"])]:
            yield f"{name} may rely on component{'s' * (len(numbers) > 1)} {listed(numbers)}{at}. Add images to tell."


def _component_sentence(row: Row, at: str) -> str:
    names = [row["name"]] if row["name"] != UNNAMED else []
    names += [f"like {row['nearest_concept']}"] if pd.notna(row["nearest_concept"]) else []
    like = f" ({', '.join(names)})" if names else ""
    claim = f"{row['class']} relies on component {row['component']}{like}{at}, in {row['share']:.0%} of its images"
    claim += f" and {row['negatives_share']:.0%} of the others"
    sign = f" It lies {row['sign']}, as an artefact would." if pd.notna(row["sign"]) else ""
    doubt = "" if row["recurs"] else " It does not recur when the images are resampled."
    return f"{claim}: {effect_text(row, with_counts=False)}.{sign}{doubt}"


def how_to_test(components: Table, folder: str) -> str | None:
    """One of the components that a class relies on: by preference one that has the sign of an artefact."""
    relied = components[components["finding"] == RELIES]
    if relied.empty:
        return None
    row = relied.iloc[relied["sign"].notna().argmax()]
    file = json.dumps(f"{folder}/{row['concept_file']}", ensure_ascii=False)
    return f"To test component {row['component']} of {row['class']}, add a concept with {{component: {file}}}."
