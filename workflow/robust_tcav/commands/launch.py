"""Running the workflow, with the product's own lines on the screen and Snakemake's in a log."""

import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from robust_tcav.messages import PREFIX, StudyError
from robust_tcav.warm.client import warm_environment

PACKAGE = Path(__file__).parents[1]
STAGES = {
    "draw_pictures": "drawing pictures",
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


def snakemake_command(study: Path, cores: str, words: Sequence[str]) -> list[str]:
    if cores != "all" and not (cores.isdecimal() and int(cores) > 0):
        raise StudyError(f"--cores takes a number from 1 up, or all, not '{cores}'.")
    installed = PACKAGE / "workflow_files" / "Snakefile"
    snakefile = installed if installed.exists() else PACKAGE.parents[1] / "Snakefile"
    command = [sys.executable, "-P", "-m", "snakemake", *words, "--snakefile", str(snakefile)]
    return [*command, "--cores", cores, "--configfile", str(study.absolute())]


def is_inquiry(words: Sequence[str]) -> bool:
    return any(INQUIRY.fullmatch(word) for word in words)


def run_openly(command: list[str]) -> int:
    with warm_environment() as environment:
        return subprocess.run(command, env=environment).returncode


def run_quietly(command: list[str], log: Path, show: Callable[[str], object], folder: Path = Path()) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    shown: set[str] = set()
    errors: list[str] = []
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        log.open("w", encoding="utf-8", buffering=1) as file,
        warm_environment() as environment,
        subprocess.Popen(command, cwd=folder, env=environment, text=True, errors="replace", **output) as job,  # type: ignore[call-overload]
    ):
        is_error = False
        for line in job.stdout:
            file.write(line)
            text = _for_the_user(line)
            # An error's further lines follow it at once.
            is_error = line.startswith(PREFIX) and (is_error or line.startswith(f"{PREFIX}Error: "))
            if text and text not in shown:
                shown.add(text)
                (errors.append if is_error else show)(text.removeprefix("Error: "))
    if job.returncode and errors:
        raise StudyError("\n".join(errors))
    if job.returncode:
        raise StudyError(_why_stopped(log))


def _for_the_user(line: str) -> str | None:
    if line.startswith(PREFIX):
        return line.removeprefix(PREFIX).rstrip("\n")
    started = re.match(r"(?:local)?rule (\w+):", line)
    return STAGES.get(started[1]) if started else None


def _why_stopped(log: Path) -> str:
    text = log.read_text(encoding="utf-8")
    if refused := re.search(r"^\S+: error: (.*)", text, re.MULTILINE):
        return f"Snakemake refused the options: {refused[1]}"
    if "Directory cannot be locked" in text:
        return "Another run is using this folder. If none is, run the same command once with --unlock."
    ending = "\n".join(text.splitlines()[-8:])
    return f"Snakemake stopped. The end of {log}:\n{ending}"
