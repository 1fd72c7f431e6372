import pandas as pd

from robust_tcav.plotting import panels


def test_a_figure_leaves_what_it_has_no_room_for_to_the_table(monkeypatch):
    monkeypatch.setattr(panels, "MOST_PANELS", 5)
    table = pd.DataFrame({"title": title, "layer": layer, "row": "mean"} for title in "abcde" for layer in "xy")
    figure, drawn = panels.RowLayout("title", "layer", "row", "score", 0.5).build(table, [])
    assert [panel.table["title"].item() for panel in drawn] == list("aabb")
    assert [text.get_text() for text in figure.texts] == ["a", "b", "3 more are in the table."]
