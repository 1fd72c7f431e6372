import yaml

from projects import REPOSITORY, Project


def test_a_small_caption_study_finds_that_a_network_reads_the_caption(tmp_path):
    study = yaml.safe_load((REPOSITORY / "config.yaml").read_text())
    study["models"] = {"reader": {"train": {"pictures": 3000, "epochs": 2}, "layers": ["conv3"]}}
    study["classes"] = {"zebra": study["classes"]["zebra"]}
    study["experiments"] = {"saliency": {"count": 1}}
    project = Project(tmp_path, study)
    project.command_line()
    [row] = project.table("caption_truth").to_dict("records")
    assert (row["true_cue"], row["tcav_cue"], row["agrees"]) == ("caption", "caption", True)
    assert "<strong>1 of 1</strong>" in (project.report / "index.html").read_text()
