"""Accuracy with sets where the scores do not show which cases, or which people, are the hard ones."""

import numpy as np
import pytest
from scipy.special import softmax

from audits import UnaidedData
from audits.prediction_sets import SetCurves, audit_sets, evaluate_sets
from scm.prediction_sets import TopK

N = 12_000


def world(counts, *, by_person=False):
    """Sets of 3 of 8 labels. Half of the cases, or of the people, are nearly always right and half seldom are."""
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=N)
    scores = softmax(rng.normal(size=(N, 8)) + 2.5 * np.eye(8)[labels], axis=1)
    cases = np.repeat(np.arange(N), np.resize(counts, N))
    people = rng.integers(400, size=len(cases))
    right = np.where((people if by_person else cases // 5) % 2, 0.98, 0.03)
    answers = (labels[cases] + (rng.random(len(cases)) > right) * rng.integers(1, 8, len(cases))) % 8
    chances = np.array([0.98, 0.03])
    truth = TopK().sets(scores, 3)[np.arange(N), labels].mean() * np.mean(chances / (chances + (1 - chances) * 2 / 7))
    return UnaidedData(scores, labels, answers, instances=cases, people=people if by_person else None), truth


@pytest.mark.parametrize("accuracy", ["cases", "mnl"])
@pytest.mark.parametrize("counts", [[1], [2], [3], [1, 1, 1, 2, 6]])
def test_the_interval_holds_the_truth_wherever_it_is_shown(counts, accuracy):
    data, truth = world(counts)
    found = evaluate_sets(data, TopK().sets(data.scores, 3), accuracy=accuracy)
    audit = audit_sets(data, alpha=0.1, predictor="top-k", at=[3], accuracy=accuracy)
    assert found.accuracy.low <= truth <= found.accuracy.high
    for row in (audit.at().iloc[0], audit.to_frame().query("threshold == 3").iloc[0]):
        assert (row["accuracy_low"], row["accuracy_high"]) == pytest.approx((found.accuracy.low, found.accuracy.high))
    for result in (found, audit):
        assert [check.name for check in result.checks if check.state == "failed"] == ["accuracy bounds"]
        assert "only bound accuracy" in result.warnings[0]
        assert not result.withheld_by


def test_the_prediction_alone_misses_and_more_answers_narrow_the_bounds():
    found = []
    for counts in (1, 3, 10):
        data, truth = world([counts])
        found.append(evaluate_sets(data, TopK().sets(data.scores, 3)))
    assert found[0].accuracy.value > truth + 0.1
    widths = [np.diff(each.accuracy_bounds)[0] for each in found]
    assert widths == pytest.approx([found[0].coverage.value / 2 * 0.693**each for each in (1, 3, 10)], abs=0.015)


def test_people_who_differ_do_not_stand_in_for_each_other():
    data, truth = world([5], by_person=True)
    sets = TopK().sets(data.scores, 3)
    named = evaluate_sets(data, sets)
    unnamed = evaluate_sets(UnaidedData(data.scores, data.labels, data.answers, instances=data.instances), sets)
    assert named.accuracy.low <= truth < unnamed.accuracy.low
    states = [{check.name: check.state for check in each.checks}["similar skill"] for each in (named, unnamed)]
    assert states == ["failed", "not run"]


def test_bounds_by_hand_meet_for_single_labels_and_for_full_sets():
    data = UnaidedData([[0.5, 0.3, 0.2]] * 4, [0, 0, 0, 1], [0, 1, 2, 2])
    frame = SetCurves(data).at([0, 0.7, 1], level=0.95)
    assert frame["accuracy_lower"].tolist() == [0.75, 0.25, 0.25]
    assert frame["accuracy_upper"].tolist() == [0.75, 0.75, 0.25]
    assert frame[["harm_lower", "harm_upper"]].iloc[-1].tolist() == [0, 0]
    assert (frame["accuracy_high"] - frame["accuracy_low"]).min() > 0.5


def test_a_gain_that_only_the_guess_shows_is_not_called_a_help():
    data, _ = world([1])
    report = audit_sets(data, alpha=0.02, predictor="top-k").report()
    assert report.tone == "caution"
    assert "none of them clearly helps" in report.answer
    assert "put it between" in report.brief.accuracy
