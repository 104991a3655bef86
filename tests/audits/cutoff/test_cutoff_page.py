"""The page of a threshold in use: its words, and that its headline, tables and plots agree."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("effect", "flags", "answer", "who"),
    [
        (1, {}, "Beneficial", "On average, people whose x is just above 0 gain."),
        (1, {"treat": "below"}, "Harmful at", "On average, people whose x is at or just below 0."),
        (0, {"level": 0.999}, "Inconclusive at", "Not known."),
        (1, {"covariates": ["fuzzy"]}, "Inconclusive, because", "Not known."),
    ],
)
def test_the_headline_the_table_and_the_plots_agree(effect, flags, answer, who, audit, records, read_page):
    found = audit(records(effect=effect), **flags)
    page = read_page(found.report())
    change = found.outcome_change
    assert page.report.answer.startswith(answer) and page.box["Who is harmed"].startswith(who)
    assert page.says(page.report.answer, change.value, 100 * found.level, change.low, change.high)
    (used,) = (" ".join(row.values()) for row in page.rows if "used" in row["bandwidth"])
    assert page.says(used, found.bandwidth, change.value, change.low, change.high)
    assert page.says(page.box["Data"], found.n, found.n_treated, found.n_untreated, found.bandwidth)
    assert np.diff(page.drawn("The jump")[:, 1]) == pytest.approx([change.value])
    assert page.drawn("The one used")[0] == pytest.approx([found.bandwidth, change.value])
    assert page.faults() == []


def test_the_page_is_in_the_readers_words_and_the_json_is_not(audit, records, read_page):
    flags = {"treatment": "took", "covariates": ["age"]}
    words = {"x": "the risk score", "y": "quality of life", "took": "surgery", "age": "age at entry"}
    found = audit(records(), **flags, name=words, title="Surgery")
    page = read_page(found.report())
    assert page.box["What was tested"].endswith("treatment (surgery) when the risk score is above 0.")
    assert "people whose risk score is near 0" in page.report.answer
    assert page.panels[0].get_ylabel() == "Mean of quality of life"
    assert found.summary().startswith("Surgery\n") and "(age at entry)" in found.summary()
    assert found.to_dict() == audit(records(), **flags).to_dict()


def test_a_files_labels_a_rule_that_is_always_followed_and_tiny_scores(audit, records, tmp_path):
    rows = records().assign(took=lambda rows: 1 * (rows["x"] > 0), x=lambda rows: 1e-5 * (rows["x"] + 1))
    arms = {"took": {0: "Aspirin", 1: "Heparin"}}
    rows.to_stata(tmp_path / "t.dta", write_index=False, variable_labels={"x": "dose"}, value_labels=arms)
    text = audit(tmp_path / "t.dta", threshold=1e-5, treatment="took").summary()
    assert "treatment (Heparin) when dose is above 0.00001." in text and "the rule calls for Aspirin" in text
    assert "from 0% to 100%" in text and "e-0" not in text


@pytest.mark.parametrize("treatment", ["took", "always"])
def test_after_a_failed_check_the_jump_is_not_called_the_effect_of_treatment(treatment, audit, records):
    rows = records().assign(always=lambda rows: 1 * (rows["x"] > 0))
    report = audit(rows, treatment=treatment, covariates=["fuzzy"]).report()
    assert report.brief.next_step.startswith("Do not move the threshold")
    answer = report.answer
    assert "failed" in answer and "effect of the treatment" not in answer and "treatment changes" not in answer
