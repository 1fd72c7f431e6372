"""The keys of a study that say what a model is held to."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from robust_tcav.core.settings import Names, Section
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.reliance.thresholds import Thresholds

MIN_ACCURACY = 0.5


class Minimums(Section):
    """A class's take precedence over its model's, and those over the study's."""

    min_reliance: Annotated[float, Field(gt=0)] | None = None
    min_accuracy: Annotated[float, Field(ge=0, le=1)] | None = None


class Expectations(Minimums):
    """Of one class."""

    expects: Names | None = None
    rejects: Names | None = None

    @model_validator(mode="after")
    def _check_expectations(self) -> Self:
        if both := [name for name in self.expects or () if name in (self.rejects or ())]:
            raise ValueError(f"'{both[0]}' is under both expects and rejects. Remove it from one.")
        return self

    @property
    def expectations(self) -> dict[str, str]:
        """By concept, expects or rejects."""
        return dict.fromkeys(self.expects or (), "expects") | dict.fromkeys(self.rejects or (), "rejects")


def thresholds_of(
    classes: Mapping[str, Expectations],
    defaults: Sequence[Minimums],
    reliance: RelianceSettings | None,
) -> dict[str, Thresholds]:
    """By class of one model. The first of `defaults` that sets a minimum gives it."""

    def given(target: Expectations, key: str) -> Any:
        return next((value for minimums in (target, *defaults) if (value := getattr(minimums, key)) is not None), None)

    thresholds = {}
    for name, target in classes.items():
        if target.expectations and not reliance:
            raise ValueError(
                f"classes.{name}: expects and rejects are judged by reliance, which is turned off. Turn it on."
            )
        accuracy = given(target, "min_accuracy")
        thresholds[name] = Thresholds(
            expectations=target.expectations,
            min_reliance=given(target, "min_reliance"),
            min_accuracy=MIN_ACCURACY if accuracy is None else accuracy,
        )
    return thresholds
