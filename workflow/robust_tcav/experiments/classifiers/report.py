from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "Why do the methods differ?",
    "A demonstration that does not use your model or images.",
    figures={
        "classifiers": FigureInfo(
            "Each method without its most influential point",
            "Made-up points in two dimensions. Each panel omits the concept point that rotates the CAV (the arrow) "
            "most. Methods that depend on a few points near the boundary change most.",
            ("classifiers", "classifiers_points"),
        ),
    },
)
