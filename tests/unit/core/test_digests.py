import hashlib
import os

import pytest

from robust_tcav.core import digests


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_a_remembered_digest_notices_an_edit_that_keeps_size_and_date(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(digests, "SETTLING_NS", -(10**9))
    file = tmp_path / "photo"
    file.write_bytes(b"one")
    before = file.stat()
    digests.digests_in(tmp_path, ["photo"], cache)
    with monkeypatch.context() as unread:
        unread.setattr(digests, "digest_of_file", None)
        assert digests.digests_in(tmp_path, ["photo"], cache) == [hashlib.sha256(b"one").hexdigest()]
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # the file system's clock ticks coarsely
        file.write_bytes(b"two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digests.digests_in(tmp_path, ["photo"], cache) == [hashlib.sha256(b"two").hexdigest()]
