"""Which describer to use."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationInfo

from robust_tcav.backends.hub_files import HUB
from robust_tcav.backends.identity import contents_of
from robust_tcav.core.files import digest_of, digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import beside_study

DEFAULT = f"{HUB}google/siglip-base-patch16-224"
VARIABLE = "ROBUST_TCAV_DESCRIBER"  # it replaces the default, as on a machine without a connection
BUILT_IN = Path(__file__).with_name("vocabulary.txt")
MOST_CHARACTERS = 200
PACKAGES = ("torch", "transformers")
INSTALL = "Run pip install 'robust-tcav[words]'."


def _located(source: Any, info: ValidationInfo) -> Any:
    if source is False:
        return source
    if not isinstance(source, str | os.PathLike) or not str(source).strip():
        raise ValueError(f"give a model on the hub, such as {DEFAULT}, or a folder, or false.")
    if not str(source).startswith(HUB):
        return str(beside_study(Path(source), info))
    if not re.fullmatch(r"[\w.-]+/[\w.-]+(@\S+)?", str(source).removeprefix(HUB)):
        raise ValueError(f"a model on the hub is written {HUB}owner/name.")
    return source


def _plain_words(words: str) -> str:
    if not (plain := " ".join(words.split())):
        raise ValueError("it is empty. Say what the images show, such as a rock wall.")
    if len(plain) > MOST_CHARACTERS:
        raise ValueError(f"“{plain[:30]}…” is over {MOST_CHARACTERS} characters long. Give a word or a short phrase.")
    return plain


DescriberKey = Annotated[str | Literal[False], BeforeValidator(_located)]
Words = Annotated[str, AfterValidator(_plain_words)]


class DescriberChoice(BaseModel):
    source: str
    contents: str | None  # the digest of a folder
    vocabulary: str  # the digest of the built-in one, which every word competes with
    may_use_gpu: bool
    is_optional: bool  # it only names components, and nobody asked for it


def chosen_describer(
    given: str | Literal[False] | None, is_needed: bool, may_use_gpu: bool, digest_cache: Path
) -> DescriberChoice | None:
    """Unless it is needed or given, it is used only where its packages are installed."""
    source = (os.environ.get(VARIABLE) or DEFAULT) if given is None else given
    missing = [package for package in PACKAGES if not find_spec(package)]
    is_optional = not (is_needed or given)
    if is_optional and (source in (False, "false") or missing):
        return None
    if source in (False, "false"):
        cure = f"Unset {VARIABLE}." if given is None else "Remove describer: false."
        raise StudyError(f"describer: it is turned off, but words need one. {cure}")
    if missing:
        raise StudyError(f"Words need {missing[0]}, which is not installed. {INSTALL}")
    assert isinstance(source, str)
    contents = None
    if not source.startswith(HUB):
        if not Path(source, "config.json").is_file():
            raise StudyError(
                f"describer: {source} is not a model's folder, since it has no config.json. A model on the hub is "
                f"written {HUB}owner/name."
            )
        contents = digest_of(contents_of(Path(source), digest_cache))
    return DescriberChoice(
        source=source,
        contents=contents,
        vocabulary=digest_of_file(BUILT_IN),
        may_use_gpu=may_use_gpu,
        is_optional=is_optional,
    )
