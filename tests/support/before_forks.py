"""What every run would do first, done once in the process that the tests' runs are forked from."""

import gc

import snakemake.cli
import snakemake.scheduling.job_scheduler

import robust_tcav.backends.keras.network
import robust_tcav.cli
import robust_tcav.runner.launch
import robust_tcav.runner.resources
import robust_tcav.runner.run  # noqa: F401
from robust_tcav.core.settings import Section
from robust_tcav.pipeline.code import files_of
from robust_tcav.pipeline.paths import PACKAGE

snakemake.cli.get_argument_parser()  # which imports the plugins
sections = [Section]
for section in sections:  # which grows on the way
    section.model_rebuild()
    sections += section.__subclasses__()
files_of(*(f"pipeline.stages.{file.stem}" for file in (PACKAGE / "pipeline/stages").glob("*.py")))
gc.freeze()
gc.set_threshold(10**5)
