"""Every figure, by the name of its file. A study gets those whose tables it has."""

from collections.abc import Collection
from dataclasses import replace

from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import report_of
from robust_tcav.experiments import EXPERIMENTS
from robust_tcav.experiments.reporting import FigureInfo, section_of

_EXPECTATIONS = {
    "expectations": FigureInfo(
        "Expected and rejected concepts against the minimum",
        ("expectations",),
        "Each mark is an alignment with its 95% interval, and the shaded band is too small to matter. An expected "
        "concept should lie wholly to the right of the band at some layer, and a rejected one wholly inside it at "
        "every layer. An interval across the band's edge is inconclusive.",
        section="expectations",
    ),
}
_EVIDENCE = {
    "scores": FigureInfo(
        "TCAV scores against the controls",
        ("summary", "scores", "controls"),
        "The score is the share of the class's photos that the concept pushes towards the class. Each small dot is "
        "one CAV and the large mark is their mean, filled where the permutation test finds an effect. The controls "
        "pit one negative set against another: their spread is what chance alone can give.",
    ),
    "alignment": FigureInfo(
        "Alignment: how strong is the effect?",
        ("summary", "scores", "controls"),
        "Alignment is the mean cosine between the CAV and the class's gradients. It ranks concepts that the score "
        "ties at 1.00; compare within a layer, since wider layers give smaller cosines. Each small dot is one CAV, "
        "and the bar is the 95% bootstrap interval over photos.",
    ),
    "accuracy": FigureInfo(
        "CAV accuracy by layer",
        ("summary", "scores", "controls"),
        "How well each CAV tells held-out concept photos from held-out negatives. Near 0.5, where the controls are, "
        "the layer does not separate the concept and its CAV means little.",
    ),
    "accuracy_by_category": FigureInfo(
        "CAV accuracy by layer and category",
        ("accuracy_by_category",),
        "A line follows one concept from the early layers at the top to the late ones, with a bar of one standard "
        "deviation over the runs. The grey controls should stay at 0.5.",
    ),
    "sensitivities": FigureInfo(
        "Sensitivity of each class photo",
        ("sensitivities",),
        "Each dot is one class photo's slope along the CAV, averaged over the runs; the bar spans the middle half and "
        "the mark is the median. A bar that straddles 0 makes for a fragile score. Where a few unsure photos have far "
        "steeper slopes than the rest, the axis turns logarithmic away from 0.",
    ),
}
# Each with the package whose figures.py draws it.
_GROUPS = [
    ("report", _EXPECTATIONS),
    *((f"demos.{name}", report.figures) for name in DEMOS if (report := report_of(name))),
    ("report", _EVIDENCE),
    *(
        (f"experiments.{name}", {key: replace(each, section=name) for key, each in section_of(name).figures.items()})
        for name in EXPERIMENTS
    ),
]
FIGURES = {name: figure for _, figures in _GROUPS for name, figure in figures.items()}
DRAWN_IN = {name: f"{package}.figures" for package, figures in _GROUPS for name in figures}


def figures_for(tables: Collection[str], photos: bool) -> list[str]:
    return [
        name for name, each in FIGURES.items() if set(each.tables) <= set(tables) and (photos or not each.has_photos)
    ]
