import pandas as pd
import pytest

from scm.report import Brief, Plot, Report, Section, readable, text_table


def test_text_has_the_answer_first_and_skips_what_is_for_the_page():
    brief = Brief(harm="Loss.", compared_with="Nothing.", rests_on="Luck.", next_step="Wait.")
    sections = [Section("Slow", pytest.fail, page_only=True), Section("Found", [["one"], Plot(pytest.fail, "A plot.")])]
    report = Report("Harm?", "No.", sections, warnings=["Few rows."], brief=brief, assumptions=["Labels are true."])
    assert report.text().splitlines() == [
        "No.",
        "Warning: Few rows.",
        "",
        "Compared with: Nothing.",
        "What harm means here: Loss.",
        "Rests on: Luck.",
        "What to do: Wait.",
        "",
        "Found:",
        "- one",
        "",
        "Assumes:",
        "- Labels are true.",
    ]


def test_a_term_is_explained_once_where_it_is_first_used():
    sections = [Section("First", ["Nothing."]), Section("Second", ["The AUC rose."]), Section("Third", ["AUC again."])]
    page = Report("Harm?", "No.", sections, terms={"unused": "Never shown."}).html()
    assert page.count("<dfn>") == 1
    assert page.index("Second") < page.index("<dfn>AUC") < page.index("Third")


def test_no_table_shows_a_negative_zero():
    frame = pd.DataFrame({"gap": [-0.0, -1e-17], "auc_change": [-1e-7, 0.02], "rate": [-0.0, 0.5]})
    text = text_table(readable(frame, shares=["rate"], changes=["auc_change"]))
    assert text.split() == ["gap", "AUC", "change", "rate", "0.0000", "+0.00", "0.00%", "0.0000", "+2.00", "50.00%"]
