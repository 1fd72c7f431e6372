from robust_tcav.experiments.reporting import AVERAGED, FigureInfo, ReportSection

SECTION = ReportSection(
    "Do the concepts give adversarial images away?",
    "Other images were nudged until the model took them for the class, if possible as confidently as real ones. The "
    "AUC is how often a real image has the higher value: 0.5 tells nothing, and 0 or 1 tells them apart. “All "
    "together” is a classifier on every concept and layer, tested on held-out images. An attacker who knew these "
    f"concepts could imitate them too. {AVERAGED}",
    table="adversarial",
    columns={
        "measure": "{measure}",
        "real images": "{real:.3g}",
        "nudged images": "{nudged:.3g}",
        "AUC (95% interval)": "{auc:.2f} ({auc_low:.2f} to {auc_high:.2f})",
    },
    figures={
        "adversarial": FigureInfo(
            "Real and nudged images of each class",
            "Each mark is an image. Presence is 0 for the negatives, on average, and 1 for the concept's own images. "
            "The share of marks above the dashed line is the TCAV score. The concept gives the nudged images away "
            "where they lie apart from the real ones.",
            ("adversarial_photos", "adversarial"),
        ),
        "adversarial_nudges": FigureInfo(
            "Some nudged images",
            "Each image stands beside its nudged copy, with the model's answers. The change is the largest of any "
            "pixel, in levels out of 255.",
            has_photos=True,
        ),
    },
)
