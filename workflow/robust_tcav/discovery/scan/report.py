from collections.abc import Iterable

from robust_tcav.core.tables import Tables
from robust_tcav.steps.cards import Card
from robust_tcav.steps.section import AnswerPart, FigureInfo, ReportSection


def _lines(tables: Tables, folder: str) -> Iterable[str]:
    from robust_tcav.discovery.scan.sentences import scan_lines

    return scan_lines(tables["scan"])


def _cards(tables: Tables, folder: str) -> Iterable[Card]:
    from robust_tcav.discovery.scan.cards import word_cards

    return word_cards(tables["scan"], tables["scan_examples"])


def _next_step(tables: Tables, folder: str) -> str | None:
    from robust_tcav.discovery.scan.sentences import how_to_test

    return how_to_test(tables["scan"], tables["scan_examples"]["picture"].notna().any())


SECTION = ReportSection(
    "What does each class rely on, in words?",
    "An image-text model, the describer, looked for each word of a vocabulary in crops from half of the images. The "
    "most promising words were then erased, at one layer, from the other half. A word is only as good as its crops, "
    "so look at those first.",
    "scan",
    {
        "words": "{words}",
        "finding": "{finding}",
        "reliance (95% interval)": "{reliance:+.2f} ({reliance_low:+.2f} to {reliance_high:+.2f})",
        "share of the gap": "{share:.0%}",
        "words with the same pattern": "{similar_words}",
        "file": "{concept_file}",
    },
    {
        "scan": FigureInfo(
            "The words of each class",
            "Each row is one word or phrase, from the largest reliance down, with crops that stood for it. The test "
            "is about what the crops have in common. If that is not what the words say, go by the crops.",
            ("scan", "scan_examples"),
            has_photos=True,
            is_inlined=False,
        ),
    },
    answer=AnswerPart(_lines, "find", "words", cards=_cards, next_step=_next_step),
)
