# Reads the study, and gives the rules what they share.
#
# Each job has a task: a JSON file with its arguments. RUN_STAGE passes it to pipeline/stages/<rule>.py. A job under data/
# is named by the digest of its task, so inputs_of finds its inputs from the plan and from pipeline/graph.py.

import os

from robust_tcav.pipeline import paths
from robust_tcav.runner.interpreter import RUN_STAGE, RUN_TRAINING
from robust_tcav.runner.resources import JobResources
from robust_tcav.runner.run import Run
from robust_tcav.runner.snakemake_state import SnakemakeState
from robust_tcav.report.catalogue import FIGURES

# The study is read from its file and not from `config`: its paths are relative to that file, and Snakemake would
# merge the default study's concepts into it.
snakemake_state = SnakemakeState(workflow)
this_run = Run(snakemake_state, checkpoints)
plan = this_run.plan
task_of, inputs_of, all_made_by = this_run.task_of, this_run.inputs_of, this_run.all_made_by
table = plan.report.table
costs = JobResources(plan, snakemake_state, lambda name: this_run.job(name).is_parallel)

ENVIRONMENT = "../envs/environment.yaml"
RESULTS = [plan.results, *(each.results for each in plan.gathered)]
PICTURES = plan.report.pictures_of(*(each.name for each in plan.experiments))

if paths.DATA_VARIABLE in os.environ:

    envvars:
        paths.DATA_VARIABLE,


snakemake_state.limit("turn", 1)


resource_scopes:
    turn="local",


wildcard_constraints:
    job=r"[\w-]+",
    figure="|".join(plan.report.figures),
    suffix="|".join(paths.FIGURE_SUFFIXES),
