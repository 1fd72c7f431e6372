"""What a release let users name must stay.

Add to stored/released.json at each release. Remove a name only with an upgrade step in CHANGELOG.md.
"""

import json

import pytest

from projects import REPOSITORY
from public_names import public_names
from robust_tcav.pipeline.report import ALL_TABLES
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.scores.expectations import EXPECTATION_COLUMNS
from robust_tcav.stages.gather_scores import COLUMNS
from robust_tcav.study.experiments import KINDS
from rows import some

RELEASED = json.loads((REPOSITORY / "tests/stored/released.json").read_text())


@pytest.mark.parametrize("kind", ["commands", "study_keys", "python_names", "figures", "tables"])
def test_no_released_name_is_gone(kind):
    current = public_names() | {"figures": FIGURES, "tables": ALL_TABLES}
    assert set(some(RELEASED[kind])) - set(current[kind]) == set()


def test_no_declared_table_has_lost_a_column():
    declared = COLUMNS | {"expectations": EXPECTATION_COLUMNS}
    declared |= {name: columns for kind in KINDS.values() for name, columns in kind.tables.items()}
    for name in some(declared.keys() & RELEASED["tables"].keys()):
        assert set(RELEASED["tables"][name].split(",")) <= set(declared[name]), name
