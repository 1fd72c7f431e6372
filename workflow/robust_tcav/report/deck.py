"""All the cards of a report or a notebook's cell, arranged for its templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from robust_tcav.reliance.effect_sizes import DOES_NOT_RELY
from robust_tcav.report.card_pictures import CardPictures, Pictures
from robust_tcav.report.yaml_lines import rejecting_line
from robust_tcav.steps.cards import Card

MOST_OPEN = 3  # cards of a class and step, besides those that the study holds the model to
MOST_FOLDED = 30
MOST_SUMMED_UP = 3  # cards of a class, on the first screen


@dataclass(frozen=True)
class ShownCard:
    card: Card
    anchor: str
    pictures: CardPictures
    line: str | None  # that rejects it


@dataclass(frozen=True)
class ClassCards:
    name: str
    shown: list[ShownCard]
    folded: list[ShownCard]
    left_out: int


class Deck:
    """`cards` are by step. Only a study has a file that a line could be copied into."""

    def __init__(self, cards: Mapping[str, Sequence[Card]], pictures: Pictures, is_a_study: bool) -> None:
        self._cards: dict[str, dict[str, list[tuple[str, ShownCard]]]] = {}  # by model and class, with their step
        for step, of_step in cards.items():
            for number, card in enumerate(of_step, 1):
                line = rejecting_line(card) if is_a_study and not card.expectation else None
                shown = ShownCard(
                    card, f"{step}-card-{number}", pictures.get((step, card.id), CardPictures([], [])), line
                )
                self._cards.setdefault(card.model, {}).setdefault(card.target_class, []).append((step, shown))

    def of_step(self, step: str) -> dict[str, list[ClassCards]]:
        """By model."""
        by_model = {model: self._classes(model, step, MOST_OPEN) for model in self._cards}
        return {model: classes for model, classes in by_model.items() if classes}

    @cached_property
    def summed_up(self) -> dict[str, list[ClassCards]]:
        """By model, with all steps together."""
        return {model: self._classes(model, None, MOST_SUMMED_UP) for model in self._cards}

    def _classes(self, model: str, step: str | None, most: int) -> list[ClassCards]:
        classes = []
        for name, every in self._cards[model].items():
            cards = sorted((shown for of_step, shown in every if step in (of_step, None)), key=_order)
            if not step:
                cards = _without_repeats(cards)
            shown = [item for item in cards if item.card.matters and item.card.expectation]
            shown += [item for item in cards if item.card.matters and not item.card.expectation][:most]
            anchors = {item.anchor for item in shown}
            folded = [item for item in cards if item.anchor not in anchors]
            if cards:
                classes.append(ClassCards(name, shown, folded[:MOST_FOLDED], len(folded[MOST_FOLDED:])))
        return classes


def _order(shown: ShownCard) -> tuple[bool, bool, bool, bool, float]:
    """What is rejected comes first, then what is sure, then what is likely, and last what is shown not to matter."""
    card = shown.card
    is_cleared = card.finding == DOES_NOT_RELY
    return card.expectation != "rejected", not card.matters, is_cleared, bool(card.advice), -card.weight


def _without_repeats(cards: list[ShownCard]) -> list[ShownCard]:
    """A word or a component that the study has made a concept of is told once, as that concept."""
    concepts = {shown.card.name for shown in cards if not shown.card.concept}
    return [shown for shown in cards if not (shown.card.concept and shown.card.name in concepts)]
