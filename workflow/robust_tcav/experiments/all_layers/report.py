from robust_tcav.experiments.reporting import FigureInfo, ReportSection

SECTION = ReportSection(
    "What do the layers say together?",
    "One CAV was fitted over the layers side by side, scaled so that each varies equally among the negatives.",
    table="all_layers",
    columns={
        "verdict": "{verdict}",
        "alignment (95% interval)": "{alignment:+.4f} ({alignment_low:+.4f} to {alignment_high:+.4f})",
        "score ± SD": "{score_mean:.2f} ± {score_sd:.2f}",
        "controls' score": "{control_score_mean:.2f}",
        "adjusted p": "{p_adjusted:.2g}",
    },
    figures={
        "all_layers": FigureInfo(
            "One score over all the layers",
            "Each small dot is one CAV over the layers side by side, and the large mark is their mean, filled where "
            "the permutation test finds an effect. Layers that disagree can cancel out here.",
            ("all_layers", "all_layers_scores", "all_layers_controls"),
        ),
    },
)
