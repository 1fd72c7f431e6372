import h5py
import numpy as np
import pytest

from robust_tcav.core.checksums import seal
from robust_tcav.core.messages import StudyError
from robust_tcav.store.packs import PackWriter, Store

VALUES = np.arange(6 * 2 * 3, dtype=np.float32).reshape(6, 2, 3)


@pytest.fixture
def shelf(tmp_path):
    def shelf():
        return Store(tmp_path).activations("outer/inner")

    shelf().add(list("abc"), VALUES[:3])
    shelf().add(list("def"), VALUES[3:])
    return shelf


def test_rows_come_back_in_the_order_asked_across_packs(shelf):
    rows = shelf().rows(list("fafc"))
    assert rows.shape == (4, 6)
    np.testing.assert_array_equal(rows[1:, 2:99], VALUES.reshape(6, 6)[[0, 5, 2], 2:])


def test_a_truncated_pack_holds_nothing(shelf):
    pack, _ = shelf().index["a"]
    pack.write_bytes(pack.read_bytes()[:-10])
    assert set(shelf().index) == set("def")


def test_a_newer_format_is_refused(shelf):
    with h5py.File(pack_name := shelf().index["a"][0], "r+") as pack:
        pack.attrs["format_version"] = 99
    seal(pack_name)
    with pytest.raises(StudyError, match="newer Robust TCAV"):
        shelf().rows(["a"])


def test_work_done_before_a_failure_is_kept(shelf):
    with pytest.raises(StudyError), PackWriter() as writer:
        writer.add(shelf(), "g", VALUES[0])
        raise StudyError("the next photo is damaged")
    assert set(shelf().index) == set("abcdefg")
