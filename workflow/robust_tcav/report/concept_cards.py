"""The cards of a study's own concepts, with what the study expects of each."""

from dataclasses import replace

from robust_tcav.audit.judgements import RESULTS, find_judgements
from robust_tcav.core.tables import Tables
from robust_tcav.reliance.cards import card_of
from robust_tcav.steps.cards import Card

CONCEPTS = "ranking"  # in place of a step's name


def concept_cards(tables: Tables) -> list[Card]:
    """Of two classes, a mirrored finding is told only where the other class is not held to the concept."""
    if "ranking" not in tables:
        return []
    judgements = {(found.model, found.target_class, found.concept): found for found in find_judgements(tables)}
    told = {(found.model, found.concept) for found in judgements.values() if not found.is_mirrored}
    cards = []
    for row in tables["ranking"].to_dict("records"):
        card = card_of(row, row["concept"], row["concept"])
        if judgement := judgements.get(card.id):
            card = replace(
                card,
                expectation=judgement.kind,
                result=RESULTS[judgement.word],
                facts=[*judgement.doubts, *card.facts],
                matters=not (row["mirrored"] and (card.model, card.key) in told),
            )
        elif row["mirrored"]:
            card = replace(card, matters=False)
        cards.append(card)
    return cards
