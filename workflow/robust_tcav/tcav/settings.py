"""The `cavs` section of a study."""

from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator, model_validator

from robust_tcav.cavs.methods import METHODS, known_methods
from robust_tcav.core.messages import suggest
from robust_tcav.core.settings import Section, as_list, describe


class CavSettings(Section):
    methods: dict[str, dict[str, Any]] = Field(default={"mean": {}}, min_length=1)
    seeds: Annotated[int, Field(ge=1, le=1000)] = 5
    test_fraction: Annotated[float, Field(ge=0, lt=1)] = 0.33
    settings: dict[str, Any] = Field(default={}, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _gather_methods(cls, keys: Any) -> Any:
        """A method's settings may stand beside its name, or under `settings`."""
        if not isinstance(keys, dict):
            return keys
        methods: dict[str, Any] = {}
        for entry in as_list(keys.get("methods", ["mean"])):
            for name, settings in (entry if isinstance(entry, dict) else {str(entry): None}).items():
                if name in methods:
                    raise ValueError(f"the method '{name}' is listed twice. Remove one.")
                methods[name] = settings or {}
        for name, settings in keys["settings"].items() if isinstance(keys.get("settings"), dict) else ():
            if name not in methods:
                raise ValueError(f"settings names '{name}', which is not among the methods. {suggest(name, methods)}")
            if methods[name]:
                raise ValueError(f"'{name}' has settings both under methods and under settings. Keep one.")
            methods[name] = settings or {}
        return keys | {"methods": methods}

    @field_validator("methods")
    @classmethod
    def _fill_in_defaults(cls, methods: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        complete = {}
        for name in known_methods(list(methods)):
            try:
                complete[name] = METHODS[name].model_validate(methods[name]).model_dump()
            except ValidationError as error:
                raise ValueError(describe(error.errors(), within=name)[0]) from None
        return complete
