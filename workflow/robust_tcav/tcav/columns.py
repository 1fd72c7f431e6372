"""The columns that the tables of scores share."""

from robust_tcav.core.tables import QUESTION

SERIES = [*QUESTION, "layer", "method", "negative_size"]
RUN_COLUMNS = [*SERIES, "negative_set", "seed", "score", "mean_sensitivity", "alignment", "accuracy"]
SUMMARY_COLUMNS = [
    *SERIES,
    *("runs", "score_mean", "score_sd", "alignment", "alignment_low", "alignment_high", "accuracy"),
    *("p_ttest", "p_value", "p_adjusted", "verdict", "method_disagrees", "t_statistic", "gradient_agreement"),
    *("control", "control_score_mean", "control_score_sd", "control_accuracy"),
]
SCORE_TABLES = {
    "scores": RUN_COLUMNS,
    "controls": RUN_COLUMNS,
    "summary": SUMMARY_COLUMNS,
    "sensitivities": [*SERIES, "sha256", "sensitivity", "cosine"],
    "classes": [
        *("model", "class", "label", "label_name", "photos", "correct", "mistaken_for", "mistaken"),
        *("gradient", "head", "only_answer", "without_pixels"),
    ],
}
