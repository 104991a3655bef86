"""The parts of `make site`, on a few small pages. The whole site is built by that command, which checks itself."""

import importlib
import re
from pathlib import Path

import pytest

import scm
from scenarios.examples import COMMANDS, DEPLOYMENT
from scm.report import Plot, Report, Section

pytest.importorskip("sphinx", reason="Sphinx is not installed: pip install '.[docs]'")

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {
    "index.md": "# Home\n\n[A part](other.md#a-part)\n\n```{toctree}\nother\n```\n",
    "other.md": "# Other\n\n## A part\n",
}


@pytest.fixture
def builder(monkeypatch):
    monkeypatch.syspath_prepend(DOCS)
    return importlib.import_module("build_site")


def test_sound_pages_build_and_a_docstring_is_shown_whole(builder, tmp_path):
    def harmed(table: "scm.Table | None", *rest: "pa.Table") -> scm.Estimate:  # noqa: F821
        """Count the `Node`s of |a| table.

        Args:
            table: The rows: one for each
                person.
            *rest: More.

        Returns:
            The share: from 0 to 1.

        Example:
            >>> print("`a` | b")
            `a` | b
        """

    harmed.__module__ = "scm.model"
    pages = builder.api_pages
    targets = "".join(f".. py:class:: scm.{name}\n\n" for name in ("Table", "Estimate", "Node"))
    files = PAGES | {"targets.rst": f":orphan:\n\n{targets}", "harmed.rst": pages.name_page("scm.harmed", harmed)}
    files["harmed.rst"] = re.sub(r":doc:.*", "", files["harmed.rst"])
    builder.build(files, tmp_path)
    article = builder.gallery.BeautifulSoup((tmp_path / "harmed.html").read_text("utf-8"), "html.parser").article
    text = " ".join(article.get_text().split())
    assert "from scm import harmed" in text
    assert "Count the Nodes of |a| table." in text
    assert "The rows: one for each person." in text
    assert "The share: from 0 to 1." in text
    assert '>>> print("`a` | b") `a` | b' in text
    assert [each["title"] for each in article.select("a.reference")] == ["scm.Node", "scm.Table", "scm.Estimate"]


def test_each_planted_fault_is_named_and_fails_the_build(builder, tmp_path, capsys):
    planted = {
        "other.md": PAGES["other.md"] + "[a](gone.md) [b](index.md#no-such-part) [c](#nor-this) ![d](lost.png)\n",
        "stray.md": "# Outside the navigation\n",
        "docstring.rst": ":orphan:\n\n" + builder.api_pages.prose("An `argument that never ends.\n", "scm"),
    }
    with pytest.raises(SystemExit, match="faults"):
        builder.build(PAGES | planted, tmp_path)
    printed = capsys.readouterr().err
    for name in ("gone.md", "no-such-part", "nor-this", "lost.png", "stray.md", "docstring.rst"):
        assert name in printed


def test_raw_links_and_downloads_are_checked(builder, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    (tmp_path / "outside.html").touch()
    sound = '<p id="here"><a href="#here">a</a> <a href="https://example.org">b</a> <img src="data:,">'
    broken = ["gone.html", "page.html#there", "../outside.html"]
    links = "".join(f'<a href="{each}">c</a>' for each in broken)
    (site / "page.html").write_text(f'{sound}{links}<script src="https://example.org/x.js"></script>')
    assert builder.broken_links(site) == [
        *(f"page.html points to {each}, which is not in the site." for each in broken),
        "page.html would fetch https://example.org/x.js from the network.",
    ]


def test_an_entry_with_no_name_is_a_bad_docstring(builder):
    def function(first):
        """Add.

        Args:
            first is a number.
        """

    with pytest.raises(SystemExit, match="function: each entry under Args"):
        builder.api_pages.described(function)


def test_a_private_class_is_not_linked_to_a_public_one_of_its_name(builder):
    importlib.import_module("audits.tables.naming")
    assert builder.api_pages.linked_path("Table", "audits.tables.naming") != "scm.Table"
    assert builder.api_pages.linked_path("Counterfactual", "scm.queries") == "scm.Counterfactual"


def test_a_flag_is_indexed_once_with_each_command_that_takes_it(builder):
    page = "## `causal-harm audit opm`\n| `--by COL` |\n## `causal-harm monitor`\n| `--by COL` |\n| `TABLE` |\n"
    index = builder.flag_index(page)
    assert index.count(".. index::") == 1
    assert "`--by`: [audit opm](#causal-harm-audit-opm), [monitor](#causal-harm-monitor)\n" in index


def test_a_private_alias_of_a_type_is_spelt_out(builder):
    assert builder.api_pages.type_of("Tone", "scm.report").startswith('Literal["good", "bad"')


def test_the_gallery_has_each_audit_and_monitor_of_the_examples(builder):
    shown = [entry.commands()[-1] for entry in builder.gallery.ENTRIES]
    for command in (*COMMANDS, *(each for each in DEPLOYMENT if each.startswith("monitor"))):
        assert any(each.startswith(command) for each in shown), command


def test_a_changed_answer_makes_the_committed_gallery_stale(builder, tmp_path):
    gallery = builder.gallery
    plot = Plot(lambda ax: ax.plot([0, 1]), "A line.")
    report = Report("Harm?", "In 5% < 6%.", [Section("", [plot])]).save(tmp_path / "report.html")
    exhibits = [gallery.exhibit_of(gallery.Entry("sets", "Sets", "A story.", "audit sets", "method.md"), report)]
    committed = tmp_path / "gallery.md"
    page = gallery.repository_page(exhibits)
    assert all(each in page for each in ("**Harm?**", r"> In 5% \< 6%.", "A line."))
    committed.write_text(page, encoding="utf-8")
    builder.check_gallery(exhibits, committed)
    committed.write_text(page.replace("5%", "4%"), encoding="utf-8")
    with pytest.raises(SystemExit, match="make docs"):
        builder.check_gallery(exhibits, committed)
