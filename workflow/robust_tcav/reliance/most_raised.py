"""Which of all the model's classes a stamp or an edit raises most. The study may not list it."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS, is_predicted, target_values
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.rows import RaisedRow
from robust_tcav.store.stored_model import StoredModel

LISTED = 5  # classes


class MostRaised(BaseModel):
    concept_name: str
    edited: list[str]  # the digest of each image with the cue, so that another stamp makes another task
    images: list[str]
    class_names: list[str] | None

    def rows(self, of: StoredModel, addition: Addition) -> Iterator[RaisedRow]:
        head = of.model.info.head
        if head in NUMBERS:
            return
        before = of.logits(self.images)
        after = of.logits([of.photos.add_edited(photo, addition) for photo in self.images])
        if head == "sigmoids":
            is_changed = ((before > 0) != (after > 0)).any(axis=1)
        else:
            is_changed = before.argmax(axis=1) != after.argmax(axis=1)
        changes = {
            label: float(
                np.mean(target_values(after, label, "log_odds", head) - target_values(before, label, "log_odds", head))
            )
            for label in np.argsort((before - after).mean(axis=0))[: 4 * LISTED].tolist()
        }
        for rank, label in enumerate(sorted(changes, key=lambda label: -changes[label])[:LISTED], 1):
            yield {
                "rank": rank,
                "label": label,
                "label_name": self.class_names[label] if self.class_names else str(label),
                "log_odds_change": changes[label],
                "photos": len(self.images),
                "taken_before": int(is_predicted(before, label, head).sum()),
                "taken_after": int(is_predicted(after, label, head).sum()),
                "changed_answers": int(is_changed.sum()),
            }
