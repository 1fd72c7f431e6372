"""The jobs of the tables that are derived from other tables, and that only some studies have."""

from collections.abc import Sequence
from itertools import compress

from robust_tcav.pipeline.jobs import Job, plan_report_job
from robust_tcav.pipeline.model import ModelPlan
from robust_tcav.pipeline.paths import ReportPaths
from robust_tcav.study.images import Drawing
from robust_tcav.study.schema import Question, Study

DERIVED_TABLES = ("accuracy_by_category", "caption_truth", "caption_saliency", "expectations")


def derived_tables(study: Study) -> list[str]:
    questions = {name: study.question(name) for name in study.models}
    concepts = [concept for each in questions.values() for concept in (each.concepts | each.untested).values()]
    has_truth = any(study.models[name].train and _cues(question) for name, question in questions.items())
    wanted = (
        any(concept.category for concept in concepts),
        has_truth,
        has_truth and study.experiments.saliency and study.report.photos,
        any(target.expectations for each in questions.values() for target in each.classes.values()),
    )
    return list(compress(DERIVED_TABLES, wanted))


def plan_derived(study: Study, models: Sequence[ModelPlan], report: ReportPaths, results: str) -> dict[str, Job]:
    """By table. `results` is the folder of the scores."""
    jobs, tables = {}, derived_tables(study)
    if "accuracy_by_category" in tables:
        files = {f"{name}_file": report.table(name) for name in ("summary", "scores", "controls")}
        arguments = files | {"categories": {model.name: model.categories for model in models}}
        jobs["accuracy_by_category"] = plan_report_job("group_accuracy", report.name, arguments, files.values())
    if "caption_truth" in tables:
        jobs["caption_truth"] = _plan_truth(models, report)
    if "caption_saliency" in tables:
        files = {"truth_file": report.table("caption_truth"), "saliency_file": report.table("saliency")}
        inputs = [*files.values(), report.pictures("saliency")]
        jobs["caption_saliency"] = plan_report_job("compare_saliency", report.name, files, inputs)
    if "expectations" in tables:
        classes = [
            {"model": model.name, "name": name, "expectations": own, "minimum": study.minimum(model.name, name)}
            for model in models
            for name, target in model.question.classes.items()
            if (own := target.expectations)
        ]
        stated = {"results": results, "classes": classes}
        jobs["expectations"] = plan_report_job("judge_expectations", report.name, stated, [report.table("summary")])
    return jobs


def _plan_truth(models: Sequence[ModelPlan], report: ReportPaths) -> Job:
    """For the classes of trained networks that are tested against both their picture and their caption."""
    networks, inputs = {}, [report.table("summary")]
    for model in models:
        if model.training and (cues := _cues(model.question)):
            accuracy_file = f"{model.training.output}/accuracy.json"
            networks[model.name] = {
                "accuracy_file": accuracy_file,
                "wrong_captions": model.wrong_captions,
                "cues": cues,
            }
            inputs.append(model.training.output)
    arguments = {"summary_file": report.table("summary"), "networks": networks}
    return plan_report_job("compare_truth", report.name, arguments, inputs)


def _cues(question: Question) -> dict[str, dict[str, str]]:
    cues = {}
    for name, target in question.classes.items():
        if target.draw and target.draw.picture != "any":
            by_drawing = {question.concepts[concept].draw: concept for concept in question.concepts_of[name]}
            picture, caption = Drawing(picture=target.draw.picture), Drawing(caption=target.draw.picture)
            if picture in by_drawing and caption in by_drawing:
                cues[name] = {"picture": by_drawing[picture], "caption": by_drawing[caption]}
    return cues
