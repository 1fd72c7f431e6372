"""Every command, call, key and column that the manual shows must work.

Remove one from the manual only with an upgrade step in CHANGELOG.md. integration/test_released.py runs a whole program.
"""

import ast
import inspect
import json
import re
import shlex

import typer

import robust_tcav
from projects import REPOSITORY
from robust_tcav.api.model import MODEL_KEYS
from robust_tcav.audit.expectations import EXPECTATION_COLUMNS
from robust_tcav.cli import app
from robust_tcav.pipeline.report import ALL_TABLES
from robust_tcav.pipeline.stages.gather_scores import COLUMNS
from robust_tcav.reliance.columns import RANKING_COLUMNS, RELIANCE_TABLES
from robust_tcav.study.editor_schema import study_schema
from robust_tcav.study.experiments import KINDS
from rows import some

PAGES = {page.name: page.read_text("utf-8") for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_every_command_line_is_accepted():
    commands = typer.main.get_command(app).commands
    lines = re.findall(
        r"^(?:\$ )?robust-tcav (.*)", "".join(blocks("(?:sh|console)")).replace("\\\n", ""), re.MULTILINE
    )
    for line in some(lines):
        name, *words = shlex.split(line.partition(" > ")[0], comments=True)
        commands[name].make_context(name, words)


def test_every_python_call_fits_its_function():
    programs = [ast.parse(block) for block in blocks("python") if "robust_tcav." in block and "rule " not in block]
    calls = [node for program in programs for node in ast.walk(program) if isinstance(node, ast.Call)]
    for call in some(call for call in calls if re.fullmatch(r"robust_tcav\.\w+", ast.unparse(call.func))):
        signature = inspect.signature(getattr(robust_tcav, call.func.attr))
        keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
        signature.bind(*call.args, **keywords)
        assert keywords.keys() <= {*signature.parameters, *MODEL_KEYS}, ast.unparse(call)


def test_every_key_of_a_study_is_known():
    known = set()
    json.loads(study_schema(), object_hook=lambda part: known.update(part.get("properties", ())) or part)
    tables = re.findall(r"^\| key \|.*?\n\n", PAGES["study.md"] + PAGES["images.md"], re.MULTILINE | re.DOTALL)
    first_cells = re.findall(r"^\| (.*?) \|", "".join(tables), re.MULTILINE)
    assert set(some(re.findall(r"`(\w+)`", " ".join(first_cells)))) - known == set()


def test_every_table_has_its_listed_columns():
    declared = COLUMNS | RELIANCE_TABLES | {"ranking": RANKING_COLUMNS, "expectations": EXPECTATION_COLUMNS}
    declared |= {name: columns for kind in KINDS.values() for name, columns in kind.tables.items()}
    rows = re.findall(r"^\| `(\w+)(?:\.csv)?` \|(.*)", PAGES["outputs.md"].partition("## Tables")[2], re.MULTILINE)
    assert {name for name, _ in rows} <= set(ALL_TABLES)
    for name, text in some(row for row in rows if row[0] in declared):
        listed = ", ".join(re.findall(r"`(\w+(?:, \w+)+)`", text)).split(", ")
        assert set(listed) - {"", *declared[name]} == set(), name
