import re

import pytest

from projects import REPOSITORY
from robust_tcav.images.settings import TableKeys
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from robust_tcav.study.reading import read_study
from robust_tcav.study.schema import Model
from rows import some


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]
    prose = {page: re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL) for page in pages}
    links = [(page, *link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose[page])]
    for page, file, anchor in some(links):
        target = page.parent / file if file else page
        assert target.exists(), (page.name, file)
        assert not anchor or anchor in anchors_of(target), (page.name, file, anchor)


def test_the_gallery_has_every_figure_with_its_current_caption():
    gallery = text_of(REPOSITORY / "docs" / "gallery.md")
    assert [name for name, entry in FIGURES.items() if entry.how_to_read not in gallery] == []


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_every_setting_of_an_experiment_is_documented(name, kind):
    manual = "".join(
        text_of(REPOSITORY / "docs" / f"{page}.md")
        for page in ("experiments", "inspections", "words", "discovery", "repair")
    )
    keys = [name, *(field.alias or key for key, field in kind.model_fields.items())]
    assert [key for key in keys if not re.search(f"`{key}[`:]", manual)] == []


def test_every_key_of_a_model_is_documented():
    assert [key for key in Model.model_fields if f"`{key}`" not in text_of(REPOSITORY / "docs" / "study.md")] == []


def test_every_key_of_a_table_is_documented():
    assert [key for key in TableKeys.model_fields if f"`{key}`" not in text_of(REPOSITORY / "docs" / "tables.md")] == []


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/study.md",
        "docs/moving.md",
        "docs/pytorch.md",
        "docs/words.md",
        "docs/discovery.md",
        "docs/repair.md",
    ],
)
def test_a_pages_example_is_a_valid_study(page, tmp_path):
    (file := tmp_path / "study.yaml").write_text(
        re.findall("```yaml(.*?)```", text_of(REPOSITORY / page), re.DOTALL)[0]
    )
    assert "zebra" in read_study(file).classes
