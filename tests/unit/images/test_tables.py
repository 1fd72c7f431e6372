"""Photos chosen from a table, as data sets ship them and as spreadsheets save them."""

from pathlib import Path

import openpyxl
import pytest

from projects import write_photos
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import checked
from robust_tcav.images.tables import reader
from robust_tcav.study.schema import Study
from robust_tcav.study.set_files import builder_for

CLEAN = """id,site,ruler,male,patient
000,back,1,1,A1
001,face,0,-1,A1
002,back,1,-1,B2
003,forêt,1,1,C3
004,NA,0,1,D4
005,back,0,-1,
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]
ASKED = {"where": {"ruler": 1, "site": ["back", "forêt"]}, "group": "patient"}


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos", 6, 0)


def chosen(content, name="labels.csv", **keys):
    if isinstance(content, list):
        workbook = openpyxl.Workbook()
        for row in content:
            workbook.active.append(row)
        workbook.save(name := "labels.xlsx")
    elif content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    concept = {"table": name, "root": "photos", "file": "{id}.png"} | keys
    study = {"name": "s", "models": {"m": {"train": {}}}, "classes": {"zebra": "photos"}, "negatives": "photos"}
    source = builder_for(checked(Study, study | {"concepts": {"c": concept}}), "m", None).sources().concepts["c"]
    return source.read(source.folder.parent / "digests")


def names(photos):
    return sorted(name.removesuffix(".png") for name in photos.files.values())


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "012345"),
        ({"site": "back"}, "025"),
        ({"site": ["face", "NA"]}, "14"),
        ({"ruler": [1]}, "023"),
        ({"ruler": False}, "145"),
        ({"male": -1}, "125"),
        ({"male": "+1", "ruler": "yes"}, "03"),
        ({"patient": None}, "5"),
    ],
)
def test_where_takes_any_of_a_columns_values_and_all_of_the_columns(where, expected):
    assert names(chosen(CLEAN, where=where)) == [f"00{digit}" for digit in expected]


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        ("\ufeff" + CLEAN, {"encoding": "UTF8"}),
        ("\n,,,,\n" + CLEAN.replace("\n002", "\n\n,,,,\n002") + " , ,,,\n\n", {}),
        (CLEAN.upper(), {}),
        (CLEAN.replace("000,back,1", "000,back.,1."), {}),
        (CLEAN.replace(",", " , ").replace("\n", "\xa0\n"), {}),
        (CLEAN.replace("\n00", "\n"), {}),
        (CLEAN.replace("\n00", "\n00000"), {}),
        (CLEAN.replace(",1,", ",1.0,").replace("\n002", "\n2.0"), {}),
        (CLEAN.replace(",1,", ",TRUE,"), {}),
        (CLEAN.replace("1\n", "1,\n"), {}),
        ("\n".join(", ".join(f'"{cell}"' for cell in row) for row in ROWS), {}),
        (CLEAN.replace(",", ";"), {"separator": ";"}),
        (CLEAN.replace(",", "\t"), {"name": "labels.tsv"}),
        (CLEAN.replace(",", "   "), {"separator": "spaces"}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {"separator": "tab", "encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("cp1252"), {}),
        ("Lesions of 2024\n\n" + CLEAN, {"header_row": 3}),
        ('"Lesions\nof 2024"\n\n' + CLEAN, {"header_row": 3}),
        (("Lesions of 2024\n\n" + CLEAN).replace("\n", "\r"), {"header_row": 3}),
        (',"Lesions\nof 2024",\n,,\n' + CLEAN, {"header_row": 3}),
        (CLEAN.replace(",1,", ",1.000000,"), {}),
        (CLEAN.replace("face", '"itchy, raised, dark, wide, flat\n2, or more"'), {}),
        (CLEAN.replace("face", '"face,\nleft"').replace("NA", '"a,b,c,d,e\nf"'), {}),
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {}),
        (CLEAN.replace(",1,", ",1E+00,"), {}),
        ("Lesions by id and site\n\n" + CLEAN, {}),
        ('"Lesions\nof 2024"\n\n' + CLEAN.replace(",", "|"), {}),
        ("sep=;\r\n" + CLEAN.replace(",", ";"), {}),
        ("sep=#\n" + CLEAN.replace(",", "#"), {}),
        ([["Lesions of 2024"], [], *ROWS], {}),
        (ROWS, {}),
        ([ROWS[0], [], *([int(a), b, c == "1", int(d), e] for a, b, c, d, e in ROWS[1:])], {}),
        ([[], ["Lesions of 2024"], [], *ROWS], {"header_row": 4}),
        ([[], [], *ROWS], {"sheet": "sheet"}),
    ],
)
def test_a_table_as_it_is_really_saved_gives_the_same_photos_and_groups(content, keys):
    clean, found = chosen(CLEAN, "clean.csv", **ASKED), chosen(content, **ASKED, **keys)
    assert names(found) == ["000", "002", "003"]
    assert (found, found.group_count) == (clean, 3)


@pytest.mark.parametrize(
    ("content", "keys", "told"),
    [
        (CLEAN.replace(",", ";"), {"separator": ",", "group": "patient"}, 'Give separator: ";".'),
        (f"Title\n{CLEAN}{CLEAN}", {}, "could be row 2 or 9"),
        ("Title\nid;a,id\n", {}, 'could be divided by "," or ";"'),
        (CLEAN.replace(",", ";"), {"where": {"rulr": 1}}, "Did you mean 'ruler'?"),
        (CLEAN, {"where": {"site": {"min": 1}}}, "row 2 of labels.csv has 'back' under site, which is not clearly"),
        ('id,age\n0,"1,250"\n', {"where": {"age": {"min": 1}}}, "not clearly a number"),
        (CLEAN, {"where": {"male": {"above": 1}}}, "has above 1 under male. Its numbers run from -1 to 1."),
        ("id,sex,age\n0,m,70\n1,f,20\n", {"where": {"sex": "f", "age": {"min": 60}}}, "meets sex and age at once"),
        (CLEAN, {"where": {"male": {"least": 1}}}, "unknown key 'least'"),
        (CLEAN.replace("face", '"').replace("NA", '"'), {}, "starts with a quote and runs on into the next rows"),
        (
            'id,ruler,note\n0,1,"a\nb"\n1,1,"\n2,1\n3,1,"\n',
            {},
            "row 3 of labels.csv has a cell that starts with a quote",
        ),
        ("Title\n" + CLEAN.replace("000,back", "000,back, low, left"), {"header_row": 2}, "in line 3,"),
        (CLEAN.replace("002,back,1", "002,back,1.000"), {"where": {"ruler": 1}}, "may be 1 or a thousand times that"),
        (CLEAN, {"header_row": 2}, "Give header_row: 1."),
        (CLEAN.replace("ê", "、").encode("cp932"), ASKED, "encoding: cp932"),
        (CLEAN, {"encoding": "ansi-ish"}, "unknown encoding"),
        (CLEAN, {"where": {"rulr": 1}}, "no column 'rulr' in row 1, its header. Did you mean 'ruler'?"),
        (CLEAN, {"where": {"male": 0}}, "has '0' under male. It has 1 (3 rows) and -1 (3 rows)."),
        (CLEAN, {"where": {"site": ["back", "bak"]}}, "has 'bak' under site. It has back (3 rows), face (1 row)"),
        (CLEAN, {"where": {"site": "face", "ruler": 1}}, "meets site and ruler at once"),
        (CLEAN + "\n017,back,1,1,E5\n", {}, "lacks 1 of the 7 images that labels.csv lists: 017.png (row 9)."),
        ([*ROWS, [], [17]], {}, "17.png (row 9)"),
        (CLEAN, {"file": "{id}.jpg"}, "Check root and file. The folder has files such as 003.png."),
        (CLEAN, {"file": {"id": None}}, "put it in quotes"),
        (CLEAN, {"file": None}, "a table needs file"),
        (CLEAN.replace("face", "face, left"), {}, "Row 3 of"),
        (CLEAN.replace("000,back", "000,back, low, left"), {}, "cannot be read"),
        (CLEAN.replace("face", '"face'), {}, "quotes at both ends"),
        (CLEAN.replace("male", "RULER"), {"where": {"Ruler": 1}}, "2 columns named 'Ruler'"),
        (CLEAN + "000,back,1,1,Z9\n", {"group": "patient"}, "lists 000.png again"),
        (CLEAN.splitlines()[0], {}, "no rows under its header"),
        ("", {}, "starts empty"),
        (CLEAN, {"name": "labels.xlsx"}, "Save it again as .xlsx"),
        (CLEAN, {"name": "labels.xls"}, "Save it as .xlsx or as CSV"),
        (ROWS, {"sheet": "Labels"}, "no sheet 'Labels'"),
        (None, {}, "there is no table at"),
        (CLEAN, {"where": {"ruler": 1}, "sample": 4}, "sample needs 4 images, but labels.csv gives 3 images"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_cure(content, keys, told):
    with pytest.raises(StudyError, match=r"concepts\.c") as error:
        chosen(content, **keys)
    assert told in str(error.value)


def test_samples_under_different_conditions_overlap_only_by_chance(tmp_path):
    write_photos(tmp_path / "photos", 200, 0)
    table = "id,ill,ruler\n" + "".join(f"{number},1,1\n" for number in range(200))
    ill, ruler, respelt = (
        set(names(chosen(table, where=where, sample=20))) for where in ({"ill": 1}, {"ruler": 1}, {"Ruler": "yes"})
    )
    assert (len(ill & ruler) < 10, respelt) == (True, ruler)  # chance gives 2


def test_missing_photos_may_be_skipped_and_are_still_named():
    photos = chosen(CLEAN + "017,back,1,1,E5\n", skip_missing=True)
    assert (len(photos.files), photos.missing) == (6, ["017.png (row 8)"])


def test_photos_are_found_in_subfolders_and_in_other_letter_case():
    for number, file in enumerate(sorted(Path("photos").iterdir())):
        (folder := Path(f"photos/part {1 + number // 2}")).mkdir(exist_ok=True)
        file.rename(folder / file.name.replace("2.png", "2.PNG"))
    assert sorted(chosen(CLEAN, **ASKED).files.values()) == ["part 1/000.png", "part 2/002.PNG", "part 2/003.png"]
    assert list(chosen("image\npart 2\\002.PNG\n", file="image").files.values()) == ["part 2/002.PNG"]


def test_a_mask_does_not_stand_in_for_a_missing_photo():
    write_photos(Path("photos/masks"), 6, 1)
    Path("photos/002.png").unlink()
    with pytest.raises(StudyError, match=r"lacks 1 of the 3 images .* 002\.png \(row 4\)"):
        chosen(CLEAN, **ASKED)


def test_a_workbook_is_read_as_it_looks():
    workbook = openpyxl.Workbook()
    workbook.active.sheet_state, shown = "hidden", workbook.create_sheet("Labels")
    for row in [["Lesions of 2024"], ["id", "signs"], *ROWS]:
        shown.append(row)
    for cells in ("A1:E1", "A2:A3", "B2:D2", "C6:C7", "E4:E5"):
        shown.merge_cells(cells)
    workbook.save("labels.xlsx")
    for keys in (ASKED, {"group": "patient"}):
        assert chosen(None, "labels.xlsx", header_row=3, **keys) == chosen(CLEAN, **keys)


def test_ids_that_differ_only_in_their_zeros_are_never_confused(tmp_path):
    (tmp_path / "photos/005.png").rename(tmp_path / "photos/2.png")
    assert names(chosen("id,ruler\n002,1\n2,0\n", where={"ruler": 1})) == ["002"]
    for content in ("id,ruler\n2,1\n2,0\n", "id,ruler\n02,1\n"):
        with pytest.raises(StudyError, match="keep their zeros"):
            chosen(content, where={"ruler": 1})


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MOST_BYTES", 100)
    for content in (CLEAN, ROWS):
        with pytest.raises(StudyError, match="holds more than"):
            chosen(content)


@pytest.mark.parametrize(
    ("keys", "matched"),
    [
        ({"match": ["site"]}, ["male", "site"]),
        ({"negatives": {"pool": {"table": "labels.csv", "file": "id", "where": {"ruler": 0}}}}, ["male"]),
        ({"negatives": {"pool": {"table": "other.csv", "file": "id"}, "match": "age"}}, ["age"]),
        ({"negatives": "photos"}, None),
    ],
)
def test_a_concepts_own_keys_do_not_drop_the_studys_match(keys, matched):
    rows = {"table": "labels.csv", "file": "id"}
    study = {"name": "s", "models": {"m": {"train": {}}}, "classes": {"zebra": "photos"}}
    study |= {"concepts": {"c": rows | keys}, "negatives": {"pool": rows, "match": "male"}}
    assert checked(Study, study).question("m").negatives_of["c"].match == matched


def test_another_encoding_does_no_harm_in_a_column_that_is_not_used():
    assert chosen(CLEAN.replace("ê", "、").encode("cp932"), where={"ruler": 1}) == chosen(CLEAN, where={"ruler": 1})


AGES = "id;age;note\n0;39,5;é\n1;40;\n2;;\n3;59,9;\n4;60;\n5;NA;\n".encode("cp1252")


@pytest.mark.parametrize(
    ("age", "expected"),
    [
        ({"min": 40, "max": 60}, "134"),
        ([{"below": -5}, {"min": 40, "max": 60}], "134"),
        ({"above": 40, "below": 60}, "3"),
        ([{"below": 40}, {"min": "59.95"}, None], "024"),
    ],
)
def test_where_takes_ranges(age, expected):
    assert names(chosen(AGES, where={"age": age})) == [f"00{digit}" for digit in expected]


@pytest.mark.parametrize(("bands", "expected"), [(20, "abcbdc"), ([60, 40], "abcbdc"), ([50], "aabccb")])
def test_match_takes_bands(bands, expected):
    pool = {"pool": {"table": "labels.csv", "file": "id"}}
    photos = chosen(AGES, match=[{"age": bands}], negatives=pool)
    strata = [photos.strata[photo] for photo in sorted(photos.files, key=photos.files.get)]
    assert [*map(strata.index, strata)] == [*map(expected.index, expected)]


@pytest.mark.parametrize(
    ("of_class", "of_concept", "matched", "bands"),
    [
        ({}, {}, ["diagnosis"], {}),
        ({}, {"match": ["site"]}, ["diagnosis", "site"], {}),
        ({}, {"match": []}, None, {}),
        ({}, {"where": {"Diagnosis": "naevus"}}, None, {}),
        ({"table": "other.csv"}, {}, None, {}),
        ({"where": {"age": {"min": 60}}}, {}, ["age"], {"age": [60]}),
    ],
)
def test_a_concept_is_matched_on_the_columns_that_choose_the_class(of_class, of_concept, matched, bands):
    rows = {"table": "labels.csv", "file": "id"}
    study = {"name": "s", "models": {"m": {"train": {}}}, "negatives": {"pool": rows}}
    study["classes"] = {"melanoma": rows | {"where": {"diagnosis": "melanoma"}} | of_class}
    study["concepts"] = {"ruler": rows | {"where": {"ruler": 1}} | of_concept}
    negatives = checked(Study, study).question("m").negatives_of["ruler"]
    assert (negatives.match, negatives.bands) == (matched, bands)
