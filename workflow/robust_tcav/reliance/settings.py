"""The keys of a study that say how reliance is measured."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from robust_tcav.core.settings import Count, Section


class RelianceSettings(Section):
    photos: Count = 100  # of a class, at most


def _switched(value: Any) -> Any:
    return None if value is False else {} if value is True or value is None else value


Reliance = Annotated[RelianceSettings | None, BeforeValidator(_switched)]  # None is off
