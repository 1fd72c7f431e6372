import errno
import os

import pytest

from robust_tcav.core.messages import DISK_FULL, StudyError, explained
from robust_tcav.core.own_code import loading

FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_full_disk_gets_its_cures_also_inside_another_error():
    outer = StudyError("Could not download it. Check the connection.")
    outer.__cause__ = FULL
    assert explained(FULL) == explained(outer) == DISK_FULL
    assert "robust-tcav clean" in DISK_FULL
    assert "--data-dir" in DISK_FULL


def test_a_full_model_cache_has_another_cure():
    with pytest.raises(StudyError) as raised, loading("hf://a/b"):
        raise FULL
    assert "HF_HOME" in explained(raised.value)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:p@ss/w0rd@host/a.zip", "https://***@host/a.zip"),
        ("https://token@host/a.zip", "https://***@host/a.zip"),
        ('{"archive": "https://host/a.zip?sig=a%2F&se=1", "b": 1}', '{"archive": "https://host/a.zip?***", "b": 1}'),
        ("Get https://host:8080/a@b.zip?sig=1.", "Get https://host:8080/a@b.zip?***."),
        ("http://ann:pw@host/a.zip?name=a@b&sig=1", "http://***@host/a.zip?***"),
        ("http://ann:my p?w@host/my data.zip?sig=1", "http://***@host/my data.zip?***"),
        ("hf://owner/net@main", "hf://owner/net@main"),
    ],
)
def test_an_error_hides_the_secrets_of_an_address(text, shown):
    assert str(StudyError(text)) == shown
