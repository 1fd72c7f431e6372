import pytest

from projects import REPOSITORY, Project, command

pytestmark = pytest.mark.slow


def test_the_audit_study_flags_only_the_network_that_uses_rulers(tmp_path):
    outcome = command(tmp_path, "run", REPOSITORY / "studies" / "audit.yaml", "--fail-on-rejected", check=False)
    assert outcome.code == 3
    answers = Project(tmp_path, {"name": "audit"}).answers
    checks = answers["release_check"]["checks"]
    assert [(check["model"], check["kind"]) for check in checks if check["result"] == "FAIL"] == [
        ("uses_ruler", "rejected")
    ]
    assert "not matched" not in " ".join(answers["warnings"])
    outcomes = (
        Project(tmp_path, {"name": "audit"}).table("expectations").groupby(["model", "concept"])["outcome"].first()
    )
    assert outcomes["ignores_ruler"].to_dict() == {"mottled": "above", "ruler": "below"}
