import logging
import shutil
import traceback
import zipfile
from pathlib import Path

import pooch
import pytest

from projects import write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.images import archives
from robust_tcav.images.archives import fetch_archive, url_of
from servers import serving

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def no_pause_between_attempts(monkeypatch):
    monkeypatch.setattr(pooch.core.time, "sleep", lambda seconds: None)


@pytest.fixture
def destination(tmp_path):
    return tmp_path / "archives" / "unpacked"


def pack(tmp_path, form="zip"):
    write_photos(tmp_path / "source" / "set" / "striped", 3, seed=0)
    # Always under this name: the form is told by content, as one of the public archives needs.
    return Path(shutil.make_archive(tmp_path / "made", form, tmp_path / "source")).rename(tmp_path / "set.tar.gz")


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_a_broken_download_is_tried_again(tmp_path, destination, form, caplog):
    archive = pack(tmp_path, form)
    with serving(tmp_path, broken_answers=2) as (address, requests), caplog.at_level(logging.INFO):
        fetch_archive(f"{address}/{archive.name}", digest_of_file(archive), destination)
    assert len(requests) == 3
    assert (destination / "set/striped/002.png").read_bytes() == (tmp_path / "source/set/striped/002.png").read_bytes()
    assert list(destination.parent.iterdir()) == [destination]
    assert "downloaded set.tar.gz" in caplog.text


def test_a_download_that_keeps_failing_leaves_nothing(tmp_path, destination):
    archive = pack(tmp_path)
    with serving(tmp_path, broken_answers=99) as (address, _), pytest.raises(StudyError, match="in 4 attempts"):
        fetch_archive(f"{address}/{archive.name}", digest_of_file(archive), destination)
    assert list(destination.parent.iterdir()) == []


@pytest.mark.parametrize("name", ["set.tar.gz", "missing.zip"])
def test_no_message_repeats_an_addresss_password_or_signature(tmp_path, destination, caplog, name):
    pack(tmp_path)
    with serving(tmp_path) as (address, _), caplog.at_level(logging.INFO), pytest.raises(StudyError) as raised:
        fetch_archive(f"{address.replace('//', f'//ann:{SECRET}@')}/{name}?sig={SECRET}", "0" * 64, destination)
    assert name in str(raised.value)
    assert SECRET not in "".join([*traceback.format_exception(raised.value), caplog.text])


def test_a_wrong_checksum_gives_the_right_one_after_one_download(tmp_path, destination):
    archive = pack(tmp_path)
    with serving(tmp_path) as (address, requests), pytest.raises(StudyError, match=digest_of_file(archive)):
        fetch_archive(f"{address}/{archive.name}", "0" * 64, destination)
    assert (len(requests), list(destination.parent.iterdir())) == (1, [])


def test_an_archive_cannot_write_outside_its_folder(tmp_path, destination):
    with zipfile.ZipFile(archive := tmp_path / "climbing.zip", "w") as zipped:
        zipped.writestr("../../escaped.png", "x")
    with pytest.raises(StudyError, match="points outside"):
        fetch_archive(str(archive), digest_of_file(archive), destination)
    assert list(tmp_path.rglob("escaped.png")) == []


def test_an_archive_past_the_limit_is_refused(tmp_path, destination, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 300)
    archive = pack(tmp_path)
    with pytest.raises(StudyError, match="unpacks to more than"):
        fetch_archive(str(archive), digest_of_file(archive), destination)
    assert not destination.exists()


def test_a_file_that_is_no_archive_is_refused(tmp_path, destination):
    (page := tmp_path / "login.html").write_text("<html>")
    with pytest.raises(StudyError, match="not a readable zip or tar"):
        fetch_archive(str(page), digest_of_file(page), destination)


def test_a_hugging_face_address_is_the_one_that_its_client_would_use():
    from huggingface_hub import hf_hub_url

    expected = hf_hub_url("owner/set", "sub/photos.tar", repo_type="dataset", endpoint="https://huggingface.co")
    assert url_of("hf://datasets/owner/set/sub/photos.tar") == expected
