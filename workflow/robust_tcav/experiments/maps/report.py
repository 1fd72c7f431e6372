from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "Where in a photo is the concept?",
    f"The CAV was averaged over the layer's positions, and then applied at each of them. {AVERAGED}",
    figures={
        "maps": FigureInfo(
            "Where the concept is",
            ("maps",),
            "Dark is the negatives' level, 0, and the concept's own photos average 1. A row shares one scale: it is "
            "brightest from its photos' median peak, or from 1 if that is lower. A map shows where the layer sees the "
            "concept, not that the class relies on it.",
            has_photos=True,
        ),
    },
)
