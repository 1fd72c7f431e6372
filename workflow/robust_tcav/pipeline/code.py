"""A digest of the code that a stage runs, so that editing it makes that stage stale and no earlier one.

It is taken from the syntax tree, so comments, docstrings and layout do not count.
"""

import ast
import sys
from functools import cache
from pathlib import Path

from robust_tcav.core.digests import digests_in
from robust_tcav.core.files import digest_of, digest_of_file
from robust_tcav.pipeline.paths import PACKAGE, digest_cache

PAGE_SUFFIXES = (".html", ".css", ".js")


@cache
def code_digest(*modules: str) -> str:
    return digest_of([_outline(file)[0] for file in files_of(*modules)])


def stage_code(*stages: str) -> str:
    return code_digest(*(f"pipeline.stages.{stage}" for stage in stages))


def files_of(*modules: str) -> list[str]:
    """Within the package: the modules' files, and those of all that they import from it."""
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        for file in _files_named(waiting.pop()) - found:
            found.add(file)
            waiting += _outline(file)[1]
    return sorted(found)


@cache
def _files_named(module: str) -> set[str]:
    """With any parts of a page that lie beside it under its name."""
    stem = module.replace(".", "/")
    names = [f"{stem}{ending}" for ending in (".py", "/__init__.py", *PAGE_SUFFIXES)]
    return {name for name in names if (PACKAGE / name).is_file()}


@cache
def _outline(file: str) -> tuple[str, list[str]]:
    """Its digest, and the modules that it imports. Parsing them all would slow every run, so it is cached on disk."""
    digest, imports = digests_in(PACKAGE, [file], digest_cache() / _parser_version(), _parse)[0]
    return digest, imports


@cache
def _parser_version() -> str:
    return f"code-{digest_of([sys.version_info[:2], digest_of_file(Path(__file__))])[:8]}"


def _parse(file: Path) -> tuple[str, list[str]]:
    if file.suffix in PAGE_SUFFIXES:
        return digest_of_file(file), []
    reader = _CodeReader()
    digest = digest_of(ast.dump(reader.visit(ast.parse(file.read_bytes()))))
    return digest, [name.partition(".")[2] for name in reader.imports if name.startswith(f"{PACKAGE.name}.")]


class _CodeReader(ast.NodeTransformer):
    """Drops what cannot change a result, and notes the imports."""

    def __init__(self) -> None:
        self.imports: list[str] = []

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return node if isinstance(node, ast.expr) else super().generic_visit(node)  # no statement lies in one

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if getattr(node.test, "id", None) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self.imports += [alias.name for alias in node.names]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        # A name in lower case may be a module. Others are not looked for, since a file system may ignore case.
        self.imports += [f"{node.module}.{name.name}" for name in node.names if name.name.islower()]
        self.imports.append(f"{node.module}")
        return node
