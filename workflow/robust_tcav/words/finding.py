"""Which crops show which words.

A describer's scores mean little alone, so a word must compete. A crop shows it if few of the built-in words fit that
crop better. The user's other words never compete, so adding one changes no other.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.image import InputImage
from robust_tcav.images.random_crops import crops_to_describe
from robust_tcav.images.word_regions import BoxCrop, FoundWords
from robust_tcav.words.describer import Describer
from robust_tcav.words.vocabulary import built_in_words

BEST_WORDS = 5  # of a crop
FEWEST_CROPS, FEWEST_IMAGES = 8, 5  # with fewer, the images do not show a word
MOST_CROPS = 30
DISCOUNT = 0.5  # words such as “blur” fit any enlarged crop a little
ROUNDING = 1e-6  # a built-in word must tie with itself


class Fits(NamedTuple):
    """Each is crops × words."""

    margins: Values  # how much better the word fits than most do
    shows: NDArray[np.bool_]
    wins: NDArray[np.bool_]  # no built-in word fits better


def fits_of(crops: Values, words: Sequence[str], describer: Describer, best: int, discount: float = 0) -> Fits:
    """`crops` are embeddings. A crop shows a word that fits as well as its `best` few built-in ones.

    Each word first loses the share `discount` of its mean score over the crops.
    """
    crops = crops - discount * crops.mean(axis=0)
    rivals = np.sort(crops @ describer.of_words(built_in_words()).T, axis=1)
    scores = crops @ describer.of_words(words).T + ROUNDING
    margins = scores - rivals.mean(axis=1, keepdims=True)
    return Fits(margins, scores >= rivals[:, [-best]], scores >= rivals[:, [-1]])


def find_words(
    sets: Mapping[str, ImageSet],
    images: Mapping[str, InputImage],
    asked: Sequence[str],
    tried: Sequence[str],
    describer: Describer,
    seed: int,
) -> FoundWords:
    """Of the words that are only `tried`, it leaves out those that the images do not show."""
    crops = crops_to_describe(sets, seed)
    if len(found_in := sorted({crop.photo for crop in crops})) < FEWEST_IMAGES:
        raise StudyError(
            f"Words need at least {2 * FEWEST_IMAGES} images, or groups of images, to be found in. About 100 of each "
            "class is usual."
        )
    words = list(dict.fromkeys([*asked, *tried]))
    fits = fits_of(describer.of_crops(crops, images), words, describer, BEST_WORDS, DISCOUNT)
    found = FoundWords(found_in=found_in, crops={}, absent=[], shown_in={}, wins={})
    for column, phrase in enumerate(words):
        order = np.argsort(-fits.margins[:, column], kind="stable")
        showing = [crops[row] for row in order[fits.shows[order, column]]]
        shown_in = Counter(sorted(crop.photo for crop in showing))
        if len(showing) >= FEWEST_CROPS and len(shown_in) >= FEWEST_IMAGES:
            found.crops[phrase] = _spread(showing, MOST_CROPS)
            found.wins[phrase] = int(fits.wins[:, column].sum())
        elif phrase in asked:
            found.crops[phrase] = _spread([crops[row] for row in order], FEWEST_CROPS)
            found.absent.append(phrase)
        if phrase in found.crops:
            found.shown_in[phrase] = dict(shown_in)
    return found


def _spread(crops: list[BoxCrop], most: int) -> list[BoxCrop]:
    """Each image's best comes before any image's second best, so that a few images do not stand for the word."""
    earlier: dict[str, int] = {}
    turns = {}
    for crop in crops:
        turns[crop] = earlier[crop.photo] = earlier.get(crop.photo, 0) + 1
    return sorted(crops, key=turns.__getitem__)[:most]
