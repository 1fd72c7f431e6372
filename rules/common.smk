# Reads the study, and gives every rule its command, inputs and resources.

import os
from pathlib import Path

from robust_tcav.pipeline import paths
from robust_tcav.pipeline.interpreter import RUN_STAGE, RUN_TRAINING, choose_interpreter
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.opening import plan_or_exit
from robust_tcav.pipeline.resources import JobResources

# The study is read from its file and not from `config`: its paths are relative to that file, and Snakemake would
# merge the default study's concepts into it.
plan = plan_or_exit(
    workflow.overwrite_configfiles or [Path(workflow.basedir) / "config.yaml"],
    workflow.config_settings.config,
    workflow.is_main_process,
)
costs = JobResources(
    plan,
    workflow.resource_settings.cores,
    dict(workflow.global_resources.unwrapped_items()).get("gpu"),
    on_cluster=lambda: workflow.non_local_exec or not workflow.is_main_process,
)

ENVIRONMENT = "../envs/environment.yaml"

choose_interpreter(
    any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method),
    workflow.is_main_process,
)

if paths.DATA_VARIABLE in os.environ:

    envvars:
        paths.DATA_VARIABLE,


workflow.register_resource("turn", 1)


resource_scopes:
    turn="local",


wildcard_constraints:
    job=r"[\w-]+",
    figure="|".join(plan.figures),
    suffix="|".join(paths.FIGURE_SUFFIXES),


def inputs_of(job):
    return {"task": job.task, "upstream": job.inputs}


def planned_inputs(stage):
    return lambda wildcards: inputs_of(Job(stage, wildcards.job))


def wait_for_extractions():
    for model in plan.models.values():
        checkpoints.extract.get(job=model.extraction.name)


def cav_files(wildcards):
    wait_for_extractions()
    return plan.cav_files()


def gathering_job():
    wait_for_extractions()
    return plan.gathering_job


def experiment_job(results_name):
    if plan.experiments[results_name].needs_models:
        wait_for_extractions()
    return plan.experiment_job(results_name)
