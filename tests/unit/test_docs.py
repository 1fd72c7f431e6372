import re
import runpy
import tomllib

import pytest
import yaml

from projects import REPOSITORY
from robust_tcav.images.settings import TableKeys
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from robust_tcav.study.reading import read_study
from robust_tcav.study.schema import Model
from rows import some

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/*.md"))]
TEXT_SUFFIXES = (".py", ".smk", ".yaml", ".html", ".jinja")
SMALLEST_STUDY = {
    "models": {
        "resnet18": {"source": "hf://timm/resnet18.a1_in1k", "layers": ["stack1_block1_out", "stack2_block1_out"]}
    },
    "classes": {"zebra": "photos/zebra", "horse": "photos/horse", "climbing": "photos/climbing"},
    "concepts": {"striped": "photos/striped", "logo": {"stamp": "logo.png"}},
    "negatives": {"pool": "photos/random"},
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    prose = {page: re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL) for page in PAGES}
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose[page])]
    for page, file, anchor in some(links):
        target = page.parent / file if file else page
        assert target.exists(), (page.name, file)
        assert not anchor or anchor in anchors_of(target), (page.name, file, anchor)


def test_every_page_that_another_file_names_exists():
    folders = ("workflow", "rules", "profiles", "studies", "measurements", "benchmarks")
    files = [file for folder in folders for file in (REPOSITORY / folder).rglob("*") if file.suffix in TEXT_SUFFIXES]
    named = [(file.name, page) for file in files for page in re.findall(r"docs/[\w-]+\.md", text_of(file))]
    assert [(file, page) for file, page in some(named) if not (REPOSITORY / page).exists()] == []


def test_the_gallery_has_every_figure_with_its_current_title():
    gallery = text_of(REPOSITORY / "docs" / "gallery.md")
    assert [name for name, entry in FIGURES.items() if f"`{name}`: {entry.title}\n" not in gallery] == []


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_every_setting_of_an_experiment_is_documented(name, kind):
    manual = "".join(
        text_of(REPOSITORY / "docs" / f"{page}.md") for page in ("experiments", "words", "discovery", "repair")
    )
    keys = [name, *(field.alias or key for key, field in kind.model_fields.items())]
    assert [key for key in keys if not re.search(f"`{key}[`:]", manual)] == []


def test_every_key_of_a_model_is_documented():
    assert [key for key in Model.model_fields if f"`{key}`" not in text_of(REPOSITORY / "docs" / "study.md")] == []


def test_every_key_of_a_table_is_documented():
    assert [key for key in TableKeys.model_fields if f"`{key}`" not in text_of(REPOSITORY / "docs" / "images.md")] == []


def test_the_readme_lists_every_page():
    readme = text_of(REPOSITORY / "README.md").partition("## Manual")[2]
    assert [page.name for page in PAGES if page.parent.name == "docs" and f"(docs/{page.name})" not in readme] == []


def test_the_python_reference_is_current():
    script = runpy.run_path(str(REPOSITORY / "docs" / "make_reference.py"))
    assert text_of(script["PAGE"]) == script["reference"](), "Run python docs/make_reference.py"


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads(text_of(REPOSITORY / "pyproject.toml"))["project"]["version"]
    assert yaml.safe_load(text_of(REPOSITORY / "CITATION.cff"))["version"] == version
    assert f"\n## {version}\n" in text_of(REPOSITORY / "CHANGELOG.md")


def yaml_examples():
    for page in PAGES:
        for number, block in enumerate(re.findall("```yaml\n(.*?)```", text_of(page), re.DOTALL), 1):
            if "script:" not in block:  # a CI job, which integration/pipeline/test_reliance.py runs
                yield pytest.param(block, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("example", list(yaml_examples()))
def test_every_yaml_example_is_a_valid_study_or_a_part_of_one(example, tmp_path):
    for folder in ("photos/train/climbing", "photos/train/diving", "shards"):
        (tmp_path / folder).mkdir(parents=True)
    given = yaml.safe_load(example)
    missing = {key: value for key, value in SMALLEST_STUDY.items() if key not in given}
    (file := tmp_path / "study.yaml").write_text(example + (yaml.safe_dump(missing) if missing else ""), "utf-8")
    assert read_study(file).questions()
