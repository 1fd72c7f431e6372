"""The keys of a study that say how reliance is measured, and what a model is held to."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from robust_tcav.core.settings import EVERY_LAYER, Count, Minimum, Names, Section
from robust_tcav.scores.standards import Standards

MIN_RELIANCE = 0.5
MIN_ACCURACY = 0.5


class RelianceSettings(Section):
    photos: Count = 100  # of a class, at most


def _switched(value: Any) -> Any:
    return None if value is False else {} if value is True or value is None else value


Reliance = Annotated[RelianceSettings | None, BeforeValidator(_switched)]  # None is off


class Minimums(Section):
    """A class's take precedence over its model's, and those over the study's."""

    min_alignment: Minimum | None = None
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


def standards_of(
    classes: Mapping[str, Expectations],
    defaults: Sequence[Minimums],
    model: str,
    layers: Sequence[str] | None,
    reliance: RelianceSettings | None,
) -> dict[str, Standards]:
    """By class of one model. The first of `defaults` that sets a minimum gives it."""

    def given(target: Expectations, key: str) -> Any:
        return next((value for each in (target, *defaults) if (value := getattr(each, key)) is not None), None)

    # A check that is judged by alignment has no minimum accuracy, unless the study asks for one.
    by_alignment = all(given(target, "min_alignment") for target in classes.values() if target.rejects)
    usual_accuracy = 0 if by_alignment else MIN_ACCURACY
    standards = {}
    for name, target in classes.items():
        alignment, accuracy = given(target, "min_alignment"), given(target, "min_accuracy")
        if target.expectations and not (alignment or reliance):
            raise ValueError(
                f"classes.{name}: expects and rejects are judged by reliance, which is turned off. Turn it on, or set "
                "min_alignment, the least effect that matters."
            )
        standards[name] = Standards(
            expectations=target.expectations,
            min_alignment=_at_layers(alignment, model, layers) if alignment and target.expectations else None,
            min_reliance=given(target, "min_reliance") or MIN_RELIANCE,
            min_accuracy=usual_accuracy if accuracy is None else accuracy,
            has_own_minimum=bool(alignment or given(target, "min_reliance")),
        )
    return standards


def _at_layers(minimum: dict[str, float], model: str, layers: Sequence[str] | None) -> dict[str, float]:
    if list(minimum) == [EVERY_LAYER]:
        return minimum
    if not layers:
        raise ValueError(f"min_alignment is given by layer, so list those under models.{model}.layers too.")
    for layer in layers:
        if layer not in minimum:
            raise ValueError(f"min_alignment has no value for the layer '{layer}' of '{model}'. Add one.")
    return {layer: minimum[layer] for layer in layers}
