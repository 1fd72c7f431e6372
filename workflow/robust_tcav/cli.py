"""The robust-tcav command: the same workflow as `snakemake`, from any folder."""

import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from robust_tcav.figures.catalogue import FIGURES
from robust_tcav.messages import PREFIX, StudyError, suggest
from robust_tcav.pipeline import paths

if TYPE_CHECKING:
    from robust_tcav.study.experiments import Experiments

PACKAGE = Path(__file__).parent

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Does an image classifier rely on a concept, and how far can that answer be trusted?"""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # the answers are not ASCII


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    study: Annotated[Path, typer.Argument(help="The study's YAML file.")],
    targets: Annotated[
        list[str] | None,
        typer.Argument(help="Files to make instead of the whole report, then any options for Snakemake."),
    ] = None,
    cores: Annotated[str, typer.Option(help="How many cores to use: a number, or all.")] = "all",
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's own output.")] = False,
) -> None:
    """Run the stages of a study that are stale. data/ and reports/ are made in the working directory."""
    from robust_tcav.study.reading import read_study  # so that help appears at once

    try:
        settings = read_study(study)
    except (StudyError, OSError) as error:
        _fail(str(error))
    report = paths.ReportPaths(settings.name)
    if cores != "all" and not (cores.isdecimal() and int(cores) > 0):
        _fail(f"--cores takes a number from 1 up, or all, not '{cores}'.")
    targets = targets or []
    has_options = any(word.startswith("-") for word in targets)
    if not has_options:
        _check_targets(targets, report, settings.experiments)
    command = [sys.executable, "-P", "-m", "snakemake", *targets, "--snakefile", str(_snakefile())]
    command += ["--cores", cores, "--configfile", str(study.absolute())]
    # Ctrl-C reaches Snakemake too, which must be left to stop its jobs and release its lock.
    signal.signal(signal.SIGINT, lambda *_: typer.echo("Stopping. The same command resumes the run.", err=True))
    if verbose or has_options:
        raise typer.Exit(subprocess.run(command).returncode)
    _run_quietly(command, Path(paths.log("snakemake", report.name)))
    if targets:
        typer.echo(f"Up to date: {', '.join(targets)}")
    else:
        typer.echo(f"\n{Path(report.answers).read_text(encoding='utf-8')}\nReport: {Path(report.page).resolve()}")


def _check_targets(targets: list[str], report: paths.ReportPaths, experiments: "Experiments") -> None:
    """Catch a slip in the name of a report's file. Other targets, such as rules, are Snakemake's to judge."""
    tables = {*paths.CORE_TABLES, *(table for figure in FIGURES.values() for table in figure.tables)}
    owners = {table: name for name, kind in experiments.kinds().items() for table in kind.tables}
    needs: dict[str, list[str]] = {report.page: [], report.answers: []}
    needs |= {report.table(table): [table] for table in sorted(tables | owners.keys())}
    for name, figure in FIGURES.items():
        needs |= {report.figure(name, suffix): list(figure.tables) for suffix in paths.FIGURE_SUFFIXES}
    for target in targets:
        if Path(target).suffix in {Path(file).suffix for file in needs} and str(Path(target)) not in needs:
            _fail(f"unknown target '{target}'. {suggest(target, needs)}")
        for owner in filter(None, map(owners.get, needs.get(str(Path(target)), []))):
            if owner not in experiments.chosen():
                _fail(
                    f"{target} comes from an experiment that is off. Add experiments: {{{owner}: {{}}}} to the study."
                )


def _snakefile() -> Path:
    installed = PACKAGE / "workflow_files" / "Snakefile"
    return installed if installed.exists() else PACKAGE.parents[1] / "Snakefile"


def _run_quietly(command: list[str], log: Path) -> None:
    """Show the product's own lines, each once, and keep Snakemake's in the log."""
    log.parent.mkdir(parents=True, exist_ok=True)
    shown: set[str] = set()
    with (
        log.open("w", encoding="utf-8", buffering=1) as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace") as job,
    ):
        for line in job.stdout or ():
            file.write(line)
            if line.startswith(PREFIX) and line not in shown:
                shown.add(line)
                typer.echo(line.removeprefix(PREFIX), nl=False, err=True)
    if job.returncode and any(line.startswith(f"{PREFIX}Error: ") for line in shown):
        raise typer.Exit(1)
    if job.returncode:
        ending = "\n".join(log.read_text(encoding="utf-8").splitlines()[-8:])
        _fail(f"Snakemake stopped. The end of {log}:\n{ending}")


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)
