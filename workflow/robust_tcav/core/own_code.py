"""Loading a user's `file.py:function`."""

import ast
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robust_tcav.core.extras import cure_for_import
from robust_tcav.core.messages import StudyError, cause_of, is_disk_full, suggest

MODEL_CACHES = "Free some space, or move its cache with HF_HOME, KAGGLEHUB_CACHE, KERAS_HOME or TORCH_HOME."


class OtherKindOfModelError(Exception):
    """A function returned something that the back end which called it does not take."""

    def __init__(self, model: Any) -> None:
        self.model = model


def packages_imported_by(script: Path) -> set[str]:
    """Anywhere in its own text."""
    try:
        tree = ast.parse(script.read_bytes())
    except SyntaxError as error:
        raise StudyError(f"{script}, line {error.lineno}, is not valid Python: {error.msg}.") from None
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def holds_code(path: Path, names: str) -> str:
    return (
        f"{path} holds code ({names}), which loading it would run. If you trust whoever made the file, add "
        "trusted: true to the model."
    )


_folders: list[str] = []  # that were put on the path for other models


def import_from(folder: Path) -> None:
    """Let a model's code import its neighbours, and not another model's modules of the same names."""
    others = [entry for entry in _folders if entry != str(folder)]
    for name, module in list(sys.modules.items()) if others else ():
        top = name.partition(".")[0]
        file = vars(module).get("__file__") if module else None
        has_namesake = file and ((folder / top).is_dir() or (folder / f"{top}.py").is_file())
        if has_namesake and any(
            Path(str(file)).is_relative_to(f"{other}/{top}{end}") for other in others for end in ("", ".py")
        ):
            del sys.modules[name]
    sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), str(folder), *others]
    _folders[:] = [str(folder), *others]


def load_function(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    import_from(Path(file).parent)
    try:
        functions = {key: value for key, value in runpy.run_path(file).items() if callable(value)}
    except Exception as error:
        raise StudyError(f"{file} fails when it is run ({type(error).__name__}: {error}). Correct it.") from error
    if name not in functions:
        raise StudyError(f"{file} has no function '{name}'. {suggest(name, functions)}")
    return functions[name]


def build_model(reference: str, is_expected: Callable[[Any], bool] = lambda _: True) -> Any:
    with loading(reference):
        model = load_function(reference)()
    if not is_expected(model):
        raise OtherKindOfModelError(model)
    return model


@contextmanager
def loading(source: str) -> Iterator[None]:
    """The frameworks, the hubs and the user's own code each fail in their own way."""
    try:
        yield
    except (StudyError, OtherKindOfModelError):
        raise
    except Exception as error:
        if is_disk_full(error):
            raise StudyError(f"the disk is full, so {source} could not be downloaded. {MODEL_CACHES}") from None
        if isinstance(error, ImportError):
            cure = cure_for_import(error)
        elif re.search("CUDA|NVIDIA", str(error)):  # a run is planned on a machine that may lack the GPU
            cure = "Build the model on the CPU, and choose the GPU with device."
        else:
            cure = "Check the name or the file and, for a first download, the connection."
        raise StudyError(f"could not load {source} ({cause_of(error)}). {cure}") from error
