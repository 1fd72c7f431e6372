from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "What does each class use?",
    "Half of each class's photos were factorised into components. Each component was then erased from the other photos "
    "that show it, and its reliance is the fall in the class's log-odds there. Stability is how well it comes back "
    "with other seeds and resampled photos, from 0 to 1. To test a component or to reject it, name its file as a "
    "concept: NAME: {component: FILE}. The files are beside this report.",
    "discover",
    {
        "component": "{component}",
        "finding": "{finding}",
        "reliance (95% interval)": "{reliance:+.2f} ({reliance_low:+.2f} to {reliance_high:+.2f})",
        "share": "{share:.0%}",
        "stability": "{stability:.2f}",
        "recurs": "{recurs}",
        "nearest concept": "{nearest_concept}",
        "sign of an artefact": "{sign}",
        "file": "{concept_file}",
    },
    {
        "discover": FigureInfo(
            "The components of each class",
            "Each row is one component, from the largest reliance down. It shows the strongest crops, each from a "
            "different photo, and then two whole photos that are bright where the component is. Look for anything "
            "that should not decide the class.",
            ("discover", "discover_examples"),
            has_photos=True,
        ),
    },
    is_answer=True,
)
