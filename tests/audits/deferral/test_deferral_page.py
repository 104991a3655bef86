"""The page of deferral gives one answer, and a rule that can be typed. All data are simulated."""

import re

import numpy as np
import pytest

from audits import UnaidedData
from audits.deferral import audit_deferral
from scm.deferral import deferral_model
from scm.prediction_sets import observe

STUDY = observe(deferral_model(), 300, people=3)
SCORES, LABELS, ANSWERS = STUDY["scores"], STUDY["labels"], STUDY["answers"]
DATA = UnaidedData(**STUDY)


@pytest.mark.parametrize("alpha", [0.02, 0.5])
def test_headline_table_and_plots_give_one_answer(read_page, alpha):
    audit = audit_deferral(DATA, alpha=alpha)
    page = read_page(audit.report())
    best = audit.at(audit.best_threshold).iloc[0]
    row = page.row("most accurate certified")
    assert page.faults() == []
    for text in (page.report.answer, page.box["What was tested"]):
        assert f" {row['threshold']}." in text
    assert f"use the threshold {row['threshold']}, and" in page.box["What to do"]
    assert f"Thresholds of {page.row('lowest certified')['threshold']} and above" in page.report.answer
    assert page.says(page.report.answer, 100 * best["rejection_rate"], 100 * best["harm"])
    assert page.says(row["harm"], 100 * best["harm"])
    assert row["benefit"] in page.box["What accuracy shows"]
    answered = SCORES.max(axis=1) >= float(row["threshold"])
    assert page.says(page.box["Who is harmed"], answered.sum(), (answered & ~DATA.classifier_right).sum())
    assert page.drawn(f"certified,\n{row['threshold']}")[0] == pytest.approx([best["rejection_rate"], best["harm"]])
    assert page.says(page.row("lowest certified")["deferred"], 100 * page.drawn("certified")[:, 0].min())


@pytest.mark.parametrize(
    ("kind", "given", "sign"), [("percentages", 100 * SCORES, 1), ("nonconformity", -np.log(SCORES), -1)]
)
def test_the_rule_is_in_the_units_of_the_scores(kind, given, sign):
    audit = audit_deferral(UnaidedData(given, LABELS, ANSWERS, scores_are=kind), alpha=0.02)
    word, limit = re.search(r"at (least|most) ([\d.]*\d)", audit.report().brief.tested).groups()
    assert word == ("least" if sign > 0 else "most")
    deferred = (sign * given).max(axis=1) < sign * float(limit)
    assert deferred.mean() == audit.at(audit.best_threshold)["rejection_rate"][0]


@pytest.mark.parametrize(
    ("data", "alpha", "words"),
    [
        (DATA, 0.001, "too few cases"),
        (UnaidedData(SCORES[::-1], LABELS, ANSWERS), 0.05, "Nothing is promised"),
        (UnaidedData(SCORES, LABELS, LABELS), 0.05, "all of them are deferred"),
    ],
)
def test_a_page_that_advises_no_threshold(read_page, data, alpha, words):
    page = read_page(audit_deferral(data, alpha=alpha).report())
    assert words in page.headline
    assert "threshold" not in page.box["What to do"]
    assert page.faults() == []


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_the_rule_in_percentages_defers_the_score_that_it_ends_at(precision):
    top = np.repeat([95.1, 99], 40)  # 95.1 / 100 is just under 0.951.
    labels = np.arange(80) % 2
    chosen = np.where(top < 99, 1 - labels, labels)
    chosen[:20] = labels[:20]
    scores = np.where(np.arange(2) == chosen[:, None], top[:, None], 100 - top[:, None]).astype(precision)
    report = audit_deferral(UnaidedData(scores, labels, labels, scores_are="percentages"), alpha=0.05).report()
    assert "Thresholds of 0.951001 and above" in report.answer
