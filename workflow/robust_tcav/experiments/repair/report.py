from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "What did the repair change?",
    "The saved file and the original were run on photos that the repair neither trained on nor chose its settings on. "
    "The original's detector sorts them into those with and without the concept. Copies with a stamp pasted on, or "
    "with the concept covered, fill the rare groups. The table repair_photos.csv has every answer.",
    "repair",
    {
        "measure": "{measure}",
        "shows it": "{shows}",
        "photos": "{photos:.0f}",
        "before": "{before:.2f}",
        "after": "{after:.2f}",
        "change (95% interval)": "{change:+.2f} ({change_low:+.2f} to {change_high:+.2f})",
    },
    {
        "repair": FigureInfo(
            "Before and after the repair",
            "Each row shows the original and the repaired model, with 95% confidence intervals. After a good repair, "
            "a class is as accurate with the concept as without it, the concept's effect is near 0, and the reliance "
            "on expected concepts remains.",
        ),
    },
    is_answer=True,
)
