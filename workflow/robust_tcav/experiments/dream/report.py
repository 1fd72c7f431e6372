from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "What does the CAV look like?",
    f"Pictures were changed by gradient ascent. {AVERAGED}",
    figures={
        "dream": FigureInfo(
            "Dreams along each CAV",
            "Each picture was changed to move its activations along the CAV. The numbers show how far: the negatives "
            "average 0, and the concept's images 1. Dreams are easy to misread, so compare each with the other "
            "concepts' and with the plain layer's.",
            has_photos=True,
        ),
    },
)
