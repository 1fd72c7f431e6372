from collections.abc import Iterable

from robust_tcav.core.tables import Tables
from robust_tcav.steps.cards import Card
from robust_tcav.steps.section import AnswerPart, FigureInfo, ReportSection


def _lines(tables: Tables, folder: str) -> Iterable[str]:
    from robust_tcav.discovery.sentences import component_lines

    return component_lines(tables["discover"])


def _cards(tables: Tables, folder: str) -> Iterable[Card]:
    from robust_tcav.discovery.cards import component_cards

    return component_cards(tables["discover"], tables["discover_examples"], folder)


def _next_step(tables: Tables, folder: str) -> str | None:
    from robust_tcav.discovery.sentences import how_to_test

    return how_to_test(tables["discover"], folder)


SECTION = ReportSection(
    "Which patterns does each class use?",
    "Half of each class's images were split into recurring patterns, its components. Each was then tested in the other "
    "images that show it: a small one is covered, and a large one is erased inside the network.",
    "discover",
    {
        "component": "{component}",
        "name": "{name}",
        "finding": "{finding}",
        "reliance (95% interval)": "{reliance:+.2f} ({reliance_low:+.2f} to {reliance_high:+.2f})",
        "share": "{share:.0%}",
        "stability": "{stability:.2f}",
        "recurs": "{recurs}",
        "nearest concept": "{nearest_concept}",
        "sign of an artefact": "{sign}",
        "file": "{concept_file}",
    },
    {
        "discover": FigureInfo(
            "The components of each class",
            "Each row is one component, from the largest reliance down. It shows the strongest crops, each from a "
            "different image, and then two whole images that are bright where the component is. Look for anything "
            "that should not decide the class.",
            ("discover", "discover_examples"),
            has_photos=True,
            is_inlined=False,
        ),
    },
    answer=AnswerPart(_lines, "find", "components", cards=_cards, next_step=_next_step),
)
