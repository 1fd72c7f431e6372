"""One model's jobs after its extraction. They are named by the content of their images, so each is stale on its own."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robust_tcav.pipeline.code import stage_code
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, plan_job
from robust_tcav.steps.base import ModelStep
from robust_tcav.store.network_files import NetworkFiles
from robust_tcav.study.questions import narrowed
from robust_tcav.tcav.analysis import TcavAnalysis
from robust_tcav.tcav.fitting import Fitting


@cache
def fitting_code() -> list[str]:
    """What CAVs depend on besides their own stage."""
    return [stage_code("extract"), version("scikit-learn")]


class ScoringPlan:
    def __init__(self, model: ModelPlan) -> None:
        self.model = model
        self.manifest = model.manifest()
        question = model.question
        study = model.study
        selection = self.manifest.selection
        asked = question.concepts_of, question.audited, model.spec.gradient
        self.analysis = TcavAnalysis(self.manifest, selection, *asked, study.seed, study.cavs)
        self.concepts = self._fit_jobs(self.analysis.concept_fittings())
        self.controls = self._fit_jobs(self.analysis.control_fittings())

    def _fit_jobs(self, fittings: dict[str, Fitting]) -> dict[str, Job]:
        return {
            name: self.job("fit_cavs", name, {"fitting": fitting}, fitting_code()) for name, fitting in fittings.items()
        }

    def job(self, stage: str, title: str, arguments: dict[str, Any], key: Any = None) -> Job:
        title = f"{self.model.name}-{title}"
        arguments = {"store": self.manifest.store, **arguments}
        return plan_job(stage, title, arguments, key, after=[self.model.extraction])

    @property
    def network_files(self) -> NetworkFiles:
        return NetworkFiles(request=self.model.request, manifest_file=Path(self.model.extraction.output))

    def layers_of(self, experiment: ModelStep) -> list[str]:
        """Those that it names, by the model's own names for them."""
        asked = narrowed(self.model.question.layers, experiment.layers or ())
        return self.manifest.info.choose_layers(asked, "layers") if asked else []

    def score_job(self, name: str, permutations: int) -> Job:
        scoring = self.analysis.scoring(name, permutations)
        concepts = {concept: self.concepts[concept] for concept in self.analysis.concepts_of[name]}
        controls = {control: job for control, job in self.controls.items() if control in scoring.comparisons}
        arguments = {"scoring": scoring, "concepts": concepts, "controls": controls}
        return self.job("score_class", name, arguments)

    def similarity_job(self) -> Job | None:
        selection = self.manifest.selection
        arguments = {
            "layers": self.manifest.layers,
            "concepts": {name: list(photos.files) for name, photos in selection.concepts.items()},
            "negatives": {control: selection.pooled(control) for control in selection.negatives},
            "control_of": selection.control_of,
        }
        return self.job("compare_concepts", "", arguments, fitting_code()) if len(selection.concepts) > 1 else None

    def results(self, permutations: int) -> dict[str, Any]:
        """What gather_scores is told of this model."""
        return {
            "source": self.model.source_title(),
            "gradient": self.analysis.gradient,
            "extraction_file": self.model.extraction,
            "score_files": {name: self.score_job(name, permutations) for name in self.analysis.concepts_of},
            "similarity_file": self.similarity_job(),
        }
