"""Findings in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from robust_tcav.core.messages import counted
from robust_tcav.core.tables import Row
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.images.editing import Addition
from robust_tcav.images.stamps import Stamp
from robust_tcav.reliance.columns import (
    ADD,
    COMPARE,
    COVER,
    CROP,
    EDIT,
    ERASE,
    LIKE_OTHER,
    LIKE_OWN,
    OWN,
    PAIR,
    STAMP,
    SWAP,
    TRANSFER,
    TRANSPLANT,
)
from robust_tcav.reliance.effect_sizes import RELIES
from robust_tcav.reliance.rows import RankingRow

MOST_FOLD = 10**6
# By the obstacle that leaves a finding inconclusive: one fact and one action.
OBSTACLES = {
    "not detected": "No layer tells the concept's images from the negatives. Give pairs, or clearer images of it.",
    "not shown": "The describer did not find these words in the images, so nothing was tested. Try other words, or "
    "give images that show them as found_in.",
    "part of the words": "Erasing words takes only a part of their effect, and this part may be too large to clear "
    "them. Give the cue as masks or pairs.",
    "wide interval": "The effect may be above or below the minimum. {more}",
    "few class photos": f"Fewer than {FEWEST_SCORED} images could be tested. {{more}}",
    "cropped out": "The images reach the model the same with the cue as without it. {uncropped}",
    "large region": "The region is too large to cover, and blanking it does not agree with erasing it. Mark a "
    "smaller part, or give pairs.",
    "just the class": "The concept's images look like those of one class and get the same answers, so they may just "
    "show that class. Give the cue as a stamp, masks or pairs, or on images of every class.",
    "unlike negatives": "The concept and its negatives may differ in more than the cue. Give pairs, or use one source.",
    "only by transfer": "Transferring the concept moves the class in some images, which the other tests do not "
    "confirm. Give the cue as an edit or as pairs.",
    "small images": "The concept's images are small, so they were pasted as crops, which they may not be. Give one "
    "as a stamp, or enlarge them if they are whole images.",
    "own negatives": "The negatives are the classes' own images, which may show the concept too. Give negatives that "
    "lack it, or give the concept as a stamp or as masks.",
    "repaired layer": "A repair took directions out of every tested layer, so reliance can be 0 there by construction. "
    "Add a later layer.",
    "repaired model": "A repair may have tuned the model to ignore this stamp or these words, but not the real cue. "
    "Give pairs of images with and without the real cue.",
    "unknown head": "The effect is small if the model's outputs go into a softmax, but perhaps not if they go into "
    "sigmoids. Say which with head: softmax or head: sigmoid.",
    "both directions": "The concept raises the class in one test and lowers it in another. Split it into narrower "
    "concepts.",
}
# By test: what would narrow its interval.
MORE_IMAGES = {
    STAMP: "Add images without the cue to the classes, and raise reliance.photos if they have over 100.",
    EDIT: "Add images without the cue to the classes, and raise reliance.photos if they have over 100.",
    COVER: "Add class images that show the cue.",
    TRANSPLANT: "Add class images with a region.",
    SWAP: "Add class images, or mark a smaller region.",
    PAIR: "Add pairs.",
}
MORE_FOR_LAYERS = "Add images of the concept and the class, or give the concept as pairs."
# By test: what would let the cue reach the model.
UNCROPPED = {STAMP: "Move the stamp inwards with place, away from the crop.", EDIT: "Choose an edit that changes them."}
REMOVALS = {ERASE: "erasing it", COVER: "covering it"}


def fold(log_odds: float) -> str:
    """By how much the odds change, to two significant digits."""
    if abs(log_odds) > math.log(MOST_FOLD):
        return "more than a million-fold"
    times = float(f"{math.exp(abs(log_odds)):.2g}")
    return f"{times:,.{int(times < 10)}f}-fold"


def reliance_text(row: Mapping[str, Any], key: str = "reliance") -> str:
    if math.isnan(row[key]):
        return "–"
    value, low, high = (f"{row[key + end]:+.2f}" for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})".replace("-", "−")


def advice_for(obstacle: str, test: str) -> str:
    uncropped = UNCROPPED.get(test, "Check whether the model's resize crops it away.")
    return OBSTACLES[obstacle].format(more=MORE_IMAGES.get(test, MORE_FOR_LAYERS), uncropped=uncropped)


def effect_text(row: Mapping[str, Any], with_counts: bool = True) -> str:
    """What the deciding test did. `row` is one of the ranking, or a component's."""
    test = row.get("test", ERASE)
    sign = -1 if test in REMOVALS else 1  # so that both changes are those that the edit makes
    change = sign * row["reliance"]
    gained = sign * (row["right_before"] - row["right_after"])
    edit = REMOVALS.get(test) or _addition(row)
    ending = "" if test == COMPARE else "s"  # its subject is plural
    if math.isnan(gained):  # a regression
        return f"{edit} {'raise' if change > 0 else 'lower'}{ending} the prediction by {abs(change):.3g}"
    odds = f"{edit} {'raise' if change > 0 else 'cut'}{ending} the odds {fold(change)}"
    if not with_counts:
        return odds
    if gained * change <= 0:
        return f"{odds}, though no {'more' if change > 0 else 'fewer'} images are taken for {row['class']}"
    count = int(abs(gained))
    images = counted(int(row["photos"]), "image")
    verb = "is" if count == 1 else "are"
    if gained > 0:
        return f"{odds}, and {count} more of {images} {verb} taken for {row['class']}"
    return f"{odds}, and {count} of {images} {verb} no longer taken for {row['class']}"


def _addition(row: Mapping[str, Any]) -> str:
    if row["test"] == ADD:
        return "adding it"
    if row["test"] == COMPARE:
        return "its images"
    if row["test"] == PAIR:
        return "in its pairs, it"
    stand_ins = {LIKE_OWN: f"negatives that look like {row['class']}", LIKE_OTHER: "negatives of other kinds"}
    if row["test"] == TRANSFER and row["images"] in stand_ins:
        return f"transferring it to {stand_ins[row['images']]}"
    if row["test"] == TRANSFER:  # which takes it out of images that have it
        return "by transfer, it"
    if row["test"] == SWAP:
        return f"filling it from images of {row['class']} instead of others"
    images = f"images of {row['class']}" if row["images"] == OWN else stand_ins.get(row["images"], "other images")
    verbs = {STAMP: "pasting it on", CROP: "pasting it on", EDIT: "applying it to", TRANSPLANT: "moving it into"}
    return f"{verbs[row['test']]} {images}"


def finding_sentence(row: RankingRow) -> str:
    """Of a concept that the class relies on, or that counts against it."""
    claim = "{class} relies on {concept}" if row["finding"] == RELIES else "{concept} counts against {class}"
    return f"{claim.format_map(row)}: {effect_text(row)}."


def stamp_sentence(row: Row, addition: Addition | None) -> str:
    """`row` is one of the stamp table."""
    images = counted(row["photos"], "other image")
    if isinstance(addition, Stamp):
        pasting = f"Pasting {row['concept']} ({addition.size:.0%} of the width) on {images}"
    else:
        pasting = f"Adding {row['concept']} to {images}"
    if not row["photos"]:
        return f"{row['concept']} could not be tested for {row['class']} on any other image."
    if math.isnan(row["taken_before"]):
        return f"{pasting} changes {row['class']} by {row['log_odds_change']:+.3g}."
    return (
        f"{pasting}: {row['taken_after']:.0f} taken for {row['class']}, against {row['taken_before']:.0f} without it."
    )


def raised_sentences(rows: list[Row], class_count: int) -> Iterator[str]:
    """`rows` are one model's of the table of the most raised classes."""
    for row in rows:
        if row["rank"] == 1 and row["log_odds_change"] > 0:
            yield (
                f"Of all {class_count:,} classes, {row['concept']} raises “{row['label_name']}” most: its odds rise "
                f"{fold(row['log_odds_change'])}. It changes {row['changed_answers']} of {row['photos']} answers."
            )
