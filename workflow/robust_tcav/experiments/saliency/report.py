from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "What would saliency maps have shown?",
    "Saliency maps are here for comparison. They use no concept, and each explains one image.",
    figures={
        "saliency": FigureInfo(
            "Saliency maps",
            "Bright pixels are those that the class's output is most sensitive to. Each map has its own scale. A map "
            "shows where the model looks in one image, but not what it sees there.",
            has_photos=True,
        ),
    },
)
