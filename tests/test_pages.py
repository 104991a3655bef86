"""Every kind of page, in a real browser: on a desktop, on a phone and in print."""

import base64
import contextlib
import functools
import hashlib
import io
import re
import shlex
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from scenarios.cli.main import main
from scenarios.examples import COMMANDS, write_examples
from scm.report import Plot, Report, Section

CASE = "--p-x 0.5,0.5 --untreated 0.8,0.2 --treated 0.8,0.5 --historic 1,1 --threshold 0.6 --good-outcome 1"
PAGES = [
    *COMMANDS,
    "check expert fresh --classes 4 --instances 60 --people 40",
    f"opm case {CASE}",
    "opm enumerate --prevalence 0.2,0.5 --search-cases 30",
    f"opm power {CASE} --clusters 6,20 --sizes 50 --trials 300",
    f"opm retrain {CASE} --rounds 3",
    "run harmed-minority --replications 3 --out run",
    "demo --out demo",
]
FIRST_SCREEN = {"What was tested", "Compared with", "Who is harmed", "What harm means here", "Rests on", "What to do"}
DESKTOP = 1100
PHONE = 360
PAPER = 718
"""The pixels across A4 paper with margins of 1 cm."""

CUT_OFF = """() => [...document.querySelectorAll('main *')].filter(each => {
    const box = each.getBoundingClientRect();
    return box.width && box.right > document.documentElement.clientWidth + 1;
}).map(each => each.textContent.slice(0, 40))"""
TALLEST_TABLE = """() => Math.max(0, ...[...document.querySelectorAll('table')]
    .filter(each => each.checkVisibility()).map(each => each.getBoundingClientRect().height))"""
BROKEN_NUMBERS = r"""() => {
    const broken = [];
    const texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    for (let text; text = texts.nextNode();) {
        if (text.parentElement.closest('footer, script, style')) continue;
        for (const found of text.data.matchAll(/(?<![\w.\/-])[-+]?\d[\d,.]*(e-\d+)?%?(?<![,.])(?!\w)/g)) {
            const range = new Range();
            range.setStart(text, found.index);
            range.setEnd(text, found.index + found[0].length);
            if (new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1) broken.push(found[0]);
        }
    }
    return broken;
}"""
IMAGES = "() => [...document.images].map(each => [each.currentSrc, each.getBoundingClientRect().width])"
SVG_TEXTS = """() => {
    const frame = document.querySelector('svg').getBoundingClientRect();
    return [...document.querySelectorAll('text')].map(each => {
        const box = each.getBoundingClientRect();
        const inside = box.left > frame.left - 2 && box.right < frame.right + 2
            && box.top > frame.top - 2 && box.bottom < frame.bottom + 2;
        const size = parseFloat(getComputedStyle(each.querySelector('tspan') ?? each).fontSize);
        return [each.textContent, size / document.querySelector('svg').viewBox.baseVal.width, inside];
    });
}"""


def run(line, folder):
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()), pytest.raises(SystemExit) as ended:
        main(shlex.split(line))
    assert ended.value.code == 0


@functools.cache
def scratch_tab(browser):
    return browser.new_page()


def plot_faults(tab, smallest):
    """The texts of the page's plots that are under this many pixels high, or cut off by the picture's edge."""
    faults = []
    scratch = scratch_tab(tab.context.browser)
    for source, width in tab.evaluate(IMAGES):
        scratch.set_content(base64.b64decode(source.partition(",")[2]).decode())
        for text, size, inside in scratch.evaluate(SVG_TEXTS):
            if size * width < smallest or not inside:
                faults.append((text, round(size * width, 1), inside))
    return faults


def unfold(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")


def cells(tab):
    return set(tab.locator("td:visible").all_text_contents())


def check_layout(tab):
    tab.set_viewport_size({"width": DESKTOP, "height": 800})
    unfold(tab)
    on_desktop = cells(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") <= DESKTOP
    assert plot_faults(tab, smallest=9) == []

    tab.set_viewport_size({"width": PHONE, "height": 700})
    tab.reload()
    assert tab.evaluate(TALLEST_TABLE) < 2 * 700
    unfold(tab)
    assert tab.evaluate(CUT_OFF) == []
    assert tab.evaluate(BROKEN_NUMBERS) == []
    assert plot_faults(tab, smallest=10) == []
    assert cells(tab) == on_desktop

    tab.set_viewport_size({"width": PAPER, "height": 1000})
    tab.emulate_media(media="print")
    tab.reload()
    assert tab.evaluate(CUT_OFF) == []
    assert plot_faults(tab, smallest=7) == []
    assert cells(tab) == on_desktop


@pytest.fixture
def check_page(browser, read_page, tmp_path, monkeypatch):
    written = []
    html = Report.html
    monkeypatch.setattr(Report, "html", lambda report, *rest: written.append(report) or html(report, *rest))

    def check(line):
        check_in_browser(browser, line, tmp_path)
        assert read_page(written[-1]).faults() == []

    return check


def check_in_browser(browser, line, folder):
    inputs = [Path(folder, word) for word in shlex.split(line) if Path(folder, word).is_file()]
    run(f"{line} --report page.html", folder)
    tab = browser.new_page(viewport={"width": DESKTOP, "height": 800})
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((folder / "page.html").as_uri())
    assert tab.locator("h1").inner_text().endswith("?")
    first_box = tab.locator(".answer").first
    assert set(first_box.locator("dt").all_text_contents()) >= FIRST_SCREEN
    assert first_box.evaluate("box => box.getBoundingClientRect().bottom") <= 800
    text = tab.locator("main").inner_text()
    assert "`" not in text
    assert not re.search(r"(?<![\w.])[-\u2212]0\.0+(?!\d)", text)
    assert not re.search(r"\b(nan|None|inf)\b(?! of)", text)

    footer = " ".join(tab.locator("footer").inner_text().split())
    assert f"causal-harm {shlex.join(shlex.split(line))}" in footer
    assert version("causal-harm") in footer
    assert "Seed" in footer
    for path in inputs:
        assert hashlib.sha256(path.read_bytes()).hexdigest() in footer
    check_layout(tab)
    assert all(url.startswith(("file:", "data:")) for url in requests)
    tab.close()


@pytest.mark.parametrize("line", PAGES, ids=lambda line: "-".join(line.split()[:2]))
def test_a_page_answers_says_how_it_was_made_and_is_legible_everywhere(line, check_page, tmp_path):
    write_examples(tmp_path)
    check_page(line)


@pytest.mark.parametrize("line", ["monitor {} --label label", "apply {} --out decided.csv"])
def test_the_pages_of_a_saved_policy(line, check_page, tmp_path):
    write_examples(tmp_path)
    run(f"{COMMANDS[0]} --save policy.json", tmp_path)
    check_page(line.format("policy.json new_scores.csv"))


def test_the_page_of_a_reproduced_paper(check_page, public_data):
    check_page(f"reproduce sets --data {public_data('imagenet16h').parent} --splits 2")


def test_a_very_wide_table_is_whole_on_a_phone_and_on_paper(browser, tmp_path):
    frame = pd.DataFrame({f"measurement {column}": [column + 1000.1234, column + 0.5] for column in range(30)})
    tab = browser.new_page()
    tab.goto(Report("Wide?", "Yes.", [Section("Table", [frame])]).save(tmp_path / "page.html").as_uri())
    assert len(cells(tab)) == 60
    check_layout(tab)


def test_small_text_and_overflow_are_noticed(browser, tmp_path):
    plot = Plot(lambda ax: ax.set_xlabel("tiny", fontsize=3), "A plot.")
    tab = browser.new_page()
    tab.goto(Report("Small?", "Yes.", [Section("Plot", [plot])]).save(tmp_path / "page.html").as_uri())
    assert [fault[0] for fault in plot_faults(tab, smallest=9)] == ["tiny"]
    tab.add_style_tag(content="h1 { width: 9000px }")
    assert tab.evaluate(CUT_OFF) == ["Small?"]
    tab.set_content("<main><p style='width: 2em; overflow-wrap: anywhere'>12,345.678</p></main>")
    assert tab.evaluate(BROKEN_NUMBERS) == ["12,345.678"]
