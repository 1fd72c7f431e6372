import pytest

from robust_tcav.pipeline.code import files_of


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("backends/keras/taps.py", {"extract"}),
        ("cavs/methods/svm.py", {"fit_cavs"}),
        ("core/blocks.py", {"select_photos", "extract", "fit_cavs", "score_class"}),
        ("store/packs.py", {"extract", "fit_cavs", "score_class"}),
        ("report/page.html", {"write_report"}),
    ],
)
def test_a_stage_knows_the_code_that_it_runs(file, stages):
    asked = ("select_photos", "extract", "fit_cavs", "score_class", "write_report")
    found = {stage for stage in asked if file in files_of(f"pipeline.stages.{stage}")}
    assert stages <= found
    assert min(map(asked.index, found)) == min(map(asked.index, stages))
