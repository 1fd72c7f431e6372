from collections.abc import Iterable

from robust_tcav.core.tables import Tables
from robust_tcav.steps.section import AnswerPart, FigureInfo, NewModel, ReportSection


def _lines(tables: Tables, folder: str) -> Iterable[str]:
    from robust_tcav.repairing.sentences import repair_lines

    return repair_lines(tables["repair"], tables["repair_trials"], folder)


def _new_model(tables: Tables, folder: str) -> NewModel:
    from robust_tcav.repairing.sentences import new_model

    return new_model(tables["repair"], tables["repair_trials"], folder)


SECTION = ReportSection(
    "What did the repair change?",
    "The tuned model and the original got the release check's tests, on images that the repair never saw. The "
    "original's detector sorts those into groups, with and without the concept. Copies with a stamp pasted on, or with "
    "the concept covered, fill the rare groups. The table repair_photos.csv has every answer.",
    "repair",
    {
        "measure": "{measure}",
        "shows it": "{shows}",
        "images": "{photos:.0f}",
        "before": "{before:.2f}",
        "after": "{after:.2f}",
        "change (95% interval)": "{change:+.2f} ({change_low:+.2f} to {change_high:+.2f})",
    },
    {
        "repair": FigureInfo(
            "Before and after the repair",
            "Each row shows the original and the repaired model, with 95% confidence intervals. After a good repair, "
            "a class is as accurate with the concept as without it, the concept's effect is near 0, and the reliance "
            "on expected concepts remains.",
        ),
    },
    answer=AnswerPart(_lines, "fix", "repair", new_model=_new_model),
)
