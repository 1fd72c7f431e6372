import pytest

from robust_tcav.core.files import decoded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["1,✓\n2,✗\n" * 250, "1,猫\n2,犬\n" * 250, "encoding: cp1252\nname: zèbre\n"], ids=len)
def test_unicode_is_never_taken_for_cp1252(text, encoding):
    assert decoded(text.encode(encoding)) == text
