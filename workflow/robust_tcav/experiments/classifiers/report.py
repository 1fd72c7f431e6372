from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "Why do the methods differ?",
    "A demonstration that does not use your model or photos.",
    figures={
        "classifiers": FigureInfo(
            "Each method without its most influential point",
            "Made-up points in two dimensions, the same in every panel. Each method loses the concept point that turns "
            "its CAV (the arrow) furthest. A method that rests on the few points near its boundary turns most.",
            ("classifiers", "classifiers_points"),
        ),
    },
)
