from pydantic import BaseModel


class Standards(BaseModel):
    """What one class of one model is held to."""

    expectations: dict[str, str]  # by concept: expects or rejects
    min_reliance: float | None  # in log-odds; without it, an effect is judged by its share of the class's gap
    min_accuracy: float


StandardsOf = dict[str, dict[str, Standards]]  # by model and class
