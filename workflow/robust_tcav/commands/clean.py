"""Freeing what no study uses. Only what a run made, and could make again, is ever removed."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from robust_tcav.files import read_json, write_json
from robust_tcav.messages import StudyError, progress
from robust_tcav.models.extraction import Extraction
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.lock import lock_folders
from robust_tcav.pipeline.model import ModelPlan
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import registered_studies
from robust_tcav.store import Shelf

# The user's own files may lie under data/ too.
OUR_NAME = re.compile(r"([\w-]+-)?([0-9a-f]{16}|[0-9a-f]{24})(\.locations)?(\.json|\.h5|\.log)?|\.partial-\w+")
PLANNED_LATE = ("fit_cavs", "compare_concepts", "score_class", "run_experiment", "run_inspection")


@dataclass
class Use:
    files: set[Path] = field(default_factory=set)  # and folders, which are kept whole
    photos: dict[Path, set[str]] = field(default_factory=lambda: defaultdict(set))  # by shelf
    unknown_stages: set[str] = field(default_factory=set)  # all their files are kept

    def add_job(self, job: Job) -> None:
        if Path(job.task) not in self.files:
            self.files |= {Path(job.task), paths.locations(Path(job.task)), Path(paths.log(job.stage, job.name))}
            for file in [*([job.output] if job.stage in paths.OUTPUTS else []), *job.inputs]:
                self.add_output(Path(file))

    def add_output(self, file: Path) -> None:
        self.files.add(file)
        for stage in paths.OUTPUTS:
            if Path((job := Job(stage, file.stem)).output) == file:
                self.files.add(Path(paths.log(stage, job.name)))
                if Path(job.task).exists():
                    self.add_job(job)


def clean(further: Sequence[Path], dry_run: bool) -> tuple[list[Path], dict[str, int]]:
    """The studies in use, and the bytes freed in each folder of data/."""
    if not (paths.data() / "tasks").is_dir():
        raise StudyError("No study has run in this folder. Clean where it ran, with the same --data-dir if it had one.")
    with lock_folders(progress.info):
        return _clean(further, dry_run)


def _clean(further: Sequence[Path], dry_run: bool) -> tuple[list[Path], dict[str, int]]:
    studies, use = [*registered_studies(), *((file.absolute(), {}) for file in further)], Use()
    for file, overrides in studies:
        try:
            _add_study(Plan(file, overrides), use)
        except (StudyError, OSError) as error:
            raise StudyError(
                f"{error}\nNothing was removed: what {file} uses is unknown until that is mended."
            ) from None
    freed: dict[str, int] = defaultdict(int)
    for path in _unused(use):
        freed[path.relative_to(paths.data()).parts[0]] += _size(path)
        if not dry_run:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for folder, photos in use.photos.items():
        if not use.files.intersection(folder.parents):
            freed["store"] += Shelf(folder).keep_only(photos, dry_run)
    if not dry_run:
        _renew_receipts(use)
    return list(dict.fromkeys(file for file, _ in studies)), {name: size for name, size in freed.items() if size}


def _add_study(plan: Plan, use: Use) -> None:
    for target in plan.targets():
        use.add_output(Path(target))
    for model in plan.models.values():
        _add_store(model, use)
    if not all(Path(model.extraction.output).exists() for model in plan.models.values()):
        use.unknown_stages.update(PLANNED_LATE)  # it was edited since it ran, and may want much of them again
        return
    for job in (plan.gathering_job, *map(plan.experiment_job, plan.experiments)):
        use.add_job(job)


def _add_store(plan: ModelPlan, use: Use) -> None:
    if plan.training and not Path(plan.training.output).exists():
        return
    model = plan.request.resolve()
    use.files.add(plan.request.card_file)
    if any(source.is_pending for source in plan.photos.sources.folders()):
        use.files.add(paths.stores() / model.card.key)
        return
    needs = plan.order.needs(plan.photos.sources.select(paths.digest_cache()), model)
    for photo in needs.labels_of:
        for shelf in needs.shelves(photo):
            use.photos[shelf.folder].add(photo)


def _unused(use: Use) -> Iterator[Path]:
    folders = [paths.model_cards()]
    for stage in paths.OUTPUTS.keys() - use.unknown_stages:
        folders += [Path(each(stage, "job")).parent for each in (paths.output, paths.task, paths.log)]
    for path in (path for folder in folders for path in sorted(folder.glob("*"))):
        if OUR_NAME.fullmatch(path.name) and path not in use.files:
            yield path
    needed = {parent for shelf in use.photos for parent in shelf.parents}
    waiting = [path for path in paths.stores().glob("*") if OUR_NAME.fullmatch(path.name)]
    for path in waiting:  # which grows on the way
        if path in use.files or path in use.photos:
            yield from path.rglob(".partial-*")
        elif path in needed:
            waiting += path.iterdir()
        else:
            yield path


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _renew_receipts(use: Use) -> None:
    """Point them at the packs that replaced theirs, so that the next run still has nothing to do."""
    for file in use.files:
        if file.parent == Path(paths.output("extract", "job")).parent:
            with suppress(FileNotFoundError):
                dates, receipt = file.stat(), Extraction.model_validate(read_json(file))
                if not receipt.is_intact():
                    shelves = {pack.parent for pack in receipt.packs}
                    receipt.packs = {pack: pack.stat().st_size for each in shelves for pack in each.glob("*.h5")}
                    write_json(file, receipt)
                    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
