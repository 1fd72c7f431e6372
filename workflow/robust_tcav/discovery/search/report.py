from collections.abc import Iterable

from robust_tcav.core.tables import Tables
from robust_tcav.steps.section import AnswerPart, FigureInfo, ReportSection


def _lines(tables: Tables, folder: str) -> Iterable[str]:
    from robust_tcav.discovery.search.sentences import search_lines

    return search_lines(tables["search_shares"])


SECTION = ReportSection(
    "Which images show each concept?",
    "An image shows a concept if its detector passes a threshold somewhere in the image. The threshold comes from "
    "held-out images of the concept and from the negatives, and so do the rates of hits and false alarms. Other kinds "
    "of image can have other rates. The layer that tells the two apart best decides. The table search.csv lists "
    "every image.",
    "search_shares",
    {
        "subset": "{subset}",
        "share": "{share:.1%}",
        "photos": "{showing:,} of {photos:,}",
        "hits": "{hit_rate:.0%}",
        "false alarms": "{false_alarm_rate:.1%}",
        "decides": "{decides}",
    },
    {
        "search": FigureInfo(
            "How common each concept is",
            "Each bar is the share of one subfolder or label that shows the concept. A share near the dashed line may "
            "be only false alarms. A cue that is much more common in one class can become a shortcut.",
            ("search_shares",),
        ),
        "search_examples": FigureInfo(
            "Images that the search found",
            "The ring is where the detector reads highest. The second and third rows lie just either side of the "
            "threshold. If they look alike, the shares depend on where the threshold is.",
            has_photos=True,
        ),
    },
    answer=AnswerPart(_lines, "find", "search", noun="search result"),
)
