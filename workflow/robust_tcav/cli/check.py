"""Finding every problem of a study before it runs, and what the run will need."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich import filesize

from robust_tcav.backends.request import ModelRequest, ResolvedModel
from robust_tcav.core.digests import save_digests
from robust_tcav.core.messages import StudyError, counted, listed, progress
from robust_tcav.images.archives import fetch_archive, unpack_shards
from robust_tcav.images.array_files import is_array_file
from robust_tcav.images.consistency import require_consistent, sets_of
from robust_tcav.images.decoding import require_pictures
from robust_tcav.images.folders import UNREAD
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import InputImage
from robust_tcav.images.selection import Selection
from robust_tcav.images.sources import Sources
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.search import left_out_notes
from robust_tcav.store.required_rows import bytes_by_layer
from robust_tcav.store.space import MORE_SPACE, free_bytes
from robust_tcav.study.lenient import read_leniently


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    photos: dict[str, InputImage] = field(default_factory=dict)
    framings: dict[str, set[Framing]] = field(default_factory=lambda: defaultdict(set))  # by image
    missing: dict[tuple[Path, str], int] = field(default_factory=dict)  # bytes, by row store and image
    is_exact: bool = True

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except (StudyError, OSError) as error:
            self.problems += str(error).splitlines()


def check_study(path: Path) -> Findings:
    study, problems = read_leniently(path)
    findings = Findings(problems=[f"{path}: {problem}" for problem in dict.fromkeys(problems)])
    if study is None:
        findings.warnings.append("The images and models can be checked once the study can be read.")
        return findings
    for name in study.models:
        with findings.collecting():
            _check_model(ModelPlan(study, name, renews=True), findings)
    save_digests(paths.digest_cache())
    findings.problems += _damaged(findings.photos, findings.framings)
    needed = sum(findings.missing.values())
    free = free_bytes(paths.stores())
    bound = "about" if findings.is_exact else "at least"
    space = f"{filesize.decimal(needed)} to {paths.stores()}; {filesize.decimal(free)} are free"
    findings.lines.append(f"The run will add {bound} {space}.")
    if needed > free:
        findings.problems.append(f"Too little disk space. {MORE_SPACE}")
    findings.warnings = list(dict.fromkeys(findings.warnings))
    findings.problems = list(dict.fromkeys(findings.problems))
    return findings


def _unpack_local_files(plan: ModelPlan) -> None:
    """Only then can their images be checked. The run finds them unpacked."""
    for job in plan.providers:
        if Path(job.output).exists():
            continue
        if job.stage == "unpack_shards":
            unpack_shards(job.arguments["digests"], Path(job.output))
        elif job.stage == "fetch_archive" and "://" not in job.arguments["address"]:
            fetch_archive(**job.arguments, destination=Path(job.output))


def _check_model(plan: ModelPlan, findings: Findings) -> None:
    findings.lines.append(f"{plan.name}:")
    model = None
    _unpack_local_files(plan)
    selection = _check_photos(plan.sources, findings)
    with findings.collecting():
        plan.require_scaling()
    with findings.collecting():
        if describer := plan.words.describer:
            findings.lines.append(f"  describer: {describer.source}")
            findings.is_exact &= not any(source.words for source in plan.sources.words.values())
    with findings.collecting():
        for source in (source for source in plan.streamed.values() if not source.is_pending):
            count = len((photos := source.read(paths.digest_cache())).files)
            findings.warnings += (f"{source.place}: {text}" for text in left_out_notes(photos, True))
            findings.lines.append(f"  {source.place}: {counted(count, 'image')}, which are not stored")
    if not plan.training or Path(plan.training.output).exists():
        with findings.collecting():
            model = _resolve(plan.request, findings)
    if model is None:
        findings.is_exact = False
        return
    sizes = bytes_by_layer(model)
    findings.lines.append(f"  layers: {', '.join(f'{name} ({size // 4:,} values)' for name, size in sizes.items())}")
    findings.lines.append(f"  input: {' × '.join(map(str, model.info.input_shape))}; {model.info.preprocessing}")
    names = model.class_names
    labels = [f"{key} is {index}{f' ({names[index]})' if names else ''}" for key, index in model.labels.items()]
    findings.lines.append(f"  labels: {', '.join(labels)}")
    findings.warnings += [f"{plan.name} {doubt}" for doubt in model.info.doubts]
    if selection is None:
        findings.is_exact = False
        findings.missing |= plan.planned_extraction.least_missing_bytes(model)
        return
    images = selection.images()
    files = {photo: image.file for photo, image in images.items() if image.file}
    for photo in (photo for photo, path in files.items() if is_array_file(path)):
        findings.framings[photo].add(model.info.framing)
    if image := next((path for path in files.values() if not is_array_file(path)), None):
        with findings.collecting():
            plan.require_scaling()
            require_pictures(model.info.framing, image)
    with findings.collecting():
        require_consistent(sets_of(selection, images), model.info.framing)
    rows = plan.settings.required_rows(selection, model)
    findings.missing |= rows.missing_bytes(model)
    stored = len(rows.labels_of) - len(rows.missing())
    findings.lines.append(f"  {counted(len(rows.labels_of), 'image')} in all, of which the store has {stored:,}")


def _resolve(request: ModelRequest, findings: Findings) -> ResolvedModel:
    """One at a time, where `request.resolve` would stop at the first."""
    info = request.info()
    for layer in request.layers or ():
        with findings.collecting():
            info.choose_layers([layer], f"models.{request.name}.layers")
    for name in request.labels:
        with findings.collecting():
            request.label_of(name, info)
    return request.resolve()


def _check_photos(sources: Sources, findings: Findings) -> Selection | None:
    pools = [source.folders[0] for source in sources.negatives if source.sizes]
    for source in {id(source): source for source in sources.folders()}.values():  # a class's may serve regions too
        with findings.collecting():
            if source.is_pending:
                findings.lines.append(f"  {source.place}: drawn or unpacked during the run")
                continue
            photos = source.read(paths.digest_cache())
            groups = f" of {counted(photos.group_count, 'group')}" if photos.groups else ""
            where = source.listing.sheet.name if source.listing else photos.folder.name
            findings.lines.append(f"  {source.place}: {counted(len(photos.files), 'image')}{groups} in {where}")
            if photos.missing:
                findings.warnings.append(f"{source.place}: left out {listed(photos.missing)}, which the folder lacks.")
            if photos.unread:
                findings.warnings.append(f"{source.place}: left out {listed(photos.unread)}. {UNREAD}")
            if not any(source is pool for pool in pools):  # most of a pool may never be used
                findings.photos |= photos.images()
    if all(source.photos for source in sources.folders()):
        with findings.collecting():
            selection = sources.select(paths.digest_cache())
            findings.photos |= selection.images()
            return selection
    for negatives in sources.readable_negatives():
        with findings.collecting():
            for photos in max(negatives.choose((), paths.digest_cache()).items())[1]:
                findings.photos |= photos.images()
    return None


def _damaged(photos: dict[str, InputImage], framings: dict[str, set[Framing]]) -> list[str]:
    def problem(photo: str) -> str | None:
        try:
            if photo not in framings:  # those are of arrays and scans
                photos[photo].picture()
            for framing in framings.get(photo, ()):
                photos[photo].decoded(framing)
        except (StudyError, OSError) as error:
            return str(error)
        return None

    progress.info("opening %s", counted(len(photos), "image"))
    with ThreadPoolExecutor(4) as decoders:
        return sorted(filter(None, decoders.map(problem, photos)))
