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
ENDS = ("", "_low", "_high")
INTERVAL = ["reliance", "reliance_low", "reliance_high"]
COUNTS = ["photos", "right_before", "right_after"]
STAMP, COVER, PAIR = PIXEL_TESTS = "stamp", "cover", "pair"
ERASE, ADD = "erase", "add"  # the layer tests
COMPARE = "compare"  # the concept's images with its negatives
OWN, OTHER = "class", "other"  # the images that a test is run on
RELIANCE_TABLES = {
    "reliance": [
        *(*QUESTION, "layer", *INTERVAL, *COUNTS),
        *("detector_auc", "detected", "class_level", "class_likeness", "is_the_class", "isolated", "repaired"),
    ],
    "effects": [
        *(*QUESTION, "test", "images", "layer", "head", *INTERVAL),
        *(f"{measure}{end}" for measure in ("share", "changed") for end in ENDS),
        *(*COUNTS, "unseen", "visible", "apart_from_classes"),
    ],
    "gaps": ["model", "class", "head", "gap", "chance", "other_photos", "two_classes", "repaired_model"],
    "stamp": [
        *(*QUESTION, "photos", "taken_before", "taken_after"),
        *(f"{change}{end}" for change in ("log_odds_change", "taken_change") for end in ENDS),
    ],
}
RANKING_COLUMNS = [
    *(*QUESTION, "rank", "finding", "evidence", "test", "images", "layer", *INTERVAL, "share", *COUNTS),
    *("min_reliance", "minimum_is_given", "obstacle", "mirrored", "stamp_changes_answers"),
]
EXAMPLES = "examples.json"  # beside those tables: the photos in which each concept was found


def reliance_table_names(erases: bool, has_edits: bool, has_stamps: bool) -> list[str]:
    """A concept that has an edit is tested in the pixels even where nothing is erased."""
    wanted = {"reliance": erases, "effects": erases or has_edits, "gaps": erases or has_edits, "stamp": has_stamps}
    return [name for name, is_wanted in wanted.items() if is_wanted]
