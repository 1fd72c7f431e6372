"""The `experiments` section of a study."""

from typing import Any

from pydantic import create_model, model_validator

from robust_tcav.core.settings import Section, as_list
from robust_tcav.experiments import EXPERIMENTS
from robust_tcav.experiments.base import experiment_class

KINDS = {name: experiment_class(name) for name in EXPERIMENTS}
MISPLACED = "repair is a section of its own. Move it to the top level, beside experiments."


class _Switches(Section):
    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if "repair" in as_list(value):
            raise ValueError(MISPLACED)
        return {name: {} for name in as_list(value)} if all(isinstance(name, str) for name in as_list(value)) else value

    @model_validator(mode="before")
    @classmethod
    def _read_switches(cls, keys: Any) -> Any:
        """A bare key, or `true`, switches an experiment on; `false` switches it off."""
        if not isinstance(keys, dict):
            return keys
        if "repair" in keys:
            raise ValueError(MISPLACED)
        switches: dict[bool | None, Any] = {None: {}, True: {}, False: None}
        return {name: switches[value] if isinstance(value, bool | None) else value for name, value in keys.items()}


_FIELDS: dict[str, Any] = {name: (kind | None, None) for name, kind in KINDS.items() if name != "repair"}
Experiments = create_model("Experiments", __base__=_Switches, **_FIELDS)
