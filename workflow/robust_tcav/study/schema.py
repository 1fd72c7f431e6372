"""A whole study, and the checks that span its sections."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from robust_tcav.audit.settings import Minimums, thresholds_of
from robust_tcav.backends.outputs import GradientKind
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import PATH_VARIABLE, StudyError, suggest
from robust_tcav.core.settings import Names, Section, Seed, as_list, beside_study
from robust_tcav.demos.training import Training
from robust_tcav.images.class_folders import OR_A_FOLDER
from robust_tcav.reliance.columns import reliance_table_names
from robust_tcav.reliance.settings import Reliance, RelianceSettings
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.steps.base import NOTHING_TO_COMPARE, ModelStep, Step
from robust_tcav.study.concepts import Concept
from robust_tcav.study.experiments import KINDS, Experiments, place_of
from robust_tcav.study.images import Negatives, TargetClass
from robust_tcav.study.labels import class_names_of
from robust_tcav.study.questions import Question, check_experiment, narrowed
from robust_tcav.study.rejections import EVERY_CLASS, Rejections, rejected_by, with_rejections
from robust_tcav.tcav.settings import CavSettings
from robust_tcav.words.settings import DescriberKey


class Model(Minimums, NetworkSpec):
    train: Training | None = None
    layers: Names | None = None
    labels: Annotated[list[str], Field(min_length=1), BeforeValidator(as_list)] | None = None
    gradient: GradientKind = "probability"
    batch_size: Annotated[int, Field(ge=1, le=4096)] | None = None
    store_bits: Literal[32, 16, 8] = 32
    shard_size: Annotated[int, Field(ge=10)] = 2000
    classes: Annotated[dict[str, TargetClass] | None, OR_A_FOLDER] = None
    concepts: dict[str, Concept] | None = None
    negatives: Negatives | None = None

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value

    @field_validator("labels", mode="before")
    @classmethod
    def _read_labels(cls, labels: Any, info: ValidationInfo) -> Any:
        try:
            return labels and class_names_of(labels, beside_study(".", info))
        except StudyError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.source is None) == (self.train is None):
            raise ValueError("give source, such as hf://timm/resnet18.a1_in1k or model.keras (or train, but not both).")
        if self.train and (self.pixels or self.preprocess or self.weights):
            raise ValueError("train sets the weights and the scaling. Remove pixels, preprocess and weights.")
        return self


def _as_file_name(name: str, why: str) -> str:
    # Snakemake would read braces as a wildcard.
    if not re.fullmatch(r"(?![.\s])[^/\\{}\x00-\x1f]+(?<!\s)", name) or len(name.encode()) > 200:
        raise ValueError(
            f"{why} Leave out / \\ {{ }}, a dot at its start and spaces at its ends, and keep it within 200 bytes."
        )
    if found := re.search(PATH_VARIABLE, name):
        raise ValueError(f"{why} Snakemake would read {found[0]} as a variable. Leave out the < and >.")
    return name


class ReportSettings(Section):
    photos: bool = True

    @property
    def shows_scans(self) -> bool:
        """Those that may have text burned in are shown only if the study asks for its images."""
        return self.photos and "photos" in self.model_fields_set


class Study(Minimums):
    name: str
    seed: Seed = 0
    models: Annotated[dict[str, Model], Field(min_length=1)]
    classes: Annotated[dict[str, TargetClass] | None, OR_A_FOLDER] = None
    concepts: dict[str, Concept] | None = None
    rejects: Rejections = Field(default_factory=dict)
    negatives: Negatives | None = None
    describer: DescriberKey | None = None
    reliance: Reliance = Field(default_factory=RelianceSettings)
    cavs: CavSettings = Field(default_factory=CavSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    experiments: Experiments = Field(default_factory=Experiments)
    repair: RepairSettings | None = None

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        return _as_file_name(name, "the name becomes a folder.")

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        known = {name: None for spec in self.models.values() for name in spec.classes or self.classes or ()}
        for name in self.rejects if known else ():
            if name not in (*known, EVERY_CLASS):
                raise ValueError(f"rejects: unknown class '{name}'. {suggest(name, known)}")
        for model in self.models:
            for name, target in self.question(model).classes.items():
                for key in target.label if isinstance(target.label, dict) else ():
                    if key not in self.models:
                        raise ValueError(f"classes.{name}.label: unknown model '{key}'. {suggest(key, self.models)}")
            self.thresholds(model)
        for name, step in self.chosen_steps().items():
            if isinstance(step, ModelStep):
                step.require_complete()
                for model in narrowed(self.models, step.models) if step.saves_models else ():
                    _as_file_name(model, f"models.{model}: the name becomes that of the saved model's file.")
                check_experiment(step, place_of(name), self.questions(), self.cavs)
        return self

    def chosen_steps(self) -> dict[str, Step]:
        given = {name: getattr(self if kind.is_own_section else self.experiments, name) for name, kind in KINDS.items()}
        return {name: step for name, step in given.items() if step}

    def steps_on(self, question: Question) -> dict[str, ModelStep]:
        chosen = self.chosen_steps().items()
        return {name: step for name, step in chosen if isinstance(step, ModelStep) and question.covered_by(step)}

    def questions(self) -> list[Question]:
        return [self.question(model) for model in self.models]

    def question(self, model: str) -> Question:
        spec = self.models[model]
        classes = spec.classes or self.classes
        concepts = spec.concepts or self.concepts or {}
        steps = {
            name: step
            for name, step in self.chosen_steps().items()
            if isinstance(step, ModelStep) and narrowed([model], step.models)
        }
        if not classes:
            raise ValueError(f"model '{model}' has no classes. Add some, such as classes: {{zebra: photos/zebra}}")
        classes, concepts = with_rejections(classes, concepts, self.rejects)
        if not concepts and all(step.needs_concepts for step in steps.values()):
            raise ValueError(
                f"model '{model}' has no concepts. Add some, such as concepts: {{striped: photos/striped}}, or find "
                "them with experiments: [discover] or [scan]"
            )
        for name, step in steps.items():
            if step.negatives_needed and len(classes) == 1 and not (spec.negatives or self.negatives):
                raise ValueError(f"{place_of(name)}: {NOTHING_TO_COMPARE} negatives: photos/random")
        concepts_of = {}
        for name, target in classes.items():
            named = dict.fromkeys(target.concepts or concepts, "concepts") | target.expectations
            for key, place in named.items():
                if key not in concepts:
                    where = "rejects" if key in rejected_by(name, self.rejects) else f"classes.{name}.{place}"
                    raise ValueError(f"{where}: unknown concept '{key}'. {suggest(key, concepts)}")
            concepts_of[name] = list(named)
        used = {key: value for key, value in concepts.items() if any(key in asked for asked in concepts_of.values())}
        untested = {key: value for key, value in concepts.items() if key not in used}
        return Question(
            model, classes, used, concepts_of, spec.negatives or self.negatives, spec.layers or [], untested
        )

    def reliance_tables(self) -> list[str]:
        concepts = [concept for question in self.questions() for concept in question.concepts.values()]
        has_twins = any(concept.is_paired for concept in concepts)
        has_additions = any(concept.is_added for concept in concepts)
        return reliance_table_names(bool(self.reliance and concepts), has_twins, has_additions)

    def minimums(self, model: str) -> dict[str, float | None]:
        """By class: any `min_reliance` that it was given."""
        return {name: thresholds.min_reliance for name, thresholds in self.thresholds(model).items()}

    def thresholds(self, model: str) -> dict[str, Thresholds]:
        """By class."""
        spec = self.models[model]
        return thresholds_of(self.question(model).classes, [spec, self], self.reliance)
