"""Freeing what no study uses. Only what a run made, and could make again, is ever removed."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from robust_tcav.core.checksums import checksum_file, write_with_checksum
from robust_tcav.core.files import read_json
from robust_tcav.core.messages import StudyError, progress
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.graph import STAGES
from robust_tcav.pipeline.jobs import Job, with_all_needed
from robust_tcav.pipeline.paths import LOCATIONS
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import Registered, registered_studies
from robust_tcav.pipeline.stages.select_photos import with_words
from robust_tcav.runner.lock import lock_folders
from robust_tcav.store.packs import RowStore
from robust_tcav.store.required_rows import Manifest

# The user's own files may lie under data/ too.
OUR_NAME = re.compile(
    r"([\w-]+-)?([0-9a-f]{16}|[0-9a-f]{24})(\.locations)?(\.json|\.h5|\.log)?(\.checksum)?|\.partial-\w+"
)


@dataclass
class Use:
    """Its paths are whole and without links, since each study may spell the data folder in its own way."""

    files: set[Path] = field(default_factory=set)  # and folders, which are kept whole
    photos: dict[Path, set[str]] = field(default_factory=lambda: defaultdict(set))  # by row store
    unknown_stages: set[str] = field(default_factory=set)  # all their files are kept
    manifests: list[tuple[Path, Path]] = field(default_factory=list)  # each with the folder that its paths start from

    def add_files(self, *paths: str | Path) -> None:
        self.files.update(file for path in map(_whole, paths) for file in (path, checksum_file(path)))

    def add_jobs(self, jobs: Iterable[Job]) -> None:
        for job in with_all_needed(jobs):
            self.add_files(job.task, job.task.with_suffix(LOCATIONS), paths.log(job.stage, job.name))
            self.add_files(job.output, *job.parts)


def _whole(path: str | Path) -> Path:
    return paths.data().resolve() / Path(path).relative_to(paths.data())


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """With the same data folder."""
    before = os.environ.get(paths.DATA_VARIABLE, "")
    os.environ[paths.DATA_VARIABLE] = str(paths.data().resolve())
    try:
        with chdir(folder):
            yield
    finally:
        os.environ[paths.DATA_VARIABLE] = before


def clean(further: Sequence[Path], dry_run: bool) -> tuple[list[Path], dict[str, int]]:
    """The studies in use, and the bytes freed in each folder of data/."""
    if not (paths.data() / "tasks").is_dir():
        raise StudyError("No study has run in this folder. Clean where it ran, with the same --data-dir if it had one.")
    with lock_folders(progress.info):
        return _clean(further, dry_run)


def _clean(further: Sequence[Path], dry_run: bool) -> tuple[list[Path], dict[str, int]]:
    studies = [*registered_studies(), *(Registered(file.absolute(), {}, Path.cwd()) for file in further)]
    use = Use()
    for file, overrides, folder in studies:
        try:
            with _working_in(folder):
                _add_study(Plan(file, overrides), use)
        except (StudyError, OSError) as error:
            raise StudyError(f"{error}\nNothing was removed. Correct {file}, and clean again.") from None
    freed: dict[str, int] = defaultdict(int)
    for path in _unused(use):
        freed[path.relative_to(paths.data().resolve()).parts[0]] += _size(path)
        if not dry_run:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for folder, photos in use.photos.items():
        if not use.files.intersection(folder.parents):
            freed["store"] += RowStore(folder).keep_only(photos, dry_run)
    if not dry_run:
        _renew_manifests(use)
    return list(dict.fromkeys(study.file for study in studies)), {name: size for name, size in freed.items() if size}


def _add_study(plan: Plan, use: Use) -> None:
    use.add_jobs(plan.early_jobs())
    for model in plan.models.values():
        _add_store(model, use)
    if all(model.is_extracted for model in plan.models.values()):
        use.add_jobs(plan.late_jobs())
    else:  # it was edited since it ran, and may want much of them again
        use.add_jobs(plan.stand_ins())
        use.unknown_stages.update(name for name, stage in STAGES.items() if stage.is_late)


def _add_store(plan: ModelPlan, use: Use) -> None:
    if plan.training and not Path(plan.training.output).exists():
        return
    model = plan.request.resolve()
    use.add_files(plan.request.info_file, plan.identity.record)
    if plan.is_extracted and plan.manifest().is_intact():
        use.manifests.append((_whole(plan.extraction.output), Path.cwd()))
    found_words = plan.words.found_files()
    if found_words is None or any(source.is_pending for source in plan.sources.folders()):
        use.add_files(paths.stores() / model.info.key)
        return
    rows = plan.settings.required_rows(with_words(plan.sources, found_words).select(paths.digest_cache()), model)
    for photo in rows.labels_of:
        for row_store in (*rows.row_stores(photo), rows.store.thumbnails()):
            use.photos[_whole(row_store.folder)].add(photo)


def _unused(use: Use) -> Iterator[Path]:
    folders = [paths.model_infos()]
    for stage in STAGES.keys() - use.unknown_stages:
        folders += [Path(path_of(stage, "job")).parent for path_of in (paths.output, paths.task, paths.log)]
    for path in (path for folder in folders for path in sorted(_whole(folder).glob("*"))):
        if OUR_NAME.fullmatch(path.name) and path not in use.files:
            yield path
    needed = {parent for row_store in use.photos for parent in row_store.parents}
    waiting = [path for path in _whole(paths.stores()).glob("*") if OUR_NAME.fullmatch(path.name)]
    for path in waiting:  # which grows on the way
        if path in use.files or path in use.photos:
            yield from path.rglob(".partial-*")
        elif path in needed:
            waiting += path.iterdir()
        else:
            yield path


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _renew_manifests(use: Use) -> None:
    """Point them at the packs that replaced theirs, so that the next run still has nothing to do."""
    for file, folder in use.manifests:
        with chdir(folder):
            dates = file.stat()
            manifest = Manifest.model_validate(read_json(file))
            if not manifest.is_intact():
                row_stores = {pack.parent for pack in manifest.packs}
                manifest.packs = sorted(pack for path in row_stores for pack in path.glob("*.h5"))
                write_with_checksum(file, manifest)
                os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
