"""What an experiment or a demo adds to the report. Every run imports its report.py, which must stay quick to import."""

from robust_tcav.core.tables import Table
from robust_tcav.steps.section import Advice, FigureInfo, Gallery, ReportSection, places

# An experiment finds all that it needs here.
__all__ = ["Advice", "FigureInfo", "Gallery", "ReportSection", "advice_on", "places", "view_figure"]

UNSTABLE = 0.1  # a score's standard deviation, or its change under a sweep
STEADY = 0.05  # a score's standard error
MOST_GALLERIES = 10  # of an experiment, so that the report can be mailed
PLACE = "“{concept}” for “{class}” at {layer} of {model}"
AVERAGED = "The CAV is the mean of the study's runs at the largest negative size."


def advice_on(rows: Table, layout: str, title: str, action: str, section: str = "") -> list[Advice]:
    """One fact, which holds for these rows, and one action. Nothing where there are no rows."""
    return [Advice(title, f"This holds for {places(rows, layout)}. {action}", section)] if len(rows) else []


def view_figure(title: str, change: str) -> FigureInfo:
    how_to_read = (
        "The images are drawn in the plane of the two CAVs (arrows), with their decision boundaries (lines). A title "
        "gives the angle between them. The figure shows the middle layer, and the table has the others."
    )
    return FigureInfo(title, f"{change} {how_to_read}")
