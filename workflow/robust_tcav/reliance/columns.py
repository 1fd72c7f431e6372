"""The names of the tests, and the columns of the tables of reliance."""

from robust_tcav.core.tables import ENDS, QUESTION

INTERVAL = ["reliance", "reliance_low", "reliance_high"]
COUNTS = ["photos", "right_before", "right_after"]
STAMP, EDIT, CROP = ADDITIONS = "stamp", "edit", "crop"  # the last is of small images that may not be crops
COVER, TRANSPLANT, SWAP, PAIR = "cover", "transplant", "swap", "pair"
PIXEL_TESTS = (*ADDITIONS, COVER, TRANSPLANT, SWAP, PAIR)
BLANK = "blank"  # of a region that is too large to cover. It has no control, so it only raises a doubt.
ERASE, ADD = "erase", "add"  # the layer tests
TRANSFER = "transfer"  # of the concept's mean and covariance, at one layer
COMPARE = "compare"  # the concept's images with its negatives
OWN, OTHER = "class", "other"  # the images that a test is run on
LIKE_OWN, LIKE_OTHER = "like class", "like other"  # negatives that stand in for them
RELIANCE_TABLES = {
    "reliance": [
        *(*QUESTION, "layer", *INTERVAL, *COUNTS),
        *("detector_auc", "detected", "class_level", "class_likeness", "is_the_class", "isolated", "repaired"),
        *("own_negatives", "is_words", "not_shown"),
    ],
    "effects": [
        *(*QUESTION, "test", "images", "layer", "head", *INTERVAL),
        *(f"{measure}{end}" for measure in ("share", "changed") for end in ENDS),
        *(*COUNTS, "unseen", "visible", "apart_from_classes"),
    ],
    "gaps": [*QUESTION, "head", "gap", "chance", "other_photos", "two_classes", "repaired_model"],
    "stamp": [
        *(*QUESTION, "photos", "taken_before", "taken_after"),
        *(f"{change}{end}" for change in ("log_odds_change", "taken_change") for end in ENDS),
    ],
    "raised": [
        *("model", "concept", "rank", "label", "label_name", "log_odds_change"),
        *("photos", "taken_before", "taken_after", "changed_answers"),
    ],
}
PART_KINDS = ("gap", "layer_tests", "effects", "raised")
RANKING_COLUMNS = [
    *(*QUESTION, "rank", "finding", "evidence", "test", "images", "layer", *INTERVAL, "share", *COUNTS),
    *("min_reliance", "minimum_is_given", "obstacle", "mirrored", "stamp_changes_answers"),
]
EXAMPLES = "examples.json"  # beside those tables: the images that picture each test


def reliance_table_names(with_layer_tests: bool, has_twins: bool, has_additions: bool) -> list[str]:
    """A concept that has an edit is tested in the pixels even where nothing is erased."""
    wanted = {
        "reliance": with_layer_tests,
        "effects": with_layer_tests or has_twins,
        "gaps": with_layer_tests or has_twins,
    }
    wanted |= {"stamp": has_additions, "raised": has_additions}
    return [name for name, is_wanted in wanted.items() if is_wanted]
