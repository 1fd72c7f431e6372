"""Every step that a study can switch on, and where its code lies.

They are imported by name. A job's code is all that its stage imports, so editing one step would else rerun the others.
"""

import importlib
from typing import NamedTuple

from robust_tcav.experiments import EXPERIMENTS
from robust_tcav.steps.base import Step
from robust_tcav.steps.section import ReportSection


class StepCode(NamedTuple):
    package: str  # it has figures.py, and report.py with a SECTION
    module: str  # within that package
    settings: str  # the class in that module

    @property
    def settings_module(self) -> str:
        return f"{self.package}.{self.module}"


# In the order of the report.
STEPS = {
    "scan": StepCode("discovery.scan", "settings", "ScanSettings"),
    "discover": StepCode("discovery", "settings", "DiscoverSettings"),
    "search": StepCode("discovery.search", "settings", "SearchSettings"),
    "repair": StepCode("repairing", "settings", "RepairSettings"),
    **{name: StepCode(f"experiments.{name}", "experiment", name.title().replace("_", "")) for name in EXPERIMENTS},
}


def settings_class(name: str) -> type[Step]:
    module = importlib.import_module(f"robust_tcav.{STEPS[name].settings_module}")
    kind: type[Step] = getattr(module, STEPS[name].settings)
    return kind


def section_of(name: str) -> ReportSection:
    section: ReportSection = importlib.import_module(f"robust_tcav.{STEPS[name].package}.report").SECTION
    return section
