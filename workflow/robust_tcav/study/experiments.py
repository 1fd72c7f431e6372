"""The `experiments` section of a study. Its fields register the experiments, in the order of the report."""

from typing import Any, get_args

from pydantic import model_validator

from robust_tcav.experiments.add_noise import AddNoise
from robust_tcav.experiments.all_layers import AllLayers
from robust_tcav.experiments.classifiers import Classifiers
from robust_tcav.experiments.dream import Dream
from robust_tcav.experiments.embedding import Embedding
from robust_tcav.experiments.experiment import Experiment
from robust_tcav.experiments.leave_one_out import LeaveOneOut
from robust_tcav.experiments.maps import Maps
from robust_tcav.experiments.perturb import Perturb
from robust_tcav.experiments.relative import Relative
from robust_tcav.experiments.remove import Remove
from robust_tcav.experiments.retrain import Retrain
from robust_tcav.experiments.saliency import Saliency
from robust_tcav.experiments.sort import Sort
from robust_tcav.experiments.threshold import Threshold
from robust_tcav.experiments.variance import Variance
from robust_tcav.study.section import Section, as_list


class Experiments(Section):
    variance: Variance | None = None
    classifiers: Classifiers | None = None
    leave_one_out: LeaveOneOut | None = None
    remove: Remove | None = None
    add_noise: AddNoise | None = None
    threshold: Threshold | None = None
    retrain: Retrain | None = None
    all_layers: AllLayers | None = None
    embedding: Embedding | None = None
    sort: Sort | None = None
    maps: Maps | None = None
    dream: Dream | None = None
    perturb: Perturb | None = None
    relative: Relative | None = None
    saliency: Saliency | None = None

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {name: {} for name in as_list(value)} if all(isinstance(name, str) for name in as_list(value)) else value

    @model_validator(mode="before")
    @classmethod
    def _read_switches(cls, keys: Any) -> Any:
        """A bare key, or `true`, switches an experiment on; `false` switches it off."""
        if not isinstance(keys, dict):
            return keys
        switches: dict[bool | None, Any] = {None: {}, True: {}, False: None}
        return {name: switches[value] if isinstance(value, bool | None) else value for name, value in keys.items()}

    @classmethod
    def kinds(cls) -> dict[str, type[Experiment]]:
        return {name: get_args(field.annotation)[0] for name, field in cls.model_fields.items()}

    def chosen(self) -> dict[str, Experiment]:
        return {name: experiment for name, experiment in self if experiment is not None}
