"""The pages of sets give one answer, and a rule that can be typed. All data are simulated."""

import re

import numpy as np
import pytest

from audits import UnaidedData
from audits.prediction_sets import SetCurves, audit_sets, evaluate_sets
from audits.prediction_sets.audit import PREDICTORS
from audits.prediction_sets.rule import close_calls, cut_offs
from scm.prediction_sets import APS, SimulatedTask, observe, prediction_set_model

STUDY = observe(prediction_set_model(SimulatedTask(classes=4)), 300, people=4)
SCORES, LABELS, ANSWERS = STUDY["scores"], STUDY["labels"], STUDY["answers"]
DATA = UnaidedData(**STUDY)


def number_after(words, text):
    return float(re.search(rf"{words} (-?\d+(?:\.\d+)?)", text)[1])


def with_top_label(sets):
    return sets | (SCORES.max(axis=1, keepdims=True) == SCORES)


@pytest.mark.parametrize(("assume", "alpha"), [("counterfactual", 0.02), ("interventional", 0.25)])
def test_headline_tables_and_plots_give_one_answer(read_page, assume, alpha):
    audit = audit_sets(DATA, alpha=alpha, assume=assume)
    page = read_page(audit.report())
    best = audit.best
    harm = best[audit.target.column]
    threshold = re.search(r"most accurate is ([\d.]+),", page.report.answer)[1]
    row = page.row(threshold)
    assert page.faults() == []
    assert f"threshold {threshold} in a pilot" in page.box["What to do"]
    assert float(threshold) in audit.certificate
    assert f"cut-off of {row['cut-off']}." in page.report.answer
    assert f"at least {row['cut-off']}." in page.box["What was tested"]
    assert row["tolerated violation"] in page.box["Rests on"]
    assert 0 <= 100 * best["tolerated_violation"] - number_after("over", page.box["Rests on"]) < 0.01
    assert page.says(page.box["Who is harmed"], 300 * (1 - best["coverage"]), 300)
    assert page.says(page.report.answer, 100 * harm)
    assert page.says(row["harm" if assume == "counterfactual" else "upper bound on harm"], 100 * harm)
    assert page.says(page.report.answer, 100 * best["accuracy"], 100 * audit.human_accuracy)
    assert page.says(row["predicted accuracy"], 100 * best["accuracy"])
    assert page.drawn(f"most accurate certified,\n{threshold}")[0] == pytest.approx([harm, best["accuracy"]])
    assert page.drawn("certified")[:, 0].max() <= alpha


@pytest.mark.parametrize(
    ("kind", "given", "compared"),
    [
        ("probabilities", SCORES, SCORES),
        ("probabilities", SCORES.astype(np.float32), SCORES.astype(np.float32)),
        ("percentages", 100 * SCORES, 100 * SCORES),
        ("logits", np.log(SCORES) + 3, SCORES),
        ("log-probabilities", np.log(SCORES), SCORES),
    ],
)
def test_the_printed_cut_off_gives_the_certified_sets(kind, given, compared):
    audit = audit_sets(UnaidedData(given, LABELS, ANSWERS, scores_are=kind), alpha=0.02)
    tested = audit.report().brief.tested
    assert ("softmax" in tested) == kind.startswith("log")
    assert ("%" in tested) == (kind == "percentages")
    typed = with_top_label(compared >= number_after("at least", tested))
    assert (typed == audit.sets(audit.curves.data.scores)).all()


def test_a_cut_off_that_a_score_meets_exactly_falls_on_the_audited_side():
    scores = np.column_stack([np.arange(99, 50, -1), np.arange(1, 50)]) / 100
    curves = SetCurves(UnaidedData(scores, np.zeros(49, int), np.zeros(49, int)))
    thresholds = [f"0.{each}" for each in range(51, 100)]
    printed = cut_offs(curves, thresholds)
    for threshold, cut_off in zip(thresholds, printed, strict=True):
        assert (curves.predictor.sets(scores, float(threshold))[:, 1] == (scores[:, 1] >= float(cut_off))).all()
    assert (printed[19], printed[31]) == ("0.3", "0.180001")


def test_each_other_predictor_prints_its_own_rule():
    def audited(data=DATA, **options):
        audit = audit_sets(data, alpha=0.03, **options)
        return audit.report().brief.tested, audit.sets(data.scores)

    tested, sets = audited(predictor="top-k")
    assert (sets.sum(axis=1) == number_after("a set: the", tested)).all()
    tested, sets = audited(predictor="aps")
    from_the_top = (SCORES[:, None] * (SCORES[:, None] >= SCORES[:, :, None])).sum(axis=2).clip(max=1)
    assert (sets == with_top_label(from_the_top <= number_after("at most", tested))).all()
    tested, sets = audited(UnaidedData(-np.log(SCORES), LABELS, ANSWERS, scores_are="nonconformity"))
    assert (sets == with_top_label(-np.log(SCORES) <= number_after("nonconformity score is at most", tested))).all()
    assert "a random number" in audited(predictor="saps")[0]
    assert "a random part" in audited(predictor=APS(randomised=True))[0]


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (DATA, {"alpha": 0.001}, "too few cases"),
        (DATA, {"alpha": 0.02, "assume": "interventional", "method": "split"}, "No threshold is certified"),
        (UnaidedData(SCORES[::-1], LABELS, ANSWERS), {"alpha": 0.05}, "Nothing is promised"),
    ],
)
def test_a_page_with_no_threshold_shows_none_and_names_no_argument(read_page, data, options, words):
    page = read_page(audit_sets(data, **options).report())
    assert words in page.report.answer
    assert page.faults() == []
    assert "1 minus the threshold" in page.box["What was tested"]
    assert page.says(page.box["Who is harmed"], np.count_nonzero(~data.classifier_right), 300)
    assert not any("certified" in label for ax in page.panels for label in ax.get_legend_handles_labels()[1])
    assert ("`alpha`" in " ".join(page.report.for_analyst)) == ("method" in options)


def test_subgroups_are_shown_at_the_threshold_of_the_headline(read_page):
    audit = audit_sets(UnaidedData(**STUDY, groups=np.where(SCORES.max(axis=1) < 0.8, "hard", "easy")), alpha=0.03)
    page = read_page(audit.report())
    assert number_after("harm at the threshold", page.prose) == number_after("most accurate is", page.report.answer)
    harm = audit.groups().set_index("group")["harm_lower"]["hard"]
    assert page.says(page.row("hard")["harm"], 100 * harm)
    assert f"highest where the subgroup is hard, at {page.row('hard')['harm']}" in page.box["Who is harmed"]
    assert page.beside("hard")[1] == pytest.approx(harm)
    assert page.faults() == []


def test_full_sets_are_not_offered_as_a_rule():
    report = audit_sets(DATA, alpha=0.02, assume="interventional", predictor="top-k").report()
    assert "Only full sets" in report.answer
    assert report.brief.who.startswith("Nobody with full sets")


def test_a_classifier_that_is_never_wrong_has_no_flat_plot_of_harm():
    report = audit_sets(UnaidedData(SCORES, SCORES.argmax(axis=1), ANSWERS), alpha=0.05).report()
    assert not report.sections[0].contents()
    assert "holds the true label" in report.brief.who


def test_the_page_of_given_sets(read_page):
    sets = SCORES >= 0.6
    found = evaluate_sets(DATA, sets, empty="unaided", title="Confident sets")
    page = read_page(found.report())
    assert page.faults() == []
    assert found.summary().startswith("Confident sets")
    assert page.says(page.report.answer, 100 * found.harm_lower.value)
    assert page.says(page.box["Who is harmed"], np.count_nonzero(sets.any(axis=1) & ~sets[range(300), LABELS]), 300)
    assert np.isclose(page.beside("harm, lower"), found.harm_lower.high).any()


@pytest.mark.parametrize(
    ("predictor", "row", "threshold", "count"),
    [
        ("top-k", [0.6, 0.2, 0.2], "2", 1),
        ("top-k", [0.6, 0.3, 0.1], "2", 0),
        ("aps", [0.56, 0.34, 0.1], "0.9", 1),  # The computer's 0.56 + 0.34 is above 0.9.
        ("aps", [0.56, 0.34, 0.1], "0.91", 0),
    ],
)
def test_sets_that_a_tie_or_rounding_decides_are_counted(predictor, row, threshold, count):
    curves = SetCurves(UnaidedData([row, [0.8, 0.15, 0.05]], [0, 1], [0, 1]), PREDICTORS[predictor])
    assert close_calls(curves, threshold) == count


def test_a_weighted_harm_is_not_called_a_plain_share():
    for severity in (None, {"1": 3}):
        given = evaluate_sets(DATA, SCORES >= 0.1, severity=severity).report()
        for report in (given, audit_sets(DATA, alpha=0.1, severity=severity).report()):
            assert ("of cases (weighted by severity)" in report.answer) == bool(severity)
            assert ("3 for 1" in report.text()) == bool(severity)
