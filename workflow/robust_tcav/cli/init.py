"""Writing a first study from a folder of folders."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import yaml

from robust_tcav.backends import BACKENDS, expected_backend
from robust_tcav.backends.hub_files import HUB
from robust_tcav.backends.info import indices_of
from robust_tcav.backends.spec import NetworkSpec, Normalization
from robust_tcav.core.messages import StudyError, counted, listed, suggest
from robust_tcav.core.settings import checked
from robust_tcav.discovery.scan.settings import USUAL_IMAGES
from robust_tcav.images.array_files import ARRAY_SUFFIXES
from robust_tcav.images.file_lists import list_files, subfolders_of
from robust_tcav.images.folders import photos_among
from robust_tcav.images.negatives import fitting_sets
from robust_tcav.pipeline.identity import ModelIdentity
from robust_tcav.study.editor_schema import study_schema
from robust_tcav.study.labels import class_names_of

SCHEMA_FILE = "robust-tcav.schema.json"
# As in tensorflow/tcav's random500_0, and Captum's random_0.
READY_MADE = re.compile(r"(random|negatives?)[\d_ -]*\d", re.IGNORECASE)
POOL = re.compile(r"random|negatives?|random[_ -](images|images|discovery)", re.IGNORECASE)
SPLIT = re.compile(r"train(ing)?|val(id(ation)?)?|test(ing)?", re.IGNORECASE)
ROLES = {"classes": "classes", "targets": "classes", "concepts": "concepts"}
OUR_FOLDERS = ("data", "reports")


@dataclass
class FolderRoles:
    counts: dict[Path, int] = field(default_factory=dict)
    classes: list[Path] = field(default_factory=list)
    concepts: list[Path] = field(default_factory=list)
    ready_made: list[Path] = field(default_factory=list)
    pools: list[Path] = field(default_factory=list)

    @property
    def has_other_roles(self) -> bool:
        """Whether a folder's name says that it is not a class."""
        return bool(
            self.ready_made or self.pools or any(path.parent.name.lower() == "concepts" for path in self.concepts)
        )


@dataclass(frozen=True)
class Draft:
    text: str
    roles: FolderRoles
    undone: dict[str, str]  # what the user must still do, by the key that it is about
    are_labels_assumed: bool


def start_study(folder: Path, file: Path, source: str, class_names: Sequence[str], keys: dict[str, Any]) -> list[str]:
    """Write the study, and return what to tell the user. `keys` are further keys of the model."""
    if file.exists():
        raise StudyError(f"{file} is already there. Name another with --study, or remove it.")
    draft = draft_study(folder, file, source, class_names, keys)
    write_study(file, draft.text)
    roles = draft.roles
    by_role = {"classes": roles.classes, "concepts": roles.concepts, "negatives": roles.ready_made or roles.pools[:1]}
    lines = [f"Wrote {file}, for the model {source}."]
    lines += [f"  {role}: {listed([path.name for path in folders])}" for role, folders in by_role.items() if folders]
    if draft.are_labels_assumed:
        lines.append(
            "It takes the folders for the model's classes, in the order of their names. If not, correct labels."
        )
    if not roles.concepts:
        lines.append("With no concepts, the run discovers what each class relies on.")
    return lines + [f"To do in it: {task}." for task in draft.undone.values()]


def write_study(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    file.with_name(SCHEMA_FILE).write_text(study_schema(), encoding="utf-8")


def model_name(source: str) -> str:
    path = Path(source.partition(".py:")[0])
    return re.sub(r"\W+", "_", path.stem if path.is_file() else path.name)


def draft_study(
    folder: Path,
    file: Path,
    source: str,
    class_names: Sequence[str],
    keys: dict[str, Any],
    scan_keys: dict[str, Any] | None = None,
    describer: str | None = None,
) -> Draft:
    """With `scan_keys`, the study only scans: it has no concepts, and takes a sample of each large class."""
    if not folder.is_dir():
        raise StudyError(f"There is no folder {folder}. Give one with a folder of images for each class and concept.")
    keys = {key: value for key, value in keys.items() if value}
    spec = checked(NetworkSpec, {"source": source} | {key: keys[key] for key in keys if key != "labels"})
    is_own = bool(spec.local_files().get("source"))
    is_torch = _is_torch(spec)
    roles = _survey(folder)
    if splits := [path for path in roles.concepts if SPLIT.fullmatch(path.name) and subfolders_of(path)]:
        raise StudyError(
            f"{folder} holds the parts of a data set. Give the one with the classes, such as {splits[-1]}."
        )
    names = keys.get("labels") and class_names_of(keys["labels"], Path())
    is_named = bool(names or not (is_own or spec.weights_file))
    _choose_classes(roles, class_names, lambda: names or (_published_names(spec) if is_named else []))
    are_labels_assumed = not (is_named or roles.classes or roles.has_other_roles) and len(roles.concepts) > 1
    if are_labels_assumed:  # a training set's folder
        roles.classes, roles.concepts = roles.concepts, []
        keys["labels"] = sorted(folder.name for folder in roles.classes)

    def relative(path: str | Path) -> str:
        return Path(os.path.relpath(Path(path).resolve(), file.parent.resolve())).as_posix()

    keys |= {"labels": relative(keys["labels"])} if isinstance(keys.get("labels"), str) else {}
    keys |= {"weights": relative(spec.weights_file)} if spec.weights_file else {}
    keys |= {"preprocess": spec.preprocess.model_dump()} if isinstance(spec.preprocess, Normalization) else {}
    pool = next(iter(roles.pools), None)
    first = next(iter(roles.counts))
    has_images = not photos_among(list_files(first), first)[0].lower().endswith(ARRAY_SUFFIXES)
    undone = {
        "size": is_torch and spec.is_own and not spec.size and "give the size of the model's input (size)",
        "pixels": spec.lacks_scaling
        and has_images
        and "say how the model wants its pixels scaled (pixels or preprocess)",
        "labels": not (is_named or are_labels_assumed)
        and "name the model's classes (labels), or give each class its index (label)",
        "classes": not roles.classes and "move the model's classes from concepts to classes",
        "negatives": not (pool or roles.ready_made or roles.classes[1:])
        and "add a second class, or random images as negatives",
    }
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(yaml=_as_yaml, relative=relative, counted=counted)
    text = environment.from_string(Path(__file__).with_suffix(".yaml.jinja").read_text(encoding="utf-8")).render(
        schema=SCHEMA_FILE,
        file=file.name,
        name=re.sub(r"\W+", "_", Path(source.partition(".py:")[0]).name.removesuffix(Path(source).suffix * is_own)),
        source=relative(spec.source or "") if is_own else source,
        keys=keys,
        is_torch=is_torch,
        roles=roles,
        pool=pool,
        sets=fitting_sets(roles.counts[pool]) if pool else None,
        undone=undone,
        are_labels_assumed=are_labels_assumed,
        concepts=roles.concepts if scan_keys is None else [],
        scan_keys=scan_keys,
        sample=USUAL_IMAGES,
        describer=relative(describer) if describer and not describer.startswith(HUB) else describer,
    )
    return Draft(text, roles, {key: str(task) for key, task in undone.items() if task}, are_labels_assumed)


def _survey(root: Path) -> FolderRoles:
    roles = FolderRoles()
    waiting = [(folder, "concepts") for folder in subfolders_of(root)]
    for folder, role in waiting:  # which grows on the way
        inner = subfolders_of(folder)
        if folder.name in OUR_FOLDERS and folder.parent.resolve() == Path.cwd() and Path("data/tasks").is_dir():
            continue
        if inner and (folder.name.lower() in ROLES or all(READY_MADE.fullmatch(path.name) for path in inner)):
            waiting += [(path, ROLES.get(folder.name.lower(), role)) for path in inner]
        elif count := len(photos_among(list_files(folder), folder)):
            roles.counts[folder] = count
            negatives = "ready_made" if READY_MADE.fullmatch(folder.name) else POOL.fullmatch(folder.name) and "pools"
            is_a_label = role == "classes" or any(
                path.name.lower() == "positive" for path in subfolders_of(folder.parent)
            )
            negatives = None if is_a_label and folder.name.lower() == "negative" else negatives
            getattr(roles, negatives or role).append(folder)
    if not roles.counts:
        raise StudyError(f"{root} has no folders of images. Give the folder that holds one for each class and concept.")
    if len(roles.ready_made) == 1:  # one set gives no controls
        roles.pools = [*roles.pools, *roles.ready_made]
        roles.ready_made = []
    roles.pools.sort(key=lambda pool: -roles.counts[pool])
    names = [folder.name for folder in roles.concepts]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise StudyError(f"{root} has two folders called '{repeated[0]}'. Rename one.")
    return roles


def _choose_classes(roles: FolderRoles, asked: Sequence[str], known_names: Callable[[], list[str]]) -> None:
    """Those that the user names, or a folder `classes` holds, or else those that the model has a name for."""
    by_name = {folder.name: folder for folder in [*roles.concepts, *roles.classes]}
    for name in asked:
        if Path(name).name not in by_name:
            raise StudyError(f"--class: there is no folder '{name}' with images. {suggest(name, by_name)}")
    chosen = [by_name[Path(name).name] for name in asked] + roles.classes
    if not chosen:
        names = known_names()
        chosen = [folder for folder in roles.concepts if indices_of(folder.name, names)]
    roles.classes = list(dict.fromkeys(chosen))
    roles.concepts = [folder for folder in roles.concepts if folder not in chosen]


def _is_torch(spec: NetworkSpec) -> bool:
    """The model's file need not exist yet."""
    with suppress(OSError, StudyError):
        return expected_backend(spec) is BACKENDS["torch"]
    return False


def _published_names(spec: NetworkSpec) -> list[str]:
    """For Keras they are taken to be ImageNet's, which needs no download."""
    if _is_torch(spec):
        return ModelIdentity("model", spec).request().info().class_names or []
    from robust_tcav.backends.keras.presets import imagenet_names

    return imagenet_names()


def _as_yaml(value: Any) -> str:
    """Quoted wherever a flow list, the strictest place, needs it."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**9).strip()[1:-1]
