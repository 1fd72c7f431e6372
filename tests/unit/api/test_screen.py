import io

from robust_tcav.api import screen

LINES = ["scoring", "a: 10 of 90 photos ...", "a: 50 of 90 photos ...", "drawing figures", "dream: at conv2 ..."]


def shown_on(stream):
    own = screen.Screen(stream)
    for line in LINES:
        own.show(line)
    own.clear()
    return stream.getvalue()


def test_a_log_gets_ongoing_work_only_after_a_silence(monkeypatch):
    assert shown_on(io.StringIO()).splitlines() == ["scoring", "drawing figures"]
    monkeypatch.setattr(screen, "SILENCE", -1)
    assert shown_on(io.StringIO()).splitlines() == LINES


def test_a_terminal_shows_ongoing_work_and_writes_over_it():
    (terminal := io.StringIO()).isatty = lambda: True
    written = shown_on(terminal)
    assert all(line in written for line in LINES)
    assert [row.rpartition(screen.CLEAR_LINE)[2] for row in written.split("\n")] == ["scoring", "drawing figures", ""]
