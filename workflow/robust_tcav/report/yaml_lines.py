"""Lines that a reader copies from the report into the study."""

from functools import partial
from typing import Any

import yaml

from robust_tcav.steps.cards import Card

ESCAPING = '"'


def yaml_line(key: str, value: Any) -> str:
    """A character that does not print, such as a line break in a name, would not survive copying, and is escaped."""
    in_one_line = partial(yaml.safe_dump, value, default_flow_style=True, sort_keys=False, width=10**9)
    text = in_one_line(allow_unicode=True).strip()
    return f"{key}: {text if text.isprintable() else in_one_line(default_style=ESCAPING).strip()}"


def rejecting_line(card: Card) -> str:
    concepts = {card.name: dict(card.concept)} if card.concept else [card.name]
    return yaml_line("rejects", {card.target_class: concepts})
