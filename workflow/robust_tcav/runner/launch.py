"""Running the workflow, with the product's own lines on the screen and Snakemake's in a log."""

import json
import re
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TextIO

from robust_tcav.backends import BACKENDS, expected_backend
from robust_tcav.backends.protocol import Backend
from robust_tcav.core.digests import save_digests
from robust_tcav.core.messages import EVENT, PREFIX, StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.graph import stage_of
from robust_tcav.runner.failures import Event, why_stopped
from robust_tcav.runner.fork_server.starting import TRAINING, fork_server_environment
from robust_tcav.runner.screen import Screen
from robust_tcav.study.schema import Study

PROFILES = ("slurm", "generic", "gpu")
# With these, Snakemake's own output is the point, or the run ends somewhere else than at the report.
INQUIRY = re.compile(
    r"-[a-zA-Z]*[nlSDdpUO][a-zA-Z]*|--(dry-?run|\w*dag|\w+graph|list.*|.*summary|lint|unlock|report|touch|version|"
    r"directory|until|omit-from|printshellcmds|debug.*|delete-.*|cleanup-.*|conda-create-envs-only)(=.*)?"
)


def snakemake_command(
    study: Path, cores: str | None, profiles: Sequence[str], words: Sequence[str], folder: Path = Path()
) -> list[str]:
    """Without `cores`, a profile's own setting holds, or else all of them."""
    if sys.platform == "win32":
        raise StudyError("A study cannot run on Windows itself. Run it in WSL, the Windows Subsystem for Linux.")
    if cores not in (None, "all") and not (cores and cores.isdecimal() and int(cores) > 0):
        raise StudyError(f"--cores takes a number from 1 up, or all, not '{cores}'.")
    command = [sys.executable, "-P", "-m", "robust_tcav.runner.snakemake_main", *words]
    command += [] if names_snakefile(words) else ["--snakefile", paths.SNAKEFILE]
    if not any(word.startswith("--workflow-profile") for word in words):
        # Left to itself, Snakemake would take any folder named default here in the place of ours.
        command += ["--workflow-profile", str(ours := paths.WORKFLOW / "profiles" / "default")]
        for profile in (folder / "profiles" / "default", folder / "default"):
            if any(path for name in ("config", "profile") for path in profile.glob(f"{name}*.yaml")):
                command += [] if profile.samefile(ours) else ["--profile", str(profile)]
    for name in profiles:
        is_ours = name.removeprefix("profiles/") in PROFILES and not any(Path(name).glob("config*.yaml"))
        command += ["--profile", str(paths.WORKFLOW / "profiles" / Path(name).name) if is_ours else name]
    command += ["--cores", cores or "all"] if cores or not profiles else []
    return [*command, "--configfile", str(study.absolute())]


def with_overrides(words: Sequence[str], overrides: Mapping[str, str]) -> list[str]:
    """Snakemake heeds only the last --config, so ours join the user's own."""
    entries = [f"{key}={value}" for key, value in overrides.items()]
    if not (places := [place + 1 for place, word in enumerate(words) if word in ("--config", "-C")]):
        return [*words, "--config", *entries] if entries else list(words)
    return [*words[: places[-1]], *entries, *words[places[-1] :]]


def libraries_needed(study: Study) -> list[str]:
    """Those of the models that the run is sure to load."""
    new = [plan for name in study.models if _is_loaded(plan := ModelPlan(study, name))]
    save_digests(paths.digest_cache())
    backends = filter(None, map(_backend_of, new))
    libraries = [library for backend in backends for library in backend.LIBRARIES]
    if new:
        libraries.append("robust_tcav.pipeline.stages.extract")
    if any(plan.training and not Path(plan.training.output).exists() for plan in new):
        libraries.append(TRAINING)
    return libraries


def _is_loaded(plan: ModelPlan) -> bool:
    if plan.spec.is_known_only_by_loading or (plan.spec.repository and not plan.identity.last_fingerprint):
        return True
    return not plan.request.has_info


def _backend_of(plan: ModelPlan) -> Backend | None:
    last = plan.identity.last_fingerprint
    return BACKENDS[last.framework] if last and last.framework else expected_backend(plan.spec)


def names_snakefile(words: Sequence[str]) -> bool:
    return any(word.partition("=")[0] in ("--snakefile", "-s") for word in words)


def is_inquiry(words: Sequence[str]) -> bool:
    return any(INQUIRY.fullmatch(word) for word in words)


def run_openly(command: list[str], libraries: Sequence[str]) -> int:
    with fork_server_environment(libraries) as environment:
        return subprocess.run(command, env=environment).returncode


def run_quietly(
    command: list[str], log: Path, stream: TextIO, libraries: Sequence[str] = (), folder: Path = Path()
) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    log.unlink(missing_ok=True)  # an earlier run may still be writing to it
    shown: set[str] = set()
    errors: list[str] = []
    failures: list[Event] = []
    lines = deque[str](maxlen=100)
    command = [*command, "--logger", "robust-tcav"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        closing(Screen(stream)) as screen,  # which brings the cursor back
        log.open("wb", buffering=0) as file,
        fork_server_environment(libraries) as environment,
        subprocess.Popen(command, cwd=folder, env=environment, text=True, errors="replace", **output) as job,  # type: ignore[call-overload]
    ):
        is_error = False
        for line in job.stdout:
            line, _, event_text = line.partition(EVENT)
            text = line.removeprefix(PREFIX).rstrip("\n") if line.startswith(PREFIX) else None
            if event_text and (event := Event(**json.loads(event_text))).started:
                is_said = event.rule in ("extract", "extract_shard") and "--profile" not in command  # by the job itself
                stage = stage_of(event.rule or "")
                text = stage.activity if stage and not is_said else None
            elif event_text:
                failures.append(event)
            if line:
                lines.append(line)
                with suppress(OSError):  # on a full disk, the run is still seen to its end
                    file.write(line.encode())
            # An error's further lines follow it at once.
            is_error = line.startswith(PREFIX) and (is_error or line.startswith(f"{PREFIX}Error: "))
            if text and text not in shown:
                shown.add(text)
                (errors.append if is_error else screen.show)(text.removeprefix("Error: "))
    if job.returncode:
        raise StudyError("\n".join(errors) or why_stopped(failures, job.returncode, list(lines), log, folder))
