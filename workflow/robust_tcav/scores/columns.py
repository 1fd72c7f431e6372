"""The columns that the tables of scores share."""

from typing import Any

Row = dict[str, Any]
QUESTION = ["model", "class", "concept"]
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
INTERVAL = ["reliance", "reliance_low", "reliance_high"]
COUNTS = ["photos", "right_before", "right_after"]
RELIANCE_TABLES = {
    "reliance": [
        *QUESTION,
        "layer",
        *INTERVAL,
        "chance",
        *COUNTS,
        "detector_auc",
        "detected",
        "class_level",
        "class_likeness",
        "repaired",
    ],
    "stamp": [
        *(*QUESTION, "photos", "taken_before", "taken_after"),
        *(f"{change}{end}" for change in ("log_odds_change", "taken_change") for end in ("", "_low", "_high")),
    ],
}
RANKING_COLUMNS = [
    *(*QUESTION, "rank", "finding", "layer", *INTERVAL, "chance", *COUNTS),
    *("min_reliance", "obstacle", "stamp_changes_answers", "cleared_by_stamp"),
]
EXAMPLES = "examples.json"  # beside those tables: the photos in which each concept was found
