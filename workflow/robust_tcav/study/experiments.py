"""The `experiments` section of a study."""

from collections.abc import Iterable
from typing import Any

from pydantic import create_model, model_validator

from robust_tcav.core.settings import Section, as_list
from robust_tcav.study.steps import STEPS, settings_class

KINDS = {name: settings_class(name) for name in STEPS}
OWN_SECTIONS = [name for name, kind in KINDS.items() if kind.is_own_section]


def place_of(name: str) -> str:
    """Where a study gives this step."""
    return name if name in OWN_SECTIONS else f"experiments.{name}"


def _refuse_misplaced(names: Iterable[Any]) -> None:
    for name in names:
        if name in OWN_SECTIONS:
            raise ValueError(f"{name} is a section of its own. Move it to the top level, beside experiments.")


class _Switches(Section):
    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        _refuse_misplaced(as_list(value))
        return {name: {} for name in as_list(value)} if all(isinstance(name, str) for name in as_list(value)) else value

    @model_validator(mode="before")
    @classmethod
    def _read_switches(cls, keys: Any) -> Any:
        """A bare key, or `true`, switches an experiment on; `false` switches it off."""
        if not isinstance(keys, dict):
            return keys
        _refuse_misplaced(keys)
        switches: dict[bool | None, Any] = {None: {}, True: {}, False: None}
        return {name: switches[value] if isinstance(value, bool | None) else value for name, value in keys.items()}


_FIELDS: dict[str, Any] = {name: (kind | None, None) for name, kind in KINDS.items() if not kind.is_own_section}
Experiments = create_model("Experiments", __base__=_Switches, **_FIELDS)
