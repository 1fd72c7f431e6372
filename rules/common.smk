# Reads the study, and gives every rule its command and its inputs.

from pathlib import Path

from robust_tcav.pipeline import paths
from robust_tcav.pipeline.interpreter import RUN_STAGE, RUN_STAGE_WITH_ONEDNN, choose_interpreter
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.plan import plan_or_exit

# The study is read from its file and not from `config`: its paths are relative to that file, and Snakemake would
# merge the default study's concepts into it.
plan = plan_or_exit(
    workflow.overwrite_configfiles or [Path(workflow.basedir) / "config.yaml"],
    workflow.config_settings.config,
)

ENVIRONMENT = "../envs/environment.yaml"

choose_interpreter(conda=any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method))


wildcard_constraints:
    job=r"[\w-]+",
    figure="|".join(plan.figures),
    suffix="|".join(paths.FIGURE_SUFFIXES),


def inputs_of(job):
    return {"task": job.task, "upstream": job.inputs}


def planned_inputs(stage):
    return lambda wildcards: inputs_of(Job(stage, wildcards.job))


def network_threads(stage):
    return lambda wildcards: workflow.cores if Job(stage, wildcards.job).is_parallel else 1


def wait_for_extractions():
    for model in plan.models.values():
        checkpoints.extract.get(job=model.extraction.name)


def gathering_job():
    wait_for_extractions()
    return plan.gathering_job


def experiment_job(results_name):
    if plan.experiments[results_name].needs_models:
        wait_for_extractions()
    return plan.experiment_job(results_name)
