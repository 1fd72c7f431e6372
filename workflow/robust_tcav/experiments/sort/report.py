from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "Which photos are most like the concept?",
    f"Photos are ranked by cosine to the CAV, by distance to the concept's mean and by sensitivity. {AVERAGED}",
    figures={
        "sort": FigureInfo(
            "The photos most and least like each concept",
            ("sort",),
            "Each row shows the top of a ranking and its bottom, at the middle layer. By cosine and by distance, the "
            "left should show more of the concept; if not, the CAV may not mean what you meant. By sensitivity, the "
            "left has the photos that more of the concept would help most, which are often those that the model is "
            "unsure of.",
            has_photos=True,
        ),
        "sort_prototypes": FigureInfo(
            "Each concept's prototypes",
            ("sort_prototypes",),
            "The concept's own photos: on the left what the CAV has learnt, and on the right what it fits least.",
            has_photos=True,
        ),
    },
)
