import subprocess
import sys

import pytest

from projects import REPOSITORY, Project

pytestmark = pytest.mark.slow

TRUTH = {"no_captions": "picture", "wrong_0": "caption", "wrong_100": "picture"}


def test_alignment_ranks_the_true_concept_first_in_the_default_study(tmp_path):
    def snakemake(*targets):
        command = [sys.executable, "-m", "snakemake", "--cores", "2", *targets, "--snakefile", REPOSITORY / "Snakefile"]
        return subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)

    snakemake()
    project = Project(tmp_path, {"name": "captions"})
    measured = project.table("caption_truth").groupby("model")["true_cue"].first()
    assert measured[list(TRUTH)].to_dict() == TRUTH
    middle = project.table("summary").query("layer in ('conv2', 'conv3') and model in @TRUTH")
    strongest = middle.loc[middle.groupby(["model", "class", "layer"])["alignment"].idxmax()]
    assert len(strongest) == 18
    assert list(strongest["concept"]) == list(strongest["class"] + " " + strongest["model"].map(TRUTH))
    page = (project.report / "index.html").read_text(encoding="utf-8")
    for part in ("truth", "variance-section", "leave_one_out-section", "dream-section", "caption_saliency"):
        assert f'id="{part}"' in page
    assert "Nothing to be done" in snakemake()
