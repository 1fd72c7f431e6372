"""Robust TCAV: does an image classifier rely on a concept, and how far can that answer be trusted?

For notebooks: `run` a study, or `score` a model in memory; `scan` it for what it relies on or `discover` its
concepts, `search` images for them and `repair` it; take a CAV from the results; `load_cav` a saved one.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.cav import Cav, load_cav
    from .api.discovery import Discovery, discover
    from .api.in_memory import score
    from .api.model import Model
    from .api.repairing import Repair, repair
    from .api.results import Results
    from .api.scanning import Scan, scan
    from .api.searching import Search, search
    from .api.studies import run
    from .core.messages import StudyError
    from .pipeline.paths import SNAKEFILE

__all__ = [
    "SNAKEFILE",
    "Cav",
    "Discovery",
    "Model",
    "Repair",
    "Results",
    "Scan",
    "Search",
    "StudyError",
    "discover",
    "load_cav",
    "repair",
    "run",
    "scan",
    "score",
    "search",
]

_MODULES = {
    "Cav": "api.cav",
    "load_cav": "api.cav",
    "Discovery": "api.discovery",
    "discover": "api.discovery",
    "Scan": "api.scanning",
    "scan": "api.scanning",
    "Search": "api.searching",
    "search": "api.searching",
    "Repair": "api.repairing",
    "repair": "api.repairing",
    "Model": "api.model",
    "Results": "api.results",
    "StudyError": "core.messages",
    "SNAKEFILE": "pipeline.paths",
    "run": "api.studies",
    "score": "api.in_memory",
}


def __getattr__(name: str) -> Any:
    """Imported on first use: every job and command imports this package, and most need none of these."""
    if name not in _MODULES:
        raise AttributeError(f"module 'robust_tcav' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
