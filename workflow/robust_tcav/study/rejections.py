"""A study's own `rejects`: one line that rejects concepts, where each class's keys would else have to change."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from robust_tcav.core.settings import as_list
from robust_tcav.study.concepts import Concept
from robust_tcav.study.images import TargetClass

EVERY_CLASS = ""


def _by_class(given: Any) -> Any:
    """Names alone stand for concepts that the study has, and without a class they hold for every class."""
    if given is None:
        return {}
    by_class = given if isinstance(given, dict) else {EVERY_CLASS: given}
    return {name: _by_name(concepts) for name, concepts in by_class.items()}


def _by_name(concepts: Any) -> Any:
    if concepts and isinstance(concepts, dict):
        return concepts
    if not as_list(concepts) or not all(type(name) in (str, int) for name in as_list(concepts)):
        raise ValueError("give concepts' names, as in [logo], or by class, as in {sea: {rock: {words: a rock wall}}}.")
    return dict.fromkeys(as_list(concepts))


# By class and name. A concept that is not None is defined here.
Rejections = Annotated[dict[str, dict[str, Concept | None]], BeforeValidator(_by_class)]


def rejected_by(name: str, rejections: Rejections) -> dict[str, Concept | None]:
    return rejections.get(EVERY_CLASS, {}) | rejections.get(name, {})


def with_rejections(
    classes: Mapping[str, TargetClass], concepts: Mapping[str, Concept], rejections: Rejections
) -> tuple[dict[str, TargetClass], dict[str, Concept]]:
    """One model's classes and concepts, as if each class's own keys had said it."""
    classes = dict(classes)
    concepts = dict(concepts)
    for name, target in classes.items():
        rejected = rejected_by(name, rejections)
        for key, concept in rejected.items():
            if key in (target.expects or ()):
                raise ValueError(f"rejects: “{name}” also expects '{key}'. Remove it from one.")
            if concept and concepts.setdefault(key, concept) != concept:
                raise ValueError(f"rejects.{name}: the study has another concept named '{key}'. Rename one.")
        if rejected:
            classes[name] = target.model_copy(
                update={"rejects": [*dict.fromkeys([*(target.rejects or ()), *rejected])]}
            )
    return classes, concepts
