"""A name for each component: the word that fits crops of it, and not the other images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robust_tcav.core.messages import StudyError
from robust_tcav.discovery.component_maps import ComponentMaps
from robust_tcav.discovery.settings import UNNAMED
from robust_tcav.images.word_regions import BoxCrop
from robust_tcav.store.stored_model import StoredModel
from robust_tcav.words.describer import Describer
from robust_tcav.words.finding import fits_of
from robust_tcav.words.settings import DEFAULT, DescriberChoice
from robust_tcav.words.vocabulary import built_in_words

CROPS = 5  # of a component, and as many of other images at the same places
FEWEST_SHOWING, MOST_ELSEWHERE = 4, 1  # of those
BEST_WORDS = 10  # of a crop: what lies behind a mark takes the first few
NARROWEST, WIDEST = 0.25, 0.4  # of the image's sides


class Namer:
    """Without a describer, every component is unnamed."""

    def __init__(self, choice: DescriberChoice | None, cache: Path | None) -> None:
        self._describer = Describer(choice, cache) if choice else None
        self._is_optional = bool(choice and choice.is_optional)
        self.notes: list[str] = []

    def names(self, found: ComponentMaps, stored: StoredModel) -> list[str]:
        indices = range(len(found.extents))
        if self._describer and stored.model.framing.is_picture:
            try:
                return _names([_crops(found, index, stored) for index in indices], found, stored, self._describer)
            except StudyError as error:
                if not self._is_optional:
                    raise
                self._describer = None
                cure = f"To try again, add describer: {DEFAULT}. To do without names, add describer: false."
                self.notes.append(f"The components are unnamed: {error} {cure}")
        return [UNNAMED for _ in indices]


def _crops(found: ComponentMaps, index: int, stored: StoredModel) -> list[BoxCrop]:
    """Round its peak in its strongest images. A small mark gets a small crop, which it then fills."""
    side = float(np.clip(np.sqrt(2 * found.extents[index] / np.prod(found.grid)), NARROWEST, WIDEST))
    crops = []
    for photo in found.one_a_group(index)[:CROPS]:
        peak = stored.model.framing.in_photo(found.peaks[photo][index, 1:], stored.photos.size_of(photo))
        left, top = np.clip(peak - side / 2, 0, 1 - side)
        box = np.round([left, top, left + side, top + side], 2)
        crops.append(BoxCrop(photo=photo, box=box.tolist()))
    return crops


def _names(
    components: Sequence[list[BoxCrop]], found: ComponentMaps, stored: StoredModel, describer: Describer
) -> list[str]:
    """Every crop of a scan is “an X-ray”, which fits other images too. The next best word is no better a name."""
    words = built_in_words()
    names = []
    for crops in components:
        others = [BoxCrop(photo=photo, box=crop.box) for photo, crop in zip(found.of.negatives, crops, strict=False)]
        fits = fits_of(describer.of_crops([*crops, *others], stored.photos), words, describer, BEST_WORDS)
        best = fits.margins[: len(crops)].mean(axis=0).argmax()
        here, elsewhere = np.split(fits.shows[:, best], [len(crops)])
        names.append(words[best] if here.sum() >= FEWEST_SHOWING and elsewhere.sum() <= MOST_ELSEWHERE else UNNAMED)
    return names
