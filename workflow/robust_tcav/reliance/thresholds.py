"""What a class is held to: the concepts that it should and should not use, and its minimums."""

from pydantic import BaseModel

GAP_SHARE = 0.15  # of the class's gap: the usual minimum of an effect that matters


class Thresholds(BaseModel):
    """What one class of one model is held to."""

    expectations: dict[str, str]  # by concept: expects or rejects
    min_reliance: float | None  # in log-odds; without it, an effect is judged by its share of the class's gap
    min_accuracy: float

    @property
    def rejected(self) -> list[str]:
        return [concept for concept, kind in self.expectations.items() if kind == "rejects"]


ThresholdsByModel = dict[str, dict[str, Thresholds]]  # by model and class
