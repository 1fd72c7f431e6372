import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from damage import DAMAGES, damage
from robust_tcav.core import checksums
from robust_tcav.core.checksums import checksum_file, save_checksums, verify_checksum, write_checksum


@given(st.binary(min_size=1, max_size=300), st.sampled_from(DAMAGES), st.integers(0, 99), st.booleans())
def test_any_damage_is_noticed_in_a_file_and_within_a_folder(tmp_path_factory, content, how, seed, is_folder):
    file = (folder := tmp_path_factory.mktemp("sealed")) / "file"
    file.write_bytes(content := b"\x01" * 9 + content)
    write_checksum(recorded := folder if is_folder else file)
    assert verify_checksum(recorded)
    damage(file, how, seed)
    assert verify_checksum(recorded) == (file.exists() and file.read_bytes() == content)


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_record_never_vouches_for_other_content(tmp_path, how, seed):
    (file := tmp_path / "file").write_text("one")
    write_checksum(file)
    damage(checksum_file(file), how, seed)
    file.write_text("other")
    assert not verify_checksum(file)


@pytest.mark.parametrize("since", ["touched", "restarted"])
def test_a_file_is_read_again_only_once_it_was_touched_or_the_machine_restarted(tmp_path, monkeypatch, since):
    (file := tmp_path / "file").write_text("one")
    write_checksum(file)
    read, checksum = [], checksums._checksum  # noqa: SLF001
    monkeypatch.setattr(checksums, "_checksum", lambda path: read.append(path) or checksum(path))
    assert (verify_checksum(file), read) == (True, [])
    os.utime(file if since == "touched" else checksum_file(file), (0, 0))
    assert (verify_checksum(file), verify_checksum(file), read) == (True, True, [file])
    save_checksums()
    assert (verify_checksum(file), read) == (True, [file])
