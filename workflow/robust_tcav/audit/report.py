"""How to read the figures of figures.py."""

from robust_tcav.steps.section import FigureInfo

FIGURES = {
    "expectations": FigureInfo(
        "Expected and rejected concepts against the minimum",
        "Each mark is the effect that decides a finding, with its 95% confidence interval. Effects in the shaded band "
        "are too small to matter. An expected concept passes if it is right of the band, and a rejected one if it is "
        "inside the band. A wide interval is inconclusive, and so is a test that could not have failed.",
        ("expectations", "ranking"),
        section="expectations",
    ),
}
