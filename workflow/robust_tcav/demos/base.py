"""The contract of a demo: a folder with a demo.py that defines DEMO, and perhaps a report.py that defines REPORT."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from robust_tcav.core.tables import Tables
from robust_tcav.demos.training import Training
from robust_tcav.images.settings import Images, PhotoGenerator
from robust_tcav.steps.section import FigureInfo

Asked = Mapping[str, tuple[Images, Mapping[str, Images]]]  # by class: its images, and its concepts' by name


@dataclass(frozen=True)
class DemoTable:
    rule: str  # also its function in the demo's truth.py, which takes what is known of the networks, then `tables`
    tables: tuple[str, ...]
    pictures: str | None = None  # the experiment whose pictures it reads


@dataclass(frozen=True)
class Demo:
    key: str  # that names its generator in a study's set of images
    generator: type[PhotoGenerator]
    tables: dict[str, DemoTable] = field(default_factory=dict)  # that set the truth beside TCAV's answers
    # What those tables need to know of a trained network. None leaves the network out.
    known_of: Callable[[Training, Asked], dict[str, Any] | None] = lambda training, asked: None


@dataclass(frozen=True)
class DemoReport:
    """Its report.html has the macros link, lead and section, which get what `findings` gives."""

    figures: dict[str, FigureInfo]
    findings: Callable[[Tables], dict[str, Any] | None]


def demo_of(name: str) -> Demo:
    demo: Demo = importlib.import_module(f"robust_tcav.demos.{name}.demo").DEMO
    return demo


def report_of(name: str) -> DemoReport | None:
    module = f"robust_tcav.demos.{name}.report"
    return importlib.import_module(module).REPORT if importlib.util.find_spec(module) else None
