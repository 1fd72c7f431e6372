from pydantic import BaseModel


class Standards(BaseModel):
    """What one class of one model is held to."""

    expectations: dict[str, str]  # by concept: expects or rejects
    min_alignment: dict[str, float] | None  # by layer, as the study names it; without it, reliance judges
    min_reliance: float
    min_accuracy: float
    has_own_minimum: bool  # the default is in log-odds, and so means nothing to a regression


StandardsOf = dict[str, dict[str, Standards]]  # by model and class
