"""How well a model tells one class from other images. Effects are measured against this."""

from collections.abc import Iterator

from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS, is_predicted
from robust_tcav.core.tables import Row
from robust_tcav.reliance.effects import gap_between, leads
from robust_tcav.store.stored_model import StoredModel


class ClassGap(BaseModel):
    label: int
    class_images: list[str]
    others: list[str]
    others_are_labelled: bool  # or else they are negatives, which may well be of the class

    def rows(self, of: StoredModel) -> Iterator[Row]:
        """One for each head."""
        of_class = of.logits(self.class_images)
        others = of.logits(self.others)
        for head in of.model.info.possible_heads:
            gap = gap_between(leads(of_class, self.label, head), leads(others, self.label, head))
            row: Row = {"head": head, "gap": gap, "repaired_model": of.model.info.is_repaired}
            row["two_classes"] = head in ("softmax", "binary") and of_class.shape[1] == 2
            if head not in NUMBERS and self.others_are_labelled:
                row |= {"chance": is_predicted(others, self.label, head).mean(), "other_photos": len(others)}
            elif head not in NUMBERS:
                row |= {"chance": 1 / of_class.shape[1] if head == "softmax" else 0.5}
            yield row
