import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audits.tables import Reading, as_table, naming_of, read_table
from scenarios.cli.invocation import Invocation
from scm import InputError
from scm.errors import Advised
from scm.report import Brief, Naming, Plot, Report, Section
from scm.report.audiences import sentences, set_apart
from scm.report.plotting import plain

TABLE = as_table({"Status": [0, 1, 1, 0], "time": [3, 4, 5, 6], "site": list("aabb"), "age": [1, 2, 1, 1]})
BRIEF = Brief(harm="Loss.", compared_with="Nothing.", rests_on="Luck.", next_step="Wait.", data="Two people.")


@pytest.mark.parametrize(
    ("unit", "amount", "words"),
    [
        ("days", 1826, "1,826 days (5 years)"),
        ("Days", 1825, "1,825 days (5 years)"),
        ("day", 365, "365 days (1 year)"),
        ("days", 1800, "1,800 days"),
        ("days", 1, "1 day"),
        ("months", 365, "365 months"),
        ("cycles of chemotherapy", 2.5, "2.5 cycles of chemotherapy"),
    ],
)
def test_a_horizon_is_spoken_in_its_unit(unit, amount, words):
    assert naming_of(TABLE, name={"time": unit}).duration("time", amount) == words


def test_a_unit_is_never_guessed_from_a_label():
    assert Naming(labels={"time": "Days since surgery"}).duration("time", 30) is None
    assert Naming().duration("months", 36) == "36 months"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": {"statos": "death"}}, "no column 'statos'. Did you mean 'Status'"),
        ({"name": {"status": " "}}, "no words"),
        ({"name": [("status", "death"), ("Status", "cure")]}, "both 'death' and 'cure'"),
        ({"name": "status=death"}, "as in"),
        ({"name": {"status": 1}}, "as in"),
        ({"title": ""}, "needs some words"),
    ],
)
def test_bad_names_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        naming_of(TABLE, **arguments)


@pytest.mark.parametrize(("write", "suffix"), [(pyreadstat.write_dta, "dta"), (pyreadstat.write_sav, "sav")])
def test_a_files_labels_are_used_unless_they_are_ambiguous_or_overruled(write, suffix, tmp_path):
    labels = {"a": "Décès", "b": "Visit", "c": "Visit", "d": "Dose", "e": "a", "f": None}
    path = tmp_path / f"study.{suffix}"
    write(pd.DataFrame(np.eye(6), columns=list(labels)), path, column_labels=labels)
    naming = naming_of(read_table(path), name={"d": "aspirin"})
    assert list(map(naming, labels)) == ["Décès", "b", "c", "aspirin", "e", "f"]
    assert naming_of(read_table(path, Reading(encoding="cp1252")))("a") == "Décès"


def test_the_first_box_says_which_rows_were_kept():
    kept = pickle.loads(pickle.dumps(TABLE.where("site", "a").where("age", 1)))
    naming = naming_of(kept, name={"site": "the ward"}, title="Aspirin <in> wards")
    report = Report("Harm?", "No.", brief=BRIEF, naming=naming)
    sentence = "Of 4 rows, the 1 where the ward is a and age is 1 was kept. Two people."
    assert report.text().startswith("Aspirin <in> wards\nHarm?\n\nNo.")
    assert f"Data: {sentence}" in report.text()
    assert f"<dd>{sentence}</dd>" in report.html()
    assert "<h1>Aspirin &lt;in&gt; wards</h1>" in report.html()
    assert "the ward (column &#39;site&#39;)" in report.html()


def test_advice_on_arguments_stands_apart_on_a_page_and_keeps_the_names_of_columns():
    warning = "The arms differ in 'age'. Add 'age' to `covariates`. This may be <b>chance</b>."
    naming = Naming(given={"age": "age at surgery"})
    report = Report("Harm?", "No.", warnings=[warning], for_analyst=["Try `margin`."], naming=naming)
    readers, analysts = report.html(lambda text: text.replace("`margin`", "--margin")).split("<h2>For whoever ran this")
    assert "The arms differ in age at surgery. This may be &lt;b&gt;chance&lt;/b&gt;.<sup>" in readers
    assert "covariates" not in readers
    assert 'id="advice-1">Add &#39;age&#39; to <code>covariates</code>.' in analysts
    assert "Try <code>--margin</code>." in analysts
    assert "`" not in readers + analysts
    assert "differ in age at surgery. Add 'age' to `covariates`. This" in report.text()


@pytest.mark.parametrize("words", ["`seed` at St. Mary", "dose --x", "O`Brien or O`Hara"])
def test_a_users_words_are_never_taken_for_an_argument(words):
    sentence = f"Harm. It lowers {words} a lot."
    warning = "Odd. They differ in 'age'. Pass `seed`. Then run `causal-harm monitor`."
    naming = naming_of(TABLE, name={"age": words}, title=words)
    report = Report("Harm?", sentence, [Section("Why", [sentence])], warnings=[warning], naming=naming)
    invocation = Invocation(flags={"seed": "--seed"})
    readers, analysts = report.html(invocation.with_flags).split("<h2>For whoever ran this")
    assert readers.count(f"<p>{sentence}</p>") == 2
    assert f"Odd. They differ in {words}.<sup>" in readers
    assert '"advice-1">Pass <code>--seed</code>. Then' in analysts
    shown = f"{words}\nHarm?\n\n{sentence}\n"
    shown += f"Warning: Odd. They differ in {words}. Pass --seed. Then run causal-harm monitor."
    assert report.text(invocation.for_terminal).startswith(shown)


def test_a_cells_value_moves_no_sentence():
    assert set_apart("Odd. Ward '--x' is worse.") == ("Odd. Ward '--x' is worse.", "")
    assert "Ward <code>--x</code> is worse.</p></div>" in Report("Harm?", "Yes. Ward --x is worse.").html()


def test_a_value_is_not_swapped_for_the_column_of_its_name():
    naming = Naming(given={"sex": "gender", "male": "being a man"})
    assert naming.reword("Where 'sex' is 'male', in the subgroup 'male', 'male' matters.") == (
        "Where gender is 'male', in the subgroup 'male', being a man matters."
    )


def test_columns_that_differ_only_in_case_keep_their_own_words():
    naming = naming_of(as_table({"X": [0], "x": [1], "Y": [1]}), as_table({"y": [1]}), name={"X": "death", "y": "age"})
    assert list(map(naming, "XxYy")) == ["death", "x", "age", "age"]
    assert naming.key("The average of deaths.") == ["death (column 'X')"]


def test_a_filter_on_empty_cells_says_so():
    assert "site is blank were" in naming_of(as_table({"site": ["a", "", ""]}).where("site", "")).rows()


def test_a_term_within_a_users_words_is_not_explained():
    page = Report("Harm?", "It costs 3 IQ points, and AUC rises.", naming=Naming(given={"iq": "IQ points"})).html()
    assert re.findall("<dfn>(.*?)<", page) == ["AUC"]


def test_odd_characters_break_neither_a_page_nor_a_picture():
    def draw(ax):
        ax.plot([1], label=plain("_t\x01"))
        ax.legend()

    assert "_t\ufffd" in "".join(ElementTree.fromstring(Plot(draw, "").image()).itertext())
    assert b"<h1>caf?</h1>" in Report("Harm?", "No.", naming=Naming(title="caf\udce9")).html().encode()


def test_advice_after_a_colon_becomes_a_sentence_of_its_own():
    assert set_apart(Advised("Rows repeat.", "pass `cluster`.")) == ("Rows repeat.", "Pass `cluster`.")


@given(st.text(alphabet="aB1.?` -\n)", max_size=40))
def test_setting_advice_apart_loses_no_word(paragraph):
    assert "".join(sentences(paragraph)) == paragraph
    assert sorted(" ".join(set_apart(paragraph)).split()) == sorted(paragraph.split())


def test_a_term_in_a_tables_row_reaches_the_glossary():
    table = pd.DataFrame({"figure": ["AUC before"], "estimate": [0.7]})
    assert "<dfn>AUC" in Report("Harm?", "No.", [Section("Figures", [table])]).html()


def test_a_plot_with_nothing_to_show_is_left_out_with_its_heading():
    def nothing(ax):
        ax.set_title("A title does not make it worth showing")
        ax.axhline(0)
        ax.plot([0, 1], [np.nan, np.nan])

    sections = [Section("Empty", [Plot(nothing, "Gone.")]), Section("Full", [Plot(lambda ax: ax.plot([1]), "Kept.")])]
    page = Report("Harm?", "No.", sections).html()
    assert re.findall("<h2>(Empty|Full)|<figcaption>(.*)</figcaption>", page) == [("Full", ""), ("", "Kept.")]


def test_the_reader_of_pages_notices_what_disagrees(read_page):
    def draw(ax):
        ax.errorbar([2.0], [0], xerr=[[1.0], [3.0]], fmt="o", color="red", label="change")
        ax.plot([np.nan], [np.nan], color="blue", label="ghost")
        ax.axvspan(62, 70, color="green", label="certified")
        ax.set_yticks([0], ["Everyone"])
        ax.legend()

    table = pd.DataFrame({"group": ["all"], "change": [2.0]})
    report = Report("Harm?", "It is +2.0 (1.0 to 5.0) of 1,200. Pass `x`.", [Section("", [Plot(draw, ""), table])])
    page = read_page(report)
    assert page.says(page.headline, 2.04, 1, 5, 1200)
    assert not page.says(page.headline, 2.06)
    assert not page.says(page.headline, 1, 2)
    assert page.says(page.row("all")["change"], 2)
    assert page.beside("Everyone").tolist() == [1, 2, 5]
    assert page.drawn("certified")[:, 0].min() == pytest.approx(62)
    assert [fault.split(":")[0] for fault in page.faults()] == [
        "The first box names an argument",
        "The legend names 'ghost', which is not drawn.",
        "No mark has the colour of 'ghost'.",
    ]
