from hypothesis import given
from hypothesis import strategies as st

from robust_tcav.cavs.split import split


@given(st.lists(st.integers(0, 9), min_size=2, max_size=40), st.integers(0, 99))
def test_a_split_never_parts_a_group(patients, seed):
    patients = [20, 21, *patients, 22, 23]  # each side has two of its own; the others may be on both
    photos = [str(number) for number in range(len(patients))]
    middle, groups = len(photos) // 2, dict(zip(photos, map(str, patients), strict=True))
    training, held_out = split(photos[:middle], photos[middle:], 0.33, seed, groups)
    assert sorted([*training, *held_out]) == list(range(len(photos)))
    assert not {patients[row] for row in training} & {patients[row] for row in held_out}
    assert all(min(rows) < middle <= max(rows) for rows in (training, held_out))
