"""How well a model tells one class from other images. Effects are measured against this."""

import math
from collections.abc import Iterator

from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS, is_predicted
from robust_tcav.reliance.effects import gap_between, leads
from robust_tcav.reliance.rows import GapRow
from robust_tcav.store.stored_model import StoredModel


class ClassGap(BaseModel):
    label: int
    class_images: list[str]
    others: list[str]
    others_are_labelled: bool  # or else they are negatives, which may well be of the class

    def rows(self, of: StoredModel) -> Iterator[GapRow]:
        """One for each head."""
        of_class = of.logits(self.class_images)
        others = of.logits(self.others)
        for head in of.model.info.possible_heads:
            if head in NUMBERS:
                chance = math.nan
            elif self.others_are_labelled:
                chance = is_predicted(others, self.label, head).mean()
            else:
                chance = 1 / of_class.shape[1] if head == "softmax" else 0.5
            yield {
                "head": head,
                "gap": gap_between(leads(of_class, self.label, head), leads(others, self.label, head)),
                "chance": chance,
                "other_photos": len(others) if self.others_are_labelled and head not in NUMBERS else math.nan,
                "two_classes": head in ("softmax", "binary") and of_class.shape[1] == 2,
                "repaired_model": of.model.info.is_repaired,
            }
