import io
import re

from robust_tcav.runner import screen

LINES = ["scoring", "a: 10 of 90 images ...", "a: 50 of 90 images ...", "drawing figures", "dream: at conv2 ..."]


def shown_on(stream):
    own = screen.Screen(stream)
    for line in LINES:
        own.show(line)
    own.close()
    return stream.getvalue()


def test_a_log_gets_ongoing_work_only_after_a_silence(monkeypatch):
    assert shown_on(io.StringIO()).splitlines() == ["scoring", "drawing figures"]
    monkeypatch.setattr(screen, "SILENCE", -1)
    assert shown_on(io.StringIO()).splitlines() == LINES


def test_a_terminal_shows_ongoing_work_and_writes_over_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    (terminal := io.StringIO()).isatty = lambda: True
    written = shown_on(terminal)
    assert all(line in written for line in LINES)
    rows = re.sub(r"\x1b\[\?25[hl]", "", written).replace("\n\r\x1b[1A", "").split("\n")  # without the cursor's moves
    assert [row.rpartition("\x1b[2K")[2] for row in rows] == ["scoring", "drawing figures", ""]
