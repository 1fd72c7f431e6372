"""The robust-tcav command. Each subcommand imports what it needs when it runs, so that help appears at once."""

import atexit
import gc
import itertools
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import filesize

from robust_tcav.core.logs import logged_to
from robust_tcav.core.messages import StudyError, counted, explained
from robust_tcav.pipeline import paths

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
StudyFile = Annotated[Path, typer.Argument(help="The study's YAML file.")]
Size = Annotated[tuple[int, int] | None, typer.Option(help="Height and width, if the model has none: --size 224 224.")]
Framework = Annotated[str | None, typer.Option(help="torch, to load an hf:// source or a folder in PyTorch.")]
Trusted = Annotated[bool, typer.Option("--trusted", help="Let the model's file run the code in it.")]
DEFAULT_MODEL = "hf://timm/resnet18.a1_in1k"
Source = Annotated[
    str, typer.Option(help="file.py:function, a .keras or .h5 file, hf://owner/name, timm:NAME, or another source.")
]
Weights = Annotated[str | None, typer.Option(help="A file of weights or a checkpoint to load into it.")]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", help="A class folder (repeatable). Default: folders named after a model's class."),
]
Labels = Annotated[str | None, typer.Option(help="The class names in order, with commas, or a file.")]
Pixels = Annotated[tuple[float, float] | None, typer.Option(help="The model's input range: --pixels 0 1.")]
Preprocess = Annotated[str | None, typer.Option(help="Instead of --pixels: a name, such as resnet50.")]
Mean = Annotated[str | None, typer.Option(help="Instead of --pixels: Normalize's mean, with commas between.")]
Std = Annotated[str | None, typer.Option(help="Normalize's std, as in --std 0.229,0.224,0.225.")]


def _use_data_dir(folder: Path | None) -> None:
    if folder:
        os.environ[paths.DATA_VARIABLE] = str(folder)  # so that Snakemake and its jobs have it too


DataDir = Annotated[
    Path | None,
    typer.Option(
        help=f"Use this folder instead of data/, for example on scratch space. Default: ${paths.DATA_VARIABLE}.",
        callback=_use_data_dir,
    ),
]


@app.callback()
def main() -> None:
    """Does an image classifier rely on a concept, and how far can that answer be trusted?

    Start with scan. For a study of your own, use init, then check, then run. data/ and reports/ are made in the
    working directory.
    """
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # the answers are not ASCII


@app.command()
def scan(
    folder: Annotated[Path, typer.Argument(help="A folder with one subfolder of images for each class.")] = Path(),
    model: Source = DEFAULT_MODEL,
    weights: Weights = None,
    framework: Framework = None,
    size: Size = None,
    classes: Classes = None,
    labels: Labels = None,
    pixels: Pixels = None,
    preprocess: Preprocess = None,
    mean: Mean = None,
    std: Std = None,
    trusted: Trusted = False,
    words: Annotated[list[str] | None, typer.Option(help="A further word or phrase to test (repeatable).")] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="A file with a word or phrase on each line, in place of the built-in ones.")
    ] = None,
    describer: Annotated[
        str | None, typer.Option(help="Another SigLIP or CLIP model to find the words: hf://owner/name or a folder.")
    ] = None,
    study: Annotated[Path | None, typer.Option(help="The file to write. Default: scan-MODEL.yaml.")] = None,
    cores: Annotated[str | None, typer.Option(help="A number, or all, which is the default.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Say in words what each class relies on. It writes a study and runs it."""
    from robust_tcav.cli.scan import prepare_scan

    scan_keys = {key: value for key, value in {"words": words, "vocabulary": vocabulary}.items() if value}
    with _errors_as_messages(), logged_to(Path(paths.log("commands", "scan"))):
        keys = _model_keys(framework, weights, trusted, size, pixels, preprocess, mean, std, labels)
        study, lines = prepare_scan(folder, study, model, classes or [], keys, scan_keys, describer)
    typer.echo("\n".join(lines), err=True)
    run(study, cores=cores)
    typer.echo(f"To go on, edit {study} and run: {_run_command(study)}")


@app.command()
def init(
    folder: Annotated[
        Path, typer.Argument(help="A folder with one subfolder per class and concept, and one named random.")
    ] = Path(),
    model: Source = DEFAULT_MODEL,
    weights: Weights = None,
    framework: Framework = None,
    size: Size = None,
    classes: Classes = None,
    labels: Labels = None,
    pixels: Pixels = None,
    preprocess: Preprocess = None,
    mean: Mean = None,
    std: Std = None,
    trusted: Trusted = False,
    study: Annotated[Path, typer.Option(help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a commented study from a folder of folders."""
    from robust_tcav.cli.init import start_study

    with _errors_as_messages(), logged_to(Path(paths.log("commands", "init"))):
        keys = _model_keys(framework, weights, trusted, size, pixels, preprocess, mean, std, labels)
        lines = start_study(folder, study, model, classes or [], keys)
    typer.echo("\n".join([*lines, f"Next: robust-tcav check {shlex.quote(str(study))}"]))


@app.command()
def layers(
    source: Annotated[str, typer.Argument(help="A study, or a model's source as a study would give it.")],
    model: Annotated[str | None, typer.Option(help="Only this model of the study.")] = None,
    output: Annotated[str | None, typer.Option(help="The output to use, if the model has several.")] = None,
    head: Annotated[str | None, typer.Option(help="softmax, sigmoid or regression, where that is unclear.")] = None,
    size: Size = None,
    framework: Framework = None,
    trusted: Trusted = False,
) -> None:
    """List a model's layers and their shapes, and mark the suggested ones."""
    from robust_tcav.cli.layers import list_layers

    keys = {"output": output, "head": head, "size": size, "framework": framework, "trusted": trusted}
    with _errors_as_messages(), logged_to(Path(paths.log("commands", "layers"))):
        listing = list_layers(source, model, {key: value for key, value in keys.items() if value})
    typer.echo(listing)


@app.command()
def check(study: StudyFile, data_dir: DataDir = None) -> None:
    """Report every problem of a study, with its image counts and the disk space that it needs."""
    from robust_tcav.cli.check import check_study

    with _errors_as_messages(), logged_to(Path(paths.log("commands", "check"))):
        findings = check_study(study)
    typer.echo("\n".join([*findings.lines, *(f"Warning: {warning}" for warning in findings.warnings)]))
    if findings.problems:
        typer.echo("\n".join(["", f"{counted(len(findings.problems), 'problem')}:"]), err=True)
        typer.echo("\n".join(f"- {problem}" for problem in findings.problems), err=True)
        raise typer.Exit(1)
    typer.echo(f"No problems. Next: {_run_command(study)}")


@app.command()
def fetch(study: StudyFile, data_dir: DataDir = None) -> None:
    """Download a study's models and archives, so that a cluster's nodes need no connection."""
    from robust_tcav.cli.fetch import fetch

    with _errors_as_messages(), logged_to(Path(paths.log("commands", "fetch"))):
        models, archives = fetch(study)
    typer.echo(f"{counted(models, 'model')} and {counted(archives, 'archive')} at hand. Next: {_run_command(study)}")


@app.command(context_settings={"ignore_unknown_options": True})
def run(
    study: StudyFile,
    targets: Annotated[
        list[str] | None,
        typer.Argument(help="Files to make instead of the whole report, then any options for Snakemake."),
    ] = None,
    cores: Annotated[
        str | None, typer.Option(help="A number, or all, which is the default. On a cluster, the most for one job.")
    ] = None,
    profile: Annotated[
        list[str] | None,
        typer.Option(help="Run on a cluster: slurm, generic, or a profile's folder. Add gpu as a second."),
    ] = None,
    data_dir: DataDir = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME=PATH", help="Test this file in place of a model of the study.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The folder under reports/, instead of the study's name.")] = None,
    fail_on_rejected: Annotated[
        bool,
        typer.Option("--fail-on-rejected", help="Exit with 3 unless the release check passes."),
    ] = False,
    junit: Annotated[Path | None, typer.Option(help="The same, and write the check to this JUnit XML file.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Snakemake's own output.")] = False,
) -> None:
    """Run the stages of a study that are stale."""
    gc.disable()  # this process only imports and waits
    atexit.register(gc.freeze)
    from robust_tcav.cli.release import FAILED, PARTIAL_RUN, clear_junit, finish_check, prepare_check
    from robust_tcav.cli.stopping import stopping_on_signals
    from robust_tcav.cli.targets import check_targets
    from robust_tcav.core.files import read_json
    from robust_tcav.runner import launch
    from robust_tcav.study.overrides import as_overrides
    from robust_tcav.study.reading import read_study

    words = targets or []
    targets = [*itertools.takewhile(lambda word: not word.startswith("-"), words)]
    targets += [word for word in words[len(targets) :] if word.startswith("reports/")]
    renamed = dict(word.split("=", 1) for word in words if word.startswith("name="))  # after --config
    with _errors_as_messages():
        if junit and not launch.is_inquiry(words):
            clear_junit(junit)
        overrides = as_overrides(model or [], name)
        settings = read_study(study, overrides | renamed)
        check_targets(targets, settings, launch.names_snakefile(words))
        report = paths.ReportPaths(settings.name)
        if is_checked := bool(fail_on_rejected or junit):
            if launch.is_inquiry(words):
                raise StudyError(PARTIAL_RUN)
            words = [report.table("expectations"), *words] if targets else words
        command = launch.snakemake_command(study, cores, profile or [], launch.with_overrides(words, overrides))
        if is_checked:
            prepare_check(settings, fail_on_rejected)
        libraries = [] if profile or launch.is_inquiry(words) else launch.libraries_needed(settings)
        with stopping_on_signals():
            if not (verbose or launch.is_inquiry(words)):
                log = Path(paths.log("snakemake", report.name))
                launch.run_quietly(command, log, sys.stderr, libraries)
            elif (status := launch.run_openly(command, libraries)) or launch.is_inquiry(words):
                raise typer.Exit(status)
        release = finish_check(settings, junit) if is_checked else None
        if targets:
            typer.echo("\n".join([f"Up to date: {', '.join(targets)}", *(release.lines if release else ())]))
        else:
            typer.echo(f"{read_json(Path(report.answers_json))['text']}Report: {Path(report.page).resolve()}")
        if release and release.result:
            typer.echo(release.text, err=not release.passed)
            raise typer.Exit(0 if release.passed else FAILED)


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(help="A report's folder, such as reports/zebra.")],
    new: Annotated[Path, typer.Argument(help="The newer report's folder.")],
    table: Annotated[Path | None, typer.Option(help="Also write every answer's change to this CSV file.")] = None,
) -> None:
    """Show which answers changed by more than their uncertainty."""
    from robust_tcav.audit.compare import compare_reports
    from robust_tcav.core.tables import write_table

    with _errors_as_messages():
        if table and table.suffix.lower() != ".csv":
            raise StudyError(f"--table takes a file that ends in .csv, not {table}.")
        changes, text = compare_reports(old, new)
        if table:
            write_table(changes, table)
    typer.echo(text)


@app.command()
def figures(study: StudyFile) -> None:
    """List a study's figures, each of which is a target for run."""
    from robust_tcav.cli.targets import list_figures
    from robust_tcav.study.reading import read_study

    with _errors_as_messages():
        typer.echo(list_figures(read_study(study)))


@app.command()
def clean(
    keep: Annotated[list[Path] | None, typer.Argument(help="Also keep the data of these studies.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only say what it would free.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete the files in data/ that no study uses. Reports and your own files are kept."""
    from robust_tcav.cli.clean import clean

    with _errors_as_messages(), logged_to(Path(paths.log("commands", "clean"))):
        studies, freed = clean(keep or [], dry_run)
    typer.echo(f"In use: {', '.join(map(str, studies)) or 'no study'}")
    for name, size in freed.items():
        typer.echo(f"  {paths.data() / name}: {filesize.decimal(size)}")
    typer.echo(f"{'Would free' if dry_run else 'Freed'} {filesize.decimal(sum(freed.values()))}.")


@app.command("check-gpu")
def check_gpu(
    device: Annotated[str, typer.Option(help="cuda, cuda:N, or cpu to check the CPU against itself.")] = "cuda",
    images: Annotated[int, typer.Option(min=1, max=10_000, help="How many images the extraction is timed on.")] = 1000,
) -> None:
    """Run every step on the CPU and on a GPU, in PyTorch, and compare the numbers. Exit with 3 if they differ."""
    from robust_tcav.cli.release import FAILED
    from robust_tcav.core.extras import required

    with _errors_as_messages():
        required("torch")
        from robust_tcav.cli.gpu_check import check

        if not check.check_gpu(device, images, typer.echo):
            raise typer.Exit(FAILED)


@app.command()
def schema() -> None:
    """Print the study file's JSON schema, for editors."""
    from robust_tcav.study.editor_schema import study_schema

    typer.echo(study_schema(), nl=False)


def _model_keys(
    framework: Framework,
    weights: Weights,
    trusted: Trusted,
    size: Size,
    pixels: Pixels,
    preprocess: Preprocess,
    mean: Mean,
    std: Std,
    labels: Labels,
) -> dict[str, Any]:
    """The options as a study gives them."""
    if preprocess and (mean or std):
        raise StudyError("Give --preprocess, or --mean and --std, not both.")
    return {
        "framework": framework,
        "weights": weights,
        "trusted": trusted,
        "size": size and list(size),
        "pixels": pixels and [int(end) if end.is_integer() else end for end in pixels],
        "preprocess": preprocess or {key: text.split(",") for key, text in (("mean", mean), ("std", std)) if text},
        "labels": labels and ([name.strip() for name in labels.split(",")] if "," in labels else labels),
    }


def _run_command(study: Path) -> str:
    data_dir = ["--data-dir", str(paths.data())] if os.environ.get(paths.DATA_VARIABLE) else []
    return shlex.join(["robust-tcav", "run", str(study), *data_dir])


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (StudyError, OSError) as error:
        typer.echo(f"Error: {explained(error)}", err=True)
        raise typer.Exit(1) from None
