"""Each component as a card."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from robust_tcav.core.tables import Row, Table
from robust_tcav.discovery.settings import COMPONENT, UNNAMED, card_key
from robust_tcav.reliance.cards import card_of
from robust_tcav.steps.cards import Card


def component_cards(components: Table, examples: Table, folder: str) -> Iterator[Card]:
    """Without a report's `folder`, a component has no file that a study could name."""
    crops = dict(iter(examples[examples["kind"] == "crop"].groupby(COMPONENT)["picture"]))
    for row in components.to_dict("records"):
        card = card_of(row, card_key(row["layer"], row["component"]), _name(row))
        yield replace(
            card,
            facts=[_where_found(row), *card.facts],
            concept={"component": f"{folder}/{row['concept_file']}"} if folder else None,
            crops=list(crops[*map(row.get, COMPONENT)]),
        )


def _name(row: Row) -> str:
    """It also names the concept that rejects the component."""
    number = f"{row['class']} component {row['component']}"
    return number if row["name"] == UNNAMED else f"{row['name']} ({number})"


def _where_found(row: Row) -> str:
    text = f"It is in {row['share']:.0%} of the class's images and {row['negatives_share']:.0%} of the others."
    if pd.notna(row["sign"]):
        text += f" It lies {row['sign']}, as an artefact would."
    if pd.notna(row["nearest_concept"]):
        text += f" It is like “{row['nearest_concept']}”."
    if not row["recurs"]:
        text += " It does not recur when the images are resampled."
    return text
