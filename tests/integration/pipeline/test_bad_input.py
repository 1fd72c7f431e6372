"""Bad input stops the real workflow early, with one message and no traceback."""

import shutil

import pytest

from projects import command
from robust_tcav.core.files import digest_of_file
from servers import serving
from tiny import tiny_project


def only_error(outcome):
    assert outcome.code == 1
    assert "Traceback" not in outcome.output
    [error] = [line for line in outcome.output.splitlines() if line.startswith(("Error: ", "robust-tcav: Error: "))]
    return error


@pytest.mark.parametrize("how", ["snakemake", "command_line"])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"concepts": {"red": "photos/rde"}}, "Did you mean 'red'?"),
        ({"name": "<b>"}, "Snakemake would read <b> as a variable"),
        ({"negative": "photos/random"}, "unknown key 'negative'. Did you mean 'negatives'?"),
        ({"negatives": {"pool": "photos/random"}}, "need 500 images, but the pool has 60"),
        ({"models": {"tiny": {"source": "tinny.keras", "pixels": [0, 1]}}}, "Did you mean 'tiny.keras'?"),
    ],
)
def test_mistakes_in_the_study_or_its_folders_start_no_job(tmp_path, how, edit, message):
    project = tiny_project(tmp_path, with_model=False)
    project.study |= edit
    outcome = getattr(project, how)(check=False)
    assert message in only_error(outcome)
    assert not (tmp_path / "data" / "selections").exists()


def test_an_unknown_layer_or_label_stops_before_any_photo(tmp_path):
    project = tiny_project(tmp_path)
    models = project.study["models"]
    models["later"] = models["tiny"] | {"layers": ["secnod"]}
    outcome = project.snakemake(check=False)
    assert "models.later.layers: unknown layer 'secnod'. Did you mean 'second'?" in only_error(outcome)
    del models["later"]
    project.study["classes"]["warm"] = {"path": "photos/warm", "label": "wram"}
    outcome = project.command_line(check=False)
    assert "unknown label 'wram'. Did you mean 'warm'?" in only_error(outcome)
    assert len(outcome.output.splitlines()) == 1  # the model's description was kept, so it was not even loaded
    assert not (tmp_path / "data" / "store").exists()


def test_a_file_that_is_no_model(tmp_path):
    outcome = tiny_project(tmp_path, with_model=False).command_line(check=False)
    assert "models.tiny: could not load" in only_error(outcome)


def test_an_archive_with_a_wrong_checksum_then_a_wrong_folder_then_neither(tmp_path):
    project = tiny_project(tmp_path)
    project.make_tables()
    from_folder = project.table("scores")
    shutil.make_archive(tmp_path / "set", "gztar", tmp_path, "photos")
    sha256 = digest_of_file(tmp_path / "set.tar.gz")
    with serving(tmp_path) as (address, requests):
        red = project.study["concepts"]["red"] = {"archive": f"{address}/set.tar.gz", "sha256": "0" * 64}
        # Before an archive is unpacked, what the store holds may well be its photos.
        assert "will add at least 0 bytes" in command(project.folder, "check", project.save()).output
        assert f"but the file has {sha256}" in only_error(project.command_line(check=False))
        red |= {"sha256": sha256, "folder": "photos/rad"}
        assert "'rad' is not in the archive's photos. Did you mean 'red'?" in only_error(
            project.command_line(check=False)
        )
        red["folder"] = "photos/red"
        outcome = project.make_tables()
    assert (len(requests), outcome.photos_seen) == (2, 0)
    assert project.table("scores").equals(from_folder)
    # A block copied with only its address changed must not pass for the archive that is already here.
    project.study["concepts"]["blue"] = red | {
        "archive": shutil.make_archive(tmp_path / "blue", "zip", tmp_path, "photos")
    }
    assert "Wrong checksum" in only_error(project.command_line(check=False))


def test_a_mistyped_target_offers_the_nearest(tmp_path):
    outcome = tiny_project(tmp_path, with_model=False).command_line("reports/tiny/figures/score.png", check=False)
    assert "Did you mean 'reports/tiny/figures/scores.png'?" in only_error(outcome)
