"""How Snakemake was started. It has no public interface for this, so no other module reads its `workflow` object."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

DEFAULT_RATE_LIMIT = (100, 1)  # jobs, and seconds


class SnakemakeState:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.study_files = [*map(Path, workflow.overwrite_configfiles or [Path(workflow.basedir, "config.yaml")])]
        self.overrides: Mapping[str, Any] = workflow.config_settings.config
        self.is_main_process: bool = workflow.is_main_process  # a cluster's node reads the Snakefile again
        self.cores: int = workflow.resource_settings.cores or 1
        self.gpus: int | None = dict(workflow.global_resources.unwrapped_items()).get("gpu")  # --resources gpu=N
        self.uses_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)

    def limit(self, resource: str, amount: int) -> None:
        self._workflow.register_resource(resource, amount)

    # Snakemake chooses its executor after it has read the rules, so ask these only from a rule's functions.

    @property
    def runs_jobs(self) -> bool:
        """Not so in a dry run, or for --rulegraph, --summary and the like."""
        return self._workflow.executor_plugin is not None and not self._workflow.dryrun

    @property
    def asks_slurm(self) -> bool:
        """Whether Slurm's plugin would ask sacct about its jobs. A user may have chosen squeue."""
        return getattr(self._workflow.executor_settings, "status_command", None) == "sacct"

    def ask_slurm_with(self, command: str) -> None:
        self._workflow.executor_settings.status_command = command

    def lift_job_rate_limit(self) -> None:
        """While it has one, its scheduler looks at every waiting job once a second for each job that has finished.

        A limit that is not the default stays.
        """
        settings = self._workflow.scheduling_settings
        if (limit := settings.max_jobs_per_timespan) and (limit.max_jobs, limit.timespan) == DEFAULT_RATE_LIMIT:
            settings.max_jobs_per_timespan = None

    @property
    def on_cluster(self) -> bool:
        return bool(self._workflow.non_local_exec or not self.is_main_process)
