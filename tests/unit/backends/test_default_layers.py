import pytest

from robust_tcav.backends.info import reaching_last_stage


def blocks(*counts):
    """Of stages that each halve the sides."""
    return [(56 >> stage, 56 >> stage, 8) for stage, count in enumerate(counts) for _ in range(count)]


@pytest.mark.parametrize(
    ("shapes", "chosen", "deepest"),
    [(blocks(3, 4, 6, 3), [6, 9, 12], 14), (blocks(2, 2, 2, 2), [3, 4, 6], 6), ([(197, 8)] * 12, [4, 7, 9], 9)],
    ids=["ResNet-50", "ResNet-18", "ViT"],
)
def test_the_deepest_default_layer_is_in_the_last_stage(shapes, chosen, deepest):
    assert reaching_last_stage(chosen, shapes) == [*chosen[:2], deepest]
