"""What an experiment is given of one model. It gets only what it asks for, so that it reruns only when that changes."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.base import Inspection, PhotoInspection, ScoreExperiment
from robust_tcav.experiments.concept_data import ConceptData, TestedClass
from robust_tcav.experiments.model_data import ModelData, ShownSet
from robust_tcav.images.design import Design
from robust_tcav.images.noise import Noise
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.questions import Question, narrowed
from robust_tcav.tcav.analysis import TcavAnalysis


@dataclass(frozen=True)
class ExperimentInputs:
    name: str
    experiment: ModelStep
    question: Question
    analysis: TcavAnalysis
    store: Path
    concept_files: dict[str, str]  # the study's own CAVs
    control_files: dict[str, str]
    permutations: int

    def concept_data(self) -> dict[str, ConceptData]:
        """For each concept, or for each group of concepts that share their negatives, by that of their controls."""
        alone = isinstance(self.experiment, ScoreExperiment) and self.experiment.scope == "concept"
        selection = self.analysis.selection
        groups = defaultdict(list)
        for concept in narrowed(selection.concepts, self.question.concepts_in(self.experiment)):
            groups[concept if alone else selection.control_of[concept]].append(concept)
        return {key: self._concept_data(concepts) for key, concepts in groups.items()}

    def _concept_data(self, concepts: list[str]) -> ConceptData:
        experiment = self.experiment
        first = concepts[0]
        selection = self.analysis.selection
        model = self.analysis.model
        cavs = self.analysis.cavs
        control = selection.control_of[first]
        negatives = self.question.negatives_of[first]
        classes = {
            name: TestedClass(label=model.labels[name], photos=selection.scored(name, control), concepts=tested)
            for name, asked in self.question.covered_by(experiment).items()
            if (tested := narrowed(asked, concepts))
        }
        spare = selection.spare.get(first) if experiment.spare_needed(negatives.sets, negatives.sizes) else None
        methods = experiment.methods
        added = selection.added.get(self.name, {}).get(first, [])
        if isinstance(experiment, Inspection) and not methods:
            methods = ["mean" if "mean" in cavs.methods else next(iter(cavs.methods))]
        noise = Noise(count=experiment.noise_needed(), seed=self.analysis.seed, classes=[])
        return ConceptData(
            store=self.store,
            layers=narrowed(model.layers, self._layers().values() if experiment.layers else None),
            gradient=self.analysis.gradient,
            head=model.info.head,
            classes=classes,
            concepts={name: list(selection.concepts[name].files) for name in concepts},
            control=control,
            negatives=selection.by_size(control),
            spare=list(spare.files) if spare else [],
            added=sorted({photo for image_set in added for photo in image_set.files}),
            noise=noise.photos() if model.info.framing.has_scaling else [],
            concept_files={name: self.concept_files[name] for name in concepts},
            control_file=self.control_files.get(control),
            methods={name: cavs.methods[name] for name in narrowed(cavs.methods, methods)},
            seeds=cavs.seeds,
            test_fraction=cavs.test_fraction,
            permutations=self.permutations,
            seed=self.analysis.seed,
            design=selection.design(control, concepts, classes, [*filter(None, [spare]), *added]),
        )

    def _layers(self) -> dict[str, str]:
        """By the name that the study gives a layer, which may be its path."""
        asked = narrowed(self.question.layers, self.experiment.layers)
        return {name: self.analysis.model.info.choose_layers([name], self.name)[0] for name in asked}

    def model_data(self, inspection: Inspection) -> ModelData:
        selection = self.analysis.selection
        model = self.analysis.model
        seed = self.analysis.seed
        labels = {name: model.labels[name] for name in self.question.covered_by(inspection)}
        sets = {}
        if isinstance(inspection, PhotoInspection) and (named := selection.shown.get(self.name)):
            sets = {
                name: ShownSet(photos=list(image_set.files), classes=list(labels)) for name, image_set in named.items()
            }
        elif isinstance(inspection, PhotoInspection) and inspection.takes_random_photos:
            first = self.question.concepts_in(inspection)[0]
            negatives = {photo for image_set in selection.background(first) for photo in image_set.files}
            spare = selection.spare[first].files if first in selection.spare else ()
            photos = [*spare, *shuffled(negatives, seed, "shown")][: inspection.count]
            sets["random photos"] = ShownSet(photos=photos, classes=list(labels))
        elif isinstance(inspection, PhotoInspection) and inspection.count != 0:
            for name in labels:
                photos = shuffled(selection.classes[name].files, seed, "shown")[: inspection.count]
                sets[name] = ShownSet(photos=photos, classes=[name])
        data = ModelData(
            model_key=model.info.key,
            framing=model.info.framing,
            gradient=self.analysis.gradient,
            head=model.info.head,
            labels=labels,
            class_names=model.class_names,
            sets=sets,
            seed=seed,
            categories=self.question.categories if inspection.needs_categories else {},
        )
        if inspection.needs_cavs:
            data.concept_data = list(self.concept_data().values())
            data.layer_names = self._layers()
            data.shapes = {layer.name: layer.shape for layer in model.info.layers if layer.name in data.layers}
        if inspection.needs_rivals:
            concepts = selection.concepts | selection.shown.get(self.name, {})
            data.all_concepts = {name: list(photos.files) for name, photos in concepts.items()}
            grouped = [*selection.classes.values(), *concepts.values()]
            data.design = Design(
                groups={photo: group for image_set in grouped for photo, group in image_set.groups.items()}
            )
        return data
