"""The jobs of one experiment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from robust_tcav.experiments.experiment import Experiment, ModelExperiment, ScoreExperiment
from robust_tcav.experiments.inspection import Inspection, PhotoInspection
from robust_tcav.experiments.scene import Scene, ShownSet
from robust_tcav.experiments.setup import Setup, TestedClass
from robust_tcav.files import digest_of
from robust_tcav.images.design import Design
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.jobs import Job, plan_job, slug
from robust_tcav.pipeline.model import ExtractedModel
from robust_tcav.shuffling import shuffled
from robust_tcav.study.narrowing import covered, narrowed
from robust_tcav.study.schema import Study


class ExperimentPlan:
    def __init__(self, study: Study, name: str, experiment: Experiment, state: str) -> None:
        """`state` is a digest of all that could change the study's own scores."""
        self.study, self.name, self.experiment = study, name, experiment
        self._arguments = {"name": name, "settings": experiment.model_dump(by_alias=True)}
        self._code = code_digest(f"experiments.{name}")
        self.tables = list(experiment.tables)
        self.needs_models = isinstance(experiment, ModelExperiment)
        code = [self._code, code_digest("stages.run_experiment", "stages.run_inspection", "stages.gather_experiment")]
        digest = digest_of([self._arguments, code, state if self.needs_models else study.cavs.methods])
        self.results_name = f"{slug(study.name)}-{name}-{digest[:16]}"
        self.results = paths.output("gather_experiment", self.results_name)

    def gathering_job(self, models: Mapping[str, ExtractedModel], permutations: int) -> Job:
        parts: list[dict[str, object]] = []
        inputs = []
        if isinstance(self.experiment, ModelExperiment):
            for name, model in models.items():
                files = [job.output for job in self._model_jobs(self.experiment, model, permutations)]
                parts.append({"files": files, "model": name, "extraction_file": model.plan.extraction.output})
                inputs += [*files, model.plan.extraction.output]
        else:
            arguments = self._arguments | {"title": "the demonstration", "methods": self.study.cavs.methods}
            inputs.append(plan_job("run_experiment", self.name, arguments, key=self._code).output)
            parts.append({"files": inputs})
        return plan_job("gather_experiment", self.name, self._arguments | {"parts": parts}, inputs, self._code)

    def _model_jobs(self, experiment: ModelExperiment, model: ExtractedModel, permutations: int) -> Iterator[Job]:
        concepts_of = covered(self.study, experiment, model.plan.name)
        alone = isinstance(experiment, ScoreExperiment) and experiment.scope == "concept"
        groups = defaultdict(list)
        for concept in model.selection.concepts:
            if any(concept in asked for asked in concepts_of.values()):
                groups[concept if alone else model.selection.control_of[concept]].append(concept)
        setups = {key: self._setup(experiment, model, each, concepts_of, permutations) for key, each in groups.items()}
        if not isinstance(experiment, Inspection):
            for key, setup in setups.items():
                title = f"“{key}” in {model.plan.name}" if alone else model.plan.name
                arguments = self._arguments | {"title": title, "setup": setup}
                yield plan_job("run_experiment", f"{self.name}-{title}", arguments, setup.files(), self._code)
        elif setups:
            yield self._inspection_job(experiment, model, list(setups.values()))

    def _inspection_job(self, experiment: Inspection, model: ExtractedModel, setups: list[Setup]) -> Job:
        selection, extraction = model.selection, model.extraction
        labels = {name: extraction.labels[name] for name in covered(self.study, experiment, model.plan.name)}
        sets = {}
        if isinstance(experiment, PhotoInspection) and (named := selection.shown.get(self.name)):
            sets = {name: ShownSet(photos=list(each.files), classes=list(labels)) for name, each in named.items()}
        elif isinstance(experiment, PhotoInspection) and experiment.count != 0:
            for name in labels:
                photos = shuffled(selection.classes[name].files, self.study.seed, "shown")[: experiment.count]
                sets[name] = ShownSet(photos=photos, classes=[name])
        scene = Scene(
            model_key=extraction.card.key,
            framing=extraction.card.framing,
            gradient=model.plan.spec.gradient,
            head=extraction.card.head,
            labels=labels,
            class_names=extraction.class_names,
            sets=sets,
            seed=self.study.seed,
        )
        if experiment.needs_cavs:
            scene.setups = setups
            scene.shapes = {layer.name: layer.shape for layer in extraction.card.layers if layer.name in scene.layers}
            asked = narrowed(model.plan.spec.layers or (), experiment.layers)
            scene.layer_names = {name: extraction.card.choose_layers([name], self.name)[0] for name in asked}
        # Only those that use them get these, so that the others do not rerun when they change.
        if self.name in ("embedding", "relative"):
            scene.categories = model.plan.categories
        if self.name == "relative":
            concepts = selection.concepts | selection.shown.get(self.name, {})
            scene.all_concepts = {name: list(photos.files) for name, photos in concepts.items()}
            grouped = [*selection.classes.values(), *concepts.values()]
            scene.design = Design(groups={photo: group for each in grouped for photo, group in each.groups.items()})
        arguments, locations = self._arguments | {"title": model.plan.name, "scene": scene}, None
        if experiment.needs_network:
            files = selection.paths()
            shown = {photo: files[photo] for each in sets.values() for photo in each.photos}
            locations = {"request": model.plan.request, "paths": shown}
        inputs = [file for setup in scene.setups for file in setup.files()]
        title, is_parallel = f"{self.name}-{model.plan.name}", experiment.needs_network and model.plan.gains_from_cores
        return plan_job("run_inspection", title, arguments, inputs, self._code, locations, is_parallel)

    def _setup(
        self,
        experiment: ModelExperiment,
        model: ExtractedModel,
        concepts: list[str],
        concepts_of: dict[str, list[str]],
        permutations: int,
    ) -> Setup:
        selection, extraction, cavs = model.selection, model.extraction, self.study.cavs
        control, layers = selection.control_of[concepts[0]], extraction.layers
        if experiment.layers:
            layers = extraction.card.choose_layers(narrowed(model.plan.spec.layers or (), experiment.layers), self.name)
        classes = {
            name: TestedClass(label=extraction.labels[name], photos=selection.scored(name, control), concepts=own)
            for name, asked in concepts_of.items()
            if (own := narrowed(asked, concepts))
        }
        # Only the experiment that brings photos gets them, so that the others do not rerun when they change.
        spare = selection.spare.get(concepts[0]) if self.name == "add_noise" else None
        added = selection.added.get(concepts[0], []) if self.name == "retrain" else []
        noise = model.plan.noise if self.name == "threshold" else None
        methods = experiment.methods
        if isinstance(experiment, Inspection) and not methods:
            methods = ["mean" if "mean" in cavs.methods else next(iter(cavs.methods))]
        return Setup(
            store=extraction.store,
            layers=layers,
            gradient=model.plan.spec.gradient,
            head=extraction.card.head,
            classes=classes,
            concepts={name: list(selection.concepts[name].files) for name in concepts},
            control=control,
            negatives={
                size: [list(each.files) for each in group] for size, group in selection.negatives[control].items()
            },
            spare=list(spare.files) if spare else [],
            added=sorted({photo for photos in added for photo in photos.files}),
            noise=noise.photos() if noise else [],
            concept_files={name: model.concept_jobs[name].output for name in concepts},
            control_file=model.control_jobs[control].output if control in model.control_jobs else None,
            methods={name: cavs.methods[name] for name in narrowed(cavs.methods, methods)},
            seeds=cavs.seeds,
            test_fraction=cavs.test_fraction,
            permutations=permutations,
            seed=self.study.seed,
            design=selection.design(control, concepts, classes),
        )
