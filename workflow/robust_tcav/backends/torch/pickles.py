"""Reading what torch.save or safetensors wrote, without running any code in it unless the study trusts it."""

import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from robust_tcav.core.messages import StudyError, cause_of, listed
from robust_tcav.core.own_code import holds_code, import_from

# Training code saves these beside the weights. They are not needed, so an empty object stands in for each.
SETTINGS = re.compile(
    r"(argparse|numpy|pathlib|datetime|omegaconf|typing)\..*|builtins\.(dict|list|int|float|str|bool)"
)
DICTIONARIES = re.compile(r"collections\.defaultdict|.*\.(AttributeDict|EasyDict|CfgNode)")


class _Unread:
    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


class _Dictionary:
    """PyTorch's safe reader fills only plain dictionaries."""

    def __new__(cls, *_: Any) -> Any:
        return OrderedDict()


def read_saved(path: Path, trusted: bool) -> Any:
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        names = _classes_in(path, trusted)
        if trusted and any(not (SETTINGS.fullmatch(name) or DICTIONARIES.fullmatch(name)) for name in names or "?"):
            import_from(path.parent)  # a pickled model imports the module that defines its class
            return torch.load(path, "cpu", weights_only=False)
        stand_ins = [(_Unread, name) for name in names if SETTINGS.fullmatch(name)]
        stand_ins += [(_Dictionary, name) for name in names if DICTIONARIES.fullmatch(name)]
        if code := sorted(set(names) - {name for _, name in stand_ins}):
            raise StudyError(holds_code(path, listed(code, 3)))
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, "cpu", weights_only=True)
    except (ImportError, AttributeError) as error:
        raise StudyError(
            f"{path} needs the code that defined its classes ({cause_of(error)}). Put that module beside it, or save "
            "model.state_dict() instead and give it as weights, with source: file.py:function."
        ) from error
    except (
        pickle.UnpicklingError,
        RuntimeError,
        ValueError,
        LookupError,
        EOFError,
        safetensors.SafetensorError,
    ) as error:
        if named := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise StudyError(holds_code(path, named[1])) from None
        raise StudyError(
            f"{path} is damaged, or was not written by torch.save or safetensors. Save or copy it again."
        ) from error


def _classes_in(path: Path, trusted: bool) -> list[str]:
    """Those that PyTorch's safe reader does not know. It can list them only for the zip files of PyTorch 1.6 on."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if any(name.endswith("/archive_format") for name in archive.namelist()):
            raise StudyError(f"{path} was written by torch.export. Give it as source, with a name that ends in .pt2.")
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise StudyError(
                f"{path} was exported by TorchScript, so it has no layers to reach. Give the nn.Module that it was "
                "made from, as source: file.py:function."
            )
    try:
        return list(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    except pickle.UnpicklingError as error:
        if trusted:
            return []
        raise StudyError(
            f"PyTorch's safe reader cannot read {path}, as happens with pickle_protocol=4 or 5. Save it with the "
            "default, or, if you trust whoever made the file, add trusted: true to the model."
        ) from error
