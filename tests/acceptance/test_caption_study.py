import pytest

from projects import REPOSITORY, Project, command
from robust_tcav.runner.fork_server import ADDRESS

pytestmark = pytest.mark.acceptance

TRUTH = {"no_captions": "picture", "wrong_0": "caption", "wrong_100": "picture"}


def test_reliance_and_alignment_rank_the_true_concept_first_in_the_default_study(tmp_path, monkeypatch):
    monkeypatch.delenv(ADDRESS, raising=False)  # the real program, as `make` starts it
    said = command(tmp_path, "run", REPOSITORY / "config.yaml").output
    assert len(said.splitlines()) <= 40, said
    project = Project(tmp_path, {"name": "captions"})
    cues = project.table("caption_truth")
    measured = cues.groupby("model")["true_cue"].first()
    assert measured[list(TRUTH)].to_dict() == TRUTH
    told = cues.query("layer == 'conv3' and model in @TRUTH")
    assert list(told["tcav_cue"]) == list(told["model"].map(TRUTH))
    assert list(told["agrees"]) == [True] * 9
    ranking = project.table("ranking").query("model in @TRUTH")
    first = ranking.query("rank == 1")
    assert list(first["concept"]) == list(first["class"] + " " + first["model"].map(TRUTH))
    assert len(first) == 9
    assert (first["finding"] == "relies").groupby(first["model"]).any().tolist() == [True] * 3
    assert "does not rely" not in set(first["finding"])
    assert "relies" not in set(ranking.query("rank == 2")["finding"])
    assert (project.table("ranking")["finding"] == "inconclusive").sum() <= 3
    of_captions = ranking.query("model == 'no_captions' and concept.str.endswith('caption')")
    assert (len(of_captions), "relies" in set(of_captions["finding"])) == (3, False)
    middle = project.table("summary").query("layer in ('conv2', 'conv3') and model in @TRUTH")
    strongest = middle.loc[middle.groupby(["model", "class", "layer"])["alignment"].idxmax()]
    assert len(strongest) == 18
    assert list(strongest["concept"]) == list(strongest["class"] + " " + strongest["model"].map(TRUTH))
    page = (project.report / "index.html").read_text(encoding="utf-8")
    assert "<strong>9 of 9</strong>" in page
    for part in ("truth", "variance-section", "leave_one_out-section", "dream-section", "caption_saliency"):
        assert f'id="{part}"' in page
    assert "Nothing to be done" in command(tmp_path, "run", REPOSITORY / "config.yaml", "--verbose").output
