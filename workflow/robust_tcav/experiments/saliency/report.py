from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "What would saliency maps have shown?",
    "For comparison: they use no concept, and speak of one photo each.",
    figures={
        "saliency": FigureInfo(
            "Saliency maps",
            ("saliency",),
            "Bright pixels are those that the class's output is most sensitive to. Each map has its own scale. A map "
            "shows where, in one photo, and leaves it to you to say what is there.",
            has_photos=True,
        ),
    },
)
