"""Every figure, by the name of its file. A study gets those whose tables it has."""

from collections.abc import Collection
from dataclasses import replace

from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import report_of
from robust_tcav.experiments import EXPERIMENTS
from robust_tcav.experiments.reporting import FigureInfo, section_of

_ANSWERS = {
    "ranking": FigureInfo(
        "What each class relies on",
        "Each bar shows how far the concept raises the class's log-odds in the test that decides the finding, with a "
        "95% confidence interval. Effects in the shaded band are too small to matter, unless they change many answers.",
        section="ranking",
    ),
    "expectations": FigureInfo(
        "Expected and rejected concepts against the minimum",
        "Each mark is the effect that decides a finding, with its 95% confidence interval. Effects in the shaded band "
        "are too small to matter. An expected concept passes if it is right of the band, and a rejected one if it is "
        "inside the band. A wide interval is inconclusive, and so is a test that could not have failed.",
        ("expectations", "ranking"),
        section="expectations",
    ),
}
_EVIDENCE = {
    "scores": FigureInfo(
        "TCAV scores against the controls",
        "The score is the share of the class's photos that the concept pushes towards the class. Each small dot is one "
        "CAV. The large mark is their mean, and is filled if the effect is significant. The controls are CAVs between "
        "two negative sets, and show what chance alone gives.",
        ("summary", "scores", "controls"),
    ),
    "alignment": FigureInfo(
        "Alignment: how strong is the effect?",
        "Alignment is the mean cosine between the CAV and the class's gradients. It can rank concepts that all score "
        "1.00. Compare it only within a layer, since wider layers give smaller cosines. Each small dot is one CAV, and "
        "the bar is the 95% confidence interval.",
        ("summary", "scores", "controls"),
    ),
    "accuracy": FigureInfo(
        "CAV accuracy by layer",
        "How well each CAV separates held-out concept photos from held-out negatives. An accuracy near 0.5 is chance: "
        "the layer does not separate the concept, and its CAV means little.",
        ("summary", "scores", "controls"),
    ),
    "accuracy_by_category": FigureInfo(
        "CAV accuracy by layer and category",
        "A line follows one concept from the early layers at the top to the late ones, with a bar of one standard "
        "deviation over the runs. The grey controls should stay at 0.5.",
    ),
    "sensitivities": FigureInfo(
        "Sensitivity of each class photo",
        "Each dot is one class photo's sensitivity, averaged over the runs. The bar covers the middle half, and the "
        "mark is the median. If the bar crosses 0, a small change can move the score a lot. The axis is logarithmic "
        "where a few photos are far larger than the rest.",
    ),
}
# Each with the package whose figures.py draws it.
_GROUPS = [
    ("report", _ANSWERS),
    *((f"demos.{name}", report.figures) for name in DEMOS if (report := report_of(name))),
    ("report", _EVIDENCE),
    *((f"experiments.{name}", section_of(name).figures) for name in EXPERIMENTS),
]
FIGURES, DRAWN_IN = dict[str, FigureInfo](), dict[str, str]()
for package, figures in _GROUPS:
    for name, figure in figures.items():
        section = figure.section or package.partition("experiments.")[2] or None
        FIGURES[name] = replace(figure, tables=figure.tables or (name,), section=section)
        DRAWN_IN[name] = f"{package}.figures"


def figures_for(tables: Collection[str], photos: bool) -> list[str]:
    possible = [name for name, figure in FIGURES.items() if set(figure.tables) <= set(tables)]
    return [name for name in possible if photos or not FIGURES[name].has_photos]
