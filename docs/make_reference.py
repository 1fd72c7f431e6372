"""Write docs/python-reference.md from the signatures and docstrings of the package's public names."""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import robust_tcav

PAGE = Path(__file__).with_name("python-reference.md")
WIDTH = 120
INTRODUCTION = """# Python reference

`docs/make_reference.py` makes this page from the docstrings. [Python](python.md) has examples, and
[Development](development.md#your-own-rule) shows `SNAKEFILE`. An argument that means the same in several functions is
described only the first time."""
FIRST = ["run", "score", "scan", "discover", "search", "repair", "load_cav", "Model", "Results"]
INTERNAL = {"Model.array_shape", "Model.check_range", "Model.passes", "Model.renewed"}  # only the package calls these


def call_of(name: str, function: Callable[..., Any]) -> str:
    """The signature without its types, which are long unions."""
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def paragraphs_of(documented: object, described: set[str]) -> list[str]:
    """A docstring as Markdown. It leaves out the arguments that are in `described`, and adds its own to that."""
    paragraphs = []
    for paragraph in (inspect.getdoc(documented) or "").split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading == "Args:":
            entries = re.split(r"\n(?=\S)", textwrap.dedent(body))
            items = [wrapped("- `{}`: {}".format(*entry.split(": ", 1)), indent="  ") for entry in entries]
            paragraphs.append("\n".join(item for item in items if item not in described))
            described.update(items)
        elif heading == "Returns:":
            paragraphs.append(wrapped(f"**Returns:** {body}"))
        else:
            paragraphs.append(wrapped(paragraph))
    return [paragraph for paragraph in paragraphs if paragraph]


def members_of(public_class: type) -> list[str]:
    """The paragraphs for each public method and property."""
    paragraphs = []
    for name, member in inspect.getmembers(public_class):
        full_name = f"{public_class.__name__}.{name}"
        is_public = not name.startswith("_") and full_name not in INTERNAL
        if is_public and (inspect.isfunction(member) or isinstance(member, property)):
            title = call_of(full_name, member) if inspect.isfunction(member) else full_name
            paragraphs.append(f"**`{title}`**\n" + "\n\n".join(paragraphs_of(member, set())))
    return paragraphs


def reference() -> str:
    parts = [INTRODUCTION]
    described: set[str] = set()
    for name in dict.fromkeys([*FIRST, *robust_tcav.__all__]):
        public = getattr(robust_tcav, name)
        if not callable(public):
            continue
        parts.append(f"## `{name}`")
        if inspect.isfunction(public) or name == "Model":  # the other classes are only returned or raised
            parts.append(f"```text\n{wrapped(call_of(name, public), indent='    ')}\n```")
        parts += paragraphs_of(public, described)
        if inspect.isclass(public):
            parts += members_of(public)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
