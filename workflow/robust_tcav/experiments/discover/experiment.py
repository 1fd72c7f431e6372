from typing import Annotated, ClassVar

from pydantic import Field

from robust_tcav.core.tables import Table
from robust_tcav.experiments.base import PHOTO, ModelExperiment
from robust_tcav.scores.columns import COUNTS, INTERVAL

COMPONENT = ["model", "class", "layer", "component"]
NEGATIVES = 100  # only their mean is needed
FEWEST_CASES = 5  # held-out photos or groups that show a component: fewer give no finding
MIN_RELIANCE = 0.5  # in log-odds, unless the study gives its own
RECURS = 0.7  # the least stability
NOTHING_TO_COMPARE = "a class needs other photos to be compared with. Add a second class, or random photos, as in"


class Discover(ModelExperiment):
    """The components that each class uses, from its photos alone. stages/discovery.py computes them."""

    needs_concepts: ClassVar = False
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
        from robust_tcav.scores.findings import INCONCLUSIVE, interval_findings

        rows = tables["discover"]
        findings = interval_findings(rows["reliance_low"], rows["reliance_high"], rows["min_reliance"])
        findings = findings.where(rows["cases"] >= FEWEST_CASES, INCONCLUSIVE)
        return tables | {"discover": rows.assign(finding=findings, recurs=rows["stability"] >= RECURS)}
