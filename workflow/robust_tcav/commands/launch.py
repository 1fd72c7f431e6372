"""Running the workflow, with the product's own lines on the screen and Snakemake's in a log."""

import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from robust_tcav.commands.failures import why_stopped
from robust_tcav.messages import PREFIX, StudyError
from robust_tcav.pipeline.identity import request_for
from robust_tcav.study.schema import Study
from robust_tcav.warm.client import warm_environment

PACKAGE = Path(__file__).parents[1]
PROFILES = ("slurm", "generic")
STAGES = {
    "draw_pictures": "drawing pictures",
    "draw_clinic": "drawing pictures",
    "fit_cavs": "fitting CAVs",
    "score_class": "scoring",
    "run_experiment": "running experiments",
    "run_inspection": "inspecting concepts",
    "draw_figure": "drawing figures",
    "write_report": "writing the report",
}
# With these, Snakemake's own output is the point, or the run ends somewhere else than at the report.
INQUIRY = re.compile(
    r"-[a-zA-Z]*[nlSDdpUO][a-zA-Z]*|--(dry-?run|\w*dag|\w+graph|list.*|.*summary|lint|unlock|report|touch|version|"
    r"directory|until|omit-from|printshellcmds|debug.*|delete-.*|cleanup-.*|conda-create-envs-only)(=.*)?"
)


def snakemake_command(study: Path, cores: str | None, profiles: Sequence[str], words: Sequence[str]) -> list[str]:
    """Without `cores`, a profile's own setting holds, or else all of them."""
    if cores not in (None, "all") and not (cores and cores.isdecimal() and int(cores) > 0):
        raise StudyError(f"--cores takes a number from 1 up, or all, not '{cores}'.")
    workflow = PACKAGE / "workflow_files" if (PACKAGE / "workflow_files").exists() else PACKAGE.parents[1]
    command = [sys.executable, "-P", "-m", "snakemake", *words, "--snakefile", str(workflow / "Snakefile")]
    for name in profiles:
        is_ours = name.removeprefix("profiles/") in PROFILES and not any(Path(name).glob("config*.yaml"))
        command += ["--profile", str(workflow / "profiles" / Path(name).name) if is_ours else name]
    command += ["--cores", cores or "all"] if cores or not profiles else []
    return [*command, "--configfile", str(study.absolute())]


def with_overrides(words: Sequence[str], overrides: Mapping[str, str]) -> list[str]:
    """Snakemake heeds only the last --config, so ours join the user's own."""
    entries = [f"{key}={value}" for key, value in overrides.items()]
    if not (places := [place + 1 for place, word in enumerate(words) if word in ("--config", "-C")]):
        return [*words, "--config", *entries] if entries else list(words)
    return [*words[: places[-1]], *entries, *words[places[-1] :]]


def has_new_model(study: Study) -> bool:
    """Then the run is sure to need TensorFlow."""
    return any(not spec.train and not request_for(name, spec).has_card for name, spec in study.models.items())


def is_inquiry(words: Sequence[str]) -> bool:
    return any(INQUIRY.fullmatch(word) for word in words)


def run_openly(command: list[str], needs_network: bool) -> int:
    with warm_environment(needs_network) as environment:
        return subprocess.run(command, env=environment).returncode


def run_quietly(
    command: list[str], log: Path, show: Callable[[str], object], needs_network: bool = False, folder: Path = Path()
) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    log.unlink(missing_ok=True)  # an earlier run may still be writing to it
    shown: set[str] = set()
    lines: list[str] = []
    errors: list[str] = []
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        log.open("wb", buffering=0) as file,
        warm_environment(needs_network) as environment,
        subprocess.Popen(command, cwd=folder, env=environment, text=True, errors="replace", **output) as job,  # type: ignore[call-overload]
    ):
        is_error = False
        for line in job.stdout:
            lines.append(line)
            with suppress(OSError):  # on a full disk, the run is still seen to its end
                file.write(line.encode())
            text = _for_the_user(line)
            # An error's further lines follow it at once.
            is_error = line.startswith(PREFIX) and (is_error or line.startswith(f"{PREFIX}Error: "))
            if text and text not in shown:
                shown.add(text)
                (errors.append if is_error else show)(text.removeprefix("Error: "))
    if job.returncode:
        raise StudyError("\n".join(errors) or why_stopped("".join(lines), log, folder))


def _for_the_user(line: str) -> str | None:
    if line.startswith(PREFIX):
        return line.removeprefix(PREFIX).rstrip("\n")
    if re.match(r"(rule|checkpoint) extract", line):  # on a node, which says nothing itself
        return "extracting activations and gradients"
    started = re.match(r" *(?:local)?rule (\w+):", line)
    return STAGES.get(started[1]) if started else None
