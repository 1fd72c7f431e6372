"""Reliance before and after a repair, with detectors that are fitted afresh to each model."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
from pydantic import BaseModel

from robust_tcav.reliance.background import Background
from robust_tcav.reliance.concept_detectors import FittedDetectors
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import background_of
from robust_tcav.reliance.rows import LayerRow
from robust_tcav.repairing.rows import Estimate, before_and_after, measure_row
from robust_tcav.repairing.settings import EXPECTED, REMOVED
from robust_tcav.steps.base import Rows, note
from robust_tcav.store.stored_model import StoredModel


class RelianceQuestion(BaseModel):
    name: str  # of the class
    concept: SoughtConcept
    erasure: LayerTests
    is_expected: bool  # or else removed


def reliance_rows(questions: Sequence[RelianceQuestion], original: StoredModel, repaired: StoredModel) -> Rows:
    """Where a concept was erased, its reliance is 0 by construction. So that layer is left out, for both models."""
    info = repaired.model.info
    kept = []
    for asked in questions:
        usable = [layer for layer, shape in asked.erasure.shapes.items() if info.shape_of(layer) == tuple(shape)]
        if layers := [layer for layer in usable if asked.is_expected or layer not in info.repaired_layers]:
            kept.append((asked, layers))
        else:
            yield note(
                f"The reliance on “{asked.concept.name}” after the repair is not given: at the erased layer it is 0 by "
                "construction. Add a later layer to the model."
            )
    for (question, _), before, after in zip(kept, _largest(kept, original), _largest(kept, repaired), strict=True):
        if not (before["detected"] and (after["detected"] or question.is_expected)):
            model = "repaired" if before["detected"] else "original"
            yield note(f"No layer of the {model} model finds “{question.concept.name}”, so its reliance is left out.")
            continue
        old, new = _estimate(before), _estimate(after)
        values = before_and_after(after["photos"], old, new, _change(old, new))
        measure = EXPECTED if question.is_expected else REMOVED
        yield "repair", measure_row(measure, values, question.name, question.concept.name, layer=after["layer"])


def _largest(questions: Sequence[tuple[RelianceQuestion, list[str]]], of: StoredModel) -> Iterator[LayerRow]:
    """For each question, the row of the layer where the reliance is largest."""
    concepts = {question.concept.name: question.concept for question, _ in questions}
    backgrounds: dict[tuple[str, ...], Background] = {}

    @cache
    def detectors(name: str, layer: str) -> FittedDetectors:
        concept = concepts[name]
        if (key := (layer, *concept.negatives.photos)) not in backgrounds:
            backgrounds[key] = background_of(of.store, concept.negatives, layer)
        return concept.photos.detectors(of.store, layer, concept.negatives, backgrounds[key])

    for question, layers in questions:
        sought = question.concept
        erasure = question.erasure
        of.fill([*sought.photos.photos, *sought.photos.twins, *sought.negatives.photos], layers)
        of.fill(erasure.photos, layers, with_logits=True)
        component = erasure.component and erasure.component.model_copy(update={"layers": layers})
        narrowed = erasure.model_copy(
            update={"shapes": {key: erasure.shapes[key] for key in layers}, "component": component}
        )
        rows = narrowed.rows(of, partial(detectors, sought.name))
        yield max(
            rows, key=lambda row: (row["detected"], row["reliance"] if question.is_expected else abs(row["reliance"]))
        )


def _estimate(row: LayerRow) -> Estimate:
    return Estimate(row["reliance"], row["reliance_low"], row["reliance_high"])


def _change(before: Estimate, after: Estimate) -> Estimate:
    """The two intervals are joined as if they were independent. On the same photos, that is cautious."""
    change = after.value - before.value
    down = np.hypot(after.value - after.low, before.high - before.value)
    up = np.hypot(after.high - after.value, before.value - before.low)
    return Estimate(change, change - down, change + up)
