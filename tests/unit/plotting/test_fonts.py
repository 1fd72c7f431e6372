import io
import logging

from matplotlib.figure import Figure

from robust_tcav.plotting.fonts import font_families, telling_of_missing_fonts
from robust_tcav.plotting.theme import themed, wrapped


def warnings_for(text, caplog):
    with caplog.at_level(logging.INFO), themed(), telling_of_missing_fonts():
        (figure := Figure((1, 1))).text(0, 0, text)
        figure.savefig(io.BytesIO(), format="png")
    return [record.getMessage() for record in caplog.records if record.name.startswith("robust_tcav")]


def test_chinese_and_japanese_are_drawn_where_a_font_has_them_and_else_reported(caplog):
    assert len(warnings_for("斑马 しまうま", caplog)) == (len(font_families()) == 1)


def test_a_character_that_no_font_has_is_reported_with_the_cure(caplog):
    [warning] = warnings_for("\U0010fffd", caplog)
    assert "Install a font" in warning


def test_a_wide_character_takes_the_room_of_two():
    assert wrapped("一二三四五六七八", 8) == "一二三四\n五六七八"
