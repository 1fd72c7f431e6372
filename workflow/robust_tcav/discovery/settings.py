from typing import Annotated, ClassVar

from pydantic import Field

from robust_tcav.core.tables import Table
from robust_tcav.reliance.columns import COUNTS, INTERVAL
from robust_tcav.steps.base import PHOTO, ModelStep

COMPONENT = ["model", "class", "layer", "component"]
NEGATIVES = 100  # only their mean is needed
FEWEST_CASES = 5  # held-out photos or groups that show a component: fewer give no finding
MIN_RELIANCE = 0.5  # in log-odds, unless the study gives its own
RECURS = 0.7  # the least stability


class DiscoverSettings(ModelStep):
    """The components that each class uses, from its photos alone."""

    needs_concepts: ClassVar = False
    negatives_needed: ClassVar = NEGATIVES
    tables: ClassVar = {
        "discover": [
            *(*COMPONENT, "rank", "finding", *INTERVAL, "min_reliance", *COUNTS, "cases", "share", "negatives_share"),
            *("stability", "recurs", "nearest_concept", "nearest_correlation", "sign", "concept_file"),
        ],
        "discover_photos": [*COMPONENT, *PHOTO, "presence", "shows", "x", "y", "held_out"],
        "discover_examples": [*COMPONENT, "kind", *PHOTO, "presence", "photo", "picture"],
    }

    components: Annotated[int, Field(ge=2, le=100)] = 12

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        from robust_tcav.reliance.findings import INCONCLUSIVE, interval_findings

        rows = tables["discover"]
        findings = interval_findings(rows["reliance_low"], rows["reliance_high"], rows["min_reliance"])
        findings = findings.where(rows["cases"] >= FEWEST_CASES, INCONCLUSIVE)
        return tables | {"discover": rows.assign(finding=findings, recurs=rows["stability"] >= RECURS)}
