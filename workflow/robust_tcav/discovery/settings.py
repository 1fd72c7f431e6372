from typing import Annotated, ClassVar

from pydantic import Field

from robust_tcav.core.tables import Table
from robust_tcav.reliance.columns import COUNTS, INTERVAL
from robust_tcav.steps.base import PHOTO, ModelStep

COMPONENT = ["model", "class", "layer", "component"]
NEGATIVES = 100
UNNAMED = "unnamed"
RECURS = 0.7  # the least stability


def card_key(layer: str, component: int) -> str:
    return f"{layer} {component}"


class DiscoverSettings(ModelStep):
    """The components that each class uses, from its images alone."""

    needs_concepts: ClassVar = False
    uses_describer: ClassVar = True
    negatives_needed: ClassVar = NEGATIVES
    tables: ClassVar = {
        "discover": [
            *(*COMPONENT, "rank", "finding", *INTERVAL, "min_reliance", *COUNTS, "cases", "share", "negatives_share"),
            *("stability", "recurs", "nearest_concept", "nearest_correlation", "sign", "concept_file"),
            *("area", "evidence", "test", "obstacle", "name"),
        ],
        "discover_photos": [*COMPONENT, *PHOTO, "presence", "shows", "x", "y", "held_out"],
        "discover_examples": [*COMPONENT, "kind", *PHOTO, "presence", "photo", "picture"],
    }

    components: Annotated[int, Field(ge=2, le=100)] = 12

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        rows = tables["discover"]
        return tables | {"discover": rows.assign(recurs=rows["stability"] >= RECURS)}
