import pandas as pd

from robust_tcav.plotting import panels


def test_a_figure_leaves_what_it_has_no_room_for_to_the_table(monkeypatch):
    monkeypatch.setattr(panels, "MOST_PANELS", 5)
    table = pd.DataFrame({"title": title, "layer": layer, "row": "mean"} for title in "abcde" for layer in "xy")
    figure, drawn = panels.RowLayout("title", "layer", "row", "score", 0.5).build(table, [])
    assert [panel.table["title"].item() for panel in drawn] == list("aabb")
    assert [text.get_text() for text in figure.texts] == ["a", "b", "3 more are in the table."]


def test_of_many_concepts_the_strongest_are_drawn_with_the_controls():
    keys = {"model": "m", "class": "c", "layer": "x", "is_control": False}
    table = pd.DataFrame(keys | {"concept": str(n), "alignment": n * (-1) ** n} for n in range(200))
    table = pd.concat([panels.strongest_first(table, "alignment"), table[:1].assign(concept="random", is_control=True)])
    figure, [panel] = panels.RowLayout("class", "layer", "concept", "alignment", 0).build(table, [])
    assert list(panel.table["concept"]) == [*map(str, range(199, 179, -1)), "random"]
    assert figure.texts[0].get_text() == "c: 20 of 200"
