import pytest

from robust_tcav.pipeline.code import files_of
from robust_tcav.pipeline.plan import Plan
from tiny import tiny_project


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("backends/keras/taps.py", {"extract"}),
        ("cavs/methods/svm.py", {"fit_cavs"}),
        ("core/blocks.py", {"extract", "fit_cavs", "score_class"}),
        ("report/page.html", {"write_report"}),
    ],
)
def test_a_stage_knows_the_code_that_it_runs(file, stages):
    asked = ("select_photos", "extract", "fit_cavs", "score_class", "write_report")
    found = {stage for stage in asked if file in files_of(f"stages.{stage}")}
    assert stages <= found
    assert min(map(asked.index, found)) == min(map(asked.index, stages))


@pytest.mark.parametrize("edited", ["own.py", "scaling.py", "parts/head.py", "tiny.keras", "unrelated.py"])
def test_a_function_is_stale_with_the_modules_and_files_that_it_names(tmp_path, monkeypatch, edited):
    monkeypatch.chdir(tmp_path)
    project = tiny_project(tmp_path, with_model=False)
    project.study["models"]["tiny"]["source"] = "own.py:build"
    (tmp_path / "parts").mkdir()
    files = {"own.py": "import os, scaling", "scaling.py": "from parts import head", "parts/head.py": "'tiny.keras'"}
    for name, text in (files | {"unrelated.py": ""}).items():
        (tmp_path / name).write_text(text)
    before = Plan(project.save(), {}).models["tiny"].request.identity
    with (tmp_path / edited).open("a") as file:
        file.write("\n# edited")
    assert (Plan(project.file, {}).models["tiny"].request.identity == before) == (edited == "unrelated.py")
