"""Results in a notebook's cell: the report's own headlines and cards."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from robust_tcav.report.card_pictures import Pictures
from robust_tcav.report.deck import Deck
from robust_tcav.report.headlines import Headline
from robust_tcav.report.templates import templates
from robust_tcav.steps.cards import Card

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


def notebook_cell(
    *,
    warnings: Sequence[str],
    lines: Sequence[str] = (),
    headlines: Sequence[Headline] = (),
    cards: Mapping[str, Sequence[Card]] | None = None,
    pictures: Pictures | None = None,
    figures: Iterable["NotebookFigure"] = (),
    is_a_study: bool = False,
) -> str:
    """`cards` are by step."""
    return (
        templates()
        .get_template("notebook.html")
        .render(
            headlines=headlines,
            warnings=warnings,
            lines=lines,
            steps=list(cards or ()),
            deck=Deck(cards or {}, pictures or {}, is_a_study),
            charts=[b64encode(figure._repr_png_()).decode() for figure in figures],
        )
    )
