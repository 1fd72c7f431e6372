"""The rows that the tests make, and the row of a finding. columns.py says which of their keys each table has."""

import math
from typing import TypedDict

from robust_tcav.core.blocks import Floats
from robust_tcav.steps.cards import Contrast


class Counts(TypedDict):
    """How many images are taken for the class. The names are those of an erasure. For a regression, both are NaN."""

    right_before: float  # with the cue
    right_after: float  # without it


class Reliance(Counts):
    """The mean change in the class's log-odds, with its 95% interval."""

    photos: int
    reliance: float
    reliance_low: float
    reliance_high: float


class Effect(Reliance):
    """With the other two measures of effects.py. All are NaN where no image could be tested."""

    lead: float
    lead_low: float
    lead_high: float
    changed: float
    changed_low: float
    changed_high: float


class EffectRow(Effect):
    """One test of a class and concept, on one side or at one layer, under one head."""

    test: str
    images: str | None  # the class's own, or the others
    layer: str | None
    head: str
    unseen: float  # of a pixel test: the pairs that reach the model as one image
    visible: bool | None  # of the comparison: the concept shows in the pixels
    apart_from_classes: bool | None
    contrast: Contrast | None  # for the report


def effect_row(test: str, head: str, effect: Effect, images: str | None = None, layer: str | None = None) -> EffectRow:
    """The keys that only one kind of test has are left empty."""
    return {
        "test": test,
        "images": images,
        "layer": layer,
        "head": head,
        **effect,
        "unseen": math.nan,
        "visible": None,
        "apart_from_classes": None,
        "contrast": None,
    }


class LayerFacts(TypedDict):
    """Whether the tests at one layer are about the concept."""

    detector_auc: float
    detected: bool
    class_level: float
    class_likeness: float
    is_the_class: bool
    isolated: bool  # the concept differs from its negatives in the cue alone
    repaired: bool  # a repair took directions out of this layer
    own_negatives: bool  # they are the classes' images, of which some may show the concept
    is_words: bool
    not_shown: bool  # the describer did not find the words in the images


class Example(TypedDict):
    """An image in which the report shows where the concept is found."""

    role: str  # class or concept
    sha256: str
    presence: Floats


class LayerRow(EffectRow, LayerFacts):
    """The erasure at one layer, under the model's own head."""

    effects: list[EffectRow]  # of every test at this layer
    examples: list[Example]


class GapRow(TypedDict):
    head: str
    gap: float
    chance: float  # of taking another image for the class; NaN for a regression
    other_photos: float  # that the chance was measured on; NaN if it was not
    two_classes: bool
    repaired_model: bool


class RaisedRow(TypedDict):
    """One of the model's classes that a stamp or an edit raises most."""

    rank: int
    label: int
    label_name: str
    log_odds_change: float
    photos: int
    taken_before: int
    taken_after: int
    changed_answers: int  # to any class


PartRow = GapRow | EffectRow | RaisedRow
_Question = TypedDict("_Question", {"model": str, "class": str, "concept": str})  # a keyword cannot name a field


class RankingRow(_Question, Reliance):
    """One finding, with the numbers of the test that decided it."""

    rank: int
    finding: str
    evidence: str
    test: str
    images: str | None
    layer: str
    share: float  # of the class's gap
    min_reliance: float
    minimum_is_given: bool
    obstacle: str | None
    mirrored: bool
    stamp_changes_answers: bool
