"""What one model is asked. Every step starts from this, in a study and in Python."""

from dataclasses import dataclass

from robust_tcav.backends.outputs import GradientKind
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.images.selection import Selection


@dataclass(frozen=True)
class Analysis:
    model: ResolvedModel
    selection: Selection
    concepts_of: dict[str, list[str]]  # by class
    audited: list[str]  # the concepts that are checked for going with a class
    gradient: GradientKind
    seed: int
