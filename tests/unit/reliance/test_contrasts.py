import numpy as np
import pytest

from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.reliance.contrasts import typical_contrast
from robust_tcav.reliance.effects import Outcomes


@pytest.mark.parametrize(("flipped", "shown", "answers"), [(0, "10", (1, 1)), (2, "10", (1, 1)), (5, "2", (1, 0))])
def test_a_changed_answer_is_shown_only_if_many_change(flipped, shown, answers):
    """The cue adds more to each later image, and decides the first few."""
    names = [str(number) for number in range(21)]
    images = ImageCollection({name: InputImage(name, name, np.zeros((2, 2, 3))) for name in names})
    without = np.where(np.arange(21) < flipped, -0.5, 3)
    logits = [np.stack([0 * without, side], axis=1) for side in (without + 1 + np.arange(21) / 10, without)]
    contrast = typical_contrast("pair", [(name, name) for name in names], Outcomes(*logits, 1, "softmax"), images)
    assert (contrast.with_cue.sha256, (contrast.with_cue.answer, contrast.without.answer)) == (shown, answers)
    assert contrast.without.value == pytest.approx(1 / (1 + np.exp(-without[int(shown)])))
