"""Each scanned word as a card."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from robust_tcav.core.tables import Table
from robust_tcav.discovery.scan.settings import WORDS
from robust_tcav.reliance.cards import card_of
from robust_tcav.reliance.obstacles import READ_OF_WORDS
from robust_tcav.steps.cards import Card


def word_cards(words: Table, examples: Table) -> Iterator[Card]:
    crops = dict(iter(examples.groupby(WORDS)["picture"]))
    for row in words.to_dict("records"):
        card = card_of(row, row["words"], row["words"], READ_OF_WORDS)
        similar = [f"The same pattern fits: {row['similar_words']}."] if pd.notna(row["similar_words"]) else []
        yield replace(
            card,
            facts=[*similar, *card.facts],
            concept={"words": row["words"]},
            crops=list(crops.get(tuple(map(row.get, WORDS)), [])),
        )
