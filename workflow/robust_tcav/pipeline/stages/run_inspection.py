"""Run an inspection on one model."""

from pathlib import Path

from robust_tcav.experiments.model_data import ModelData
from robust_tcav.pipeline.stages.run_experiment import ExperimentJob
from robust_tcav.store.network_files import NetworkFiles


def run(output: Path, job: ExperimentJob, data: ModelData, network: NetworkFiles | None = None) -> None:
    data.network = network
    job.run(data, output, data.skipped)
