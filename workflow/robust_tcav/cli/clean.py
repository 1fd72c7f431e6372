"""Freeing what no study uses. Only what a run made, and could make again, is ever removed."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from robust_tcav.core.files import read_json, write_json
from robust_tcav.core.messages import StudyError, progress
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, with_all_needed
from robust_tcav.pipeline.lock import lock_folders
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import registered_studies
from robust_tcav.stages import LOCATIONS
from robust_tcav.store.packs import Shelf
from robust_tcav.store.required_rows import Receipt

# The user's own files may lie under data/ too.
OUR_NAME = re.compile(r"([\w-]+-)?([0-9a-f]{16}|[0-9a-f]{24})(\.locations)?(\.json|\.h5|\.log)?|\.partial-\w+")
EARLIER_FOLDERS = ("clinics", "tasks/draw_clinic", "logs/draw_clinic")  # that only earlier releases fill


@dataclass
class Use:
    files: set[Path] = field(default_factory=set)  # and folders, which are kept whole
    photos: dict[Path, set[str]] = field(default_factory=lambda: defaultdict(set))  # by shelf
    unknown_stages: set[str] = field(default_factory=set)  # all their files are kept

    def add_jobs(self, jobs: Iterable[Job]) -> None:
        for job in with_all_needed(jobs):
            self.files |= {job.task, job.task.with_suffix(LOCATIONS), Path(paths.log(job.stage, job.name))}
            self.files.update(map(Path, (job.output, *job.parts)))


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
            raise StudyError(f"{error}\nNothing was removed. Correct {file}, and clean again.") from None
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
    use.add_jobs(plan.early_jobs())
    for model in plan.models.values():
        _add_store(model, use)
    if all(model.is_extracted for model in plan.models.values()):
        use.add_jobs(plan.late_jobs())
    else:  # it was edited since it ran, and may want much of them again
        use.add_jobs(plan.stand_ins())
        use.unknown_stages.update(paths.PLANNED_LATE)


def _add_store(plan: ModelPlan, use: Use) -> None:
    if plan.training and not Path(plan.training.output).exists():
        return
    model = plan.request.resolve()
    use.files.add(plan.request.info_file)
    if any(source.is_pending for source in plan.sources.folders()):
        use.files.add(paths.stores() / model.info.key)
        return
    rows = plan.settings.required_rows(plan.sources.select(paths.digest_cache()), model)
    for photo in rows.labels_of:
        for shelf in rows.shelves(photo):
            use.photos[shelf.folder].add(photo)


def _unused(use: Use) -> Iterator[Path]:
    folders = [paths.model_infos(), *(paths.data() / name for name in EARLIER_FOLDERS)]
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
                dates, receipt = file.stat(), Receipt.model_validate(read_json(file))
                if not receipt.is_intact():
                    shelves = {pack.parent for pack in receipt.packs}
                    receipt.packs = {pack: pack.stat().st_size for each in shelves for pack in each.glob("*.h5")}
                    write_json(file, receipt)
                    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
