"""Lines that a reader copies from the report into the study."""

from typing import Any

import yaml

from robust_tcav.steps.cards import Card


def yaml_line(key: str, value: Any) -> str:
    """A character that does not print, such as a line break in a name, would not survive copying, and is escaped."""
    text = _in_one_line(value, allow_unicode=True)
    if not text.isprintable():
        text = _in_one_line(value, default_style='"')
    return f"{key}: {text}"


def rejecting_line(card: Card) -> str:
    concepts = {card.name: dict(card.concept)} if card.concept else [card.name]
    return yaml_line("rejects", {card.target_class: concepts})


def _in_one_line(value: Any, **style: Any) -> str:
    return str(yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=10**9, **style)).strip()
