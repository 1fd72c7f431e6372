"""How to read the figures of figures.py."""

from robust_tcav.steps.section import FigureInfo

FIGURES = {
    "ranking": FigureInfo(
        "What each class relies on",
        "Each bar shows how far the concept raises the class's log-odds in the test that decides the finding, with a "
        "95% confidence interval. Effects in the shaded band are too small to matter, unless they change many answers.",
        section="ranking",
    ),
}
