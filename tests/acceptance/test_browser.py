"""The report in headless Chromium, used as a reader would use it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from projects import write_photos
from robust_tcav.study.reading import read_study
from rows import some
from tiny import tiny_project

pytestmark = pytest.mark.acceptance

MARKUP = "<img src=x onerror=\"document.title='run'\"></script>$x^{"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SUMMARY = """
const table = document.querySelector("#summary table"), box = document.querySelector("#summary input");
const column = (name) => [...table.tHead.rows[0].cells].find((cell) => cell.textContent.startsWith(name));
const cells = (name) => [...table.tBodies[0].rows].filter((row) => !row.hidden)
  .map((row) => row.cells[column(name).cellIndex].textContent);
const type = (box, text) => { box.value = text; box.dispatchEvent(new Event("input")); };
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("browser"))
    for number in range(1, 11):
        write_photos(project.folder / "photos" / str(number), 6, 20 + number, (8 * number - 40, 0, 0))
    project.study["concepts"] |= {MARKUP: "photos/1", "Zèbre": "photos/2", "_tint": "photos/3"}
    project.study["concepts"] |= {f"tint {number}": f"photos/{number}" for number in range(3, 11)}
    project.study["negatives"]["sizes"] = 20
    project.command_line()
    return project


@pytest.fixture
def in_browser(project, tmp_path):
    """Run a function's body in a copy of the report that has none of its folder beside it."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the browser checks need Chromium on the PATH"

    def run(body, width=1200, with_script=True):
        finish = "document.body.textContent = JSON.stringify(result)"
        script = f"<script>onload = () => {{ const result = (() => {{ {body} }})(); {finish} }}</script>"
        page = (project.report / "index.html").read_text(encoding="utf-8")
        page = page if with_script else re.sub(r"<script>.*</script>\n", "", page, flags=re.DOTALL)
        page = page.replace("<body ", f'<body style="width: {width - 50}px" ')  # no window is as narrow as a phone
        (tmp_path / "mailed.html").write_text(page.replace("</body>", f"{script}</body>"), encoding="utf-8")
        command = [chromium, "--headless", "--disable-gpu", "--no-first-run", *QUIET, "--window-size=1200,900"]
        command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "mailed.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", dom, re.DOTALL)[1]))

    return run


def test_it_opens_alone_with_names_as_text(in_browser):
    found = in_browser("""return {
        title: document.title,
        broken: [...document.images].filter((image) => !image.naturalWidth).length,
        outside: [...document.querySelectorAll("[src], link[href]")]
          .filter((each) => !(each.src || each.href).startsWith("data:")).length,
        too_wide: document.documentElement.scrollWidth > innerWidth,
        first: document.querySelector("section").id,
        concepts: [...document.querySelector(".overview").tBodies[0].rows].map((row) => row.cells[0].textContent),
    }""")
    assert found.pop("concepts")[:4] == ["red", "blue", MARKUP, "Zèbre"]
    assert found.pop("first") == "answer"
    assert found == {"title": "tiny · Robust TCAV", "broken": 0, "outside": 0, "too_wide": False}


def test_cards_keep_names_as_text_and_their_line_rejects_the_concept(project, in_browser):
    cards = in_browser("""return [...document.querySelectorAll(".card")].map((card) => ({
        name: card.querySelector("h5 strong").textContent,
        line: card.querySelector(".line").textContent,
        button: card.querySelector(".line + button").textContent,
        sides: [...card.querySelectorAll(".contrast img")].filter((image) => image.naturalWidth).length,
    }))""")
    assert len(cards) == len(project.table("ranking")) and {card["sides"] for card in cards} == {2}
    for card in some([card for card in cards if card["name"] == MARKUP]):
        study = read_study(project.file, text=f"{project.file.read_text('utf-8')}{card['line']}\n")
        assert [MARKUP] in [target.rejects for target in study.question("tiny").classes.values()]


def test_on_a_phone_without_javascript_the_first_screen_leads_to_the_cards_by_keyboard(in_browser):
    found = in_browser(
        """const links = [...document.querySelectorAll(".class-box > a")];
        const right = document.body.getBoundingClientRect().right;
        const folded = document.querySelector(".folded .card");
        const wasFolded = !folded.checkVisibility();
        folded.parentNode.firstElementChild.click();
        return {
            links: links.length,
            reached: links.filter((link) => {
                link.focus();
                return document.activeElement === link && document.querySelector(link.hash).checkVisibility();
            }).length,
            unfolds: wasFolded && folded.checkVisibility(),
            too_wide: [...document.querySelectorAll("#answer *, .card *")]
              .filter((each) => each.getBoundingClientRect().right > right).length,
            buttons: document.querySelectorAll("button").length,
        }""",
        width=400,
        with_script=False,
    )
    assert found.pop("links") == found.pop("reached") > 0
    assert found == {"unfolds": True, "too_wide": 0, "buttons": 0}


def test_a_table_sorts_numbers_as_numbers_and_names_naturally(project, in_browser):
    rising, falling, names = in_browser(
        SUMMARY
        + """const sorted = (name) => { column(name).querySelector("button").click(); return cells(name); };
        return [sorted("alignment"), sorted("alignment"), sorted("concept")];"""
    )
    known = sorted(project.table("summary")["alignment"])
    for cells, values in ((rising, known), (falling, known[::-1])):
        assert [float(cell.split()[0].replace("−", "-")) for cell in cells] == pytest.approx(values, abs=6e-4)
    assert [name for name in dict.fromkeys(names) if name[0] == "t"] == [f"tint {number}" for number in range(3, 11)]


def test_a_table_keeps_the_rows_with_every_word(in_browser):
    kept, count, all_rows = in_browser(
        SUMMARY
        + """type(box, " ZÈBRE  second");
        const kept = [cells("class"), cells("concept"), cells("layer")], count = box.nextSibling.value;
        type(box, "");
        return [kept, count, cells("class").length];"""
    )
    assert (kept, count, all_rows) == ([["warm", "cold"], ["Zèbre"] * 2, ["second"] * 2], "2 of 52", 52)


def test_the_answers_can_be_filtered_and_reached_from_the_overview(in_browser):
    closed, filtered, reached = in_browser(
        SUMMARY
        + """const shown = () => [...document.querySelectorAll(".answer > p")]
          .filter((each) => each.checkVisibility()).map((each) => each.textContent);
        document.querySelector("#layers > summary").click();
        const closed = shown();
        type(document.querySelector("[aria-label='Filter the answers']"), "blue cold");
        const filtered = shown();
        document.querySelector(".overview a").click();
        const reached = document.querySelector(":target > p");
        return [closed, filtered, reached.checkVisibility() && reached.textContent];"""
    )
    assert (closed, filtered) == ([], ["“blue” raises “cold” at first and second."])
    assert reached == "“red” raises “warm” at first and second."
