from collections.abc import Iterable

from robust_tcav.core.tables import Tables
from robust_tcav.steps.section import AnswerPart, FigureInfo, ReportSection


def _lines(tables: Tables, folder: str) -> Iterable[str]:
    from robust_tcav.discovery.sentences import component_lines

    return component_lines(tables["discover"])


def _next_step(tables: Tables, folder: str) -> str | None:
    from robust_tcav.discovery.sentences import how_to_test

    return how_to_test(tables["discover"], folder)


SECTION = ReportSection(
    "What does each class use?",
    "Half of each class's images were factorised into components. Each was then tested in the other images that show "
    "it: a small one is covered, and a large one is erased at the layer. Stability is how well it comes back "
    "with other seeds and resampled photos, from 0 to 1. To test a component or to reject it, name its file as a "
    "concept: NAME: {component: FILE}. The files are beside this report.",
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
            "different photo, and then two whole photos that are bright where the component is. Look for anything "
            "that should not decide the class.",
            ("discover", "discover_examples"),
            has_photos=True,
        ),
    },
    answer=AnswerPart(_lines, "See the components", "components", next_step=_next_step),
)
