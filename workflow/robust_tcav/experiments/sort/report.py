from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "Which images are most like the concept?",
    f"Images are ranked by cosine to the CAV, by distance to the concept's mean and by sensitivity. {AVERAGED}",
    figures={
        "sort": FigureInfo(
            "The images most and least like each concept",
            "Each row shows both ends of a ranking, at the middle layer. By cosine and by distance, the images on the "
            "left should show the concept. If they do not, the CAV has learnt something else. By sensitivity, they are "
            "often images that the model is unsure of.",
            has_photos=True,
        ),
        "sort_prototypes": FigureInfo(
            "Each concept's prototypes",
            "The concept images on the left match the CAV best. Those on the right match it least.",
            has_photos=True,
        ),
    },
)
