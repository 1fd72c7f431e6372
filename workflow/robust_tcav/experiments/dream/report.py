from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "What does the CAV look like?",
    f"Pictures were changed by gradient ascent. {AVERAGED}",
    figures={
        "dream": FigureInfo(
            "Dreams along each CAV",
            ("dream",),
            "Each picture was changed to move its activations along the CAV. Under it is the objective before and "
            "after, where the negatives average 0 and the concept's photos 1. It is easy to see in a dream what one "
            "hopes to see, so compare it with the other concepts' and with the plain layer's.",
            has_photos=True,
        ),
    },
)
