import h5py
import numpy as np
import pytest

from robust_tcav.core.checksums import write_checksum
from robust_tcav.core.messages import StudyError
from robust_tcav.store.packs import PackWriter, Store

VALUES = np.arange(6 * 2 * 3, dtype=np.float32).reshape(6, 2, 3)


@pytest.fixture
def row_store(tmp_path):
    def row_store():
        return Store(tmp_path).activations("outer/inner")

    row_store().add(list("abc"), VALUES[:3])
    row_store().add(list("def"), VALUES[3:])
    return row_store


def test_rows_come_back_in_the_order_asked_across_packs(row_store):
    rows = row_store().rows(list("fafc"))
    assert rows.shape == (4, 6)
    np.testing.assert_array_equal(rows[1:, 2:99], VALUES.reshape(6, 6)[[0, 5, 2], 2:])


def test_a_truncated_pack_holds_nothing(row_store):
    pack, _ = row_store().index["a"]
    pack.write_bytes(pack.read_bytes()[:-10])
    assert set(row_store().index) == set("def")


def test_a_newer_format_is_refused(row_store):
    with h5py.File(pack_name := row_store().index["a"][0], "r+") as pack:
        pack.attrs["format_version"] = 99
    write_checksum(pack_name)
    with pytest.raises(StudyError, match="newer Robust TCAV"):
        row_store().rows(["a"])


def test_work_done_before_a_failure_is_kept(row_store):
    with pytest.raises(StudyError), PackWriter() as writer:
        writer.add(row_store(), "g", VALUES[0])
        raise StudyError("the next image is damaged")
    assert set(row_store().index) == set("abcdefg")


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("size", [1e-20, 1, 1e6])
def test_a_row_in_fewer_bits_is_within_half_a_step_in_any_slice(tmp_path, bits, size):
    values = (size * np.random.default_rng(0).uniform(-1, 1, (4, 150))).astype("f4") * np.float32([[1], [1], [0], [1]])
    Store(tmp_path).logits().add(list("abc"), values[:3], bits=bits)
    (row_store := Store(tmp_path).logits()).add(["d"], values[3:])
    for columns in (slice(None), slice(63, 65), slice(70, 149), slice(128, 999)):
        found, known = row_store.rows(list("dcab"))[:, columns], values[[3, 2, 0, 1], columns]
        np.testing.assert_array_equal(found[:2], known[:2])
        np.testing.assert_allclose(found, known, atol=0.51 * size / (2 ** (bits - 1) - 1))
    before = row_store.rows(["b"])[:, :]
    assert row_store.keep_only(["b"], dry_run=False) > 0
    np.testing.assert_allclose(Store(tmp_path).logits().rows(["b"])[:, :], before, rtol=1e-6)
