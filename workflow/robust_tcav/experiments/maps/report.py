from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "Where in an image is the concept?",
    f"The CAV was averaged over the layer's positions, and then applied at each of them. {AVERAGED}",
    figures={
        "maps": FigureInfo(
            "Where the concept is",
            "Dark areas look like the negatives (0), and bright ones like the concept (1 or more). The maps in a row "
            "share one scale, up to their median peak or 1. A map shows where the layer sees the concept. It does not "
            "show that the class relies on it.",
            has_photos=True,
        ),
    },
)
