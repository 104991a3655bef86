"""Any sets, judged case by case in a plain loop, and the same sets along a predictor's thresholds."""

import numpy as np
import pytest
from pytest import approx

from audits import UnaidedData
from audits.prediction_sets import SetCurves, accuracy, entries, evaluate_sets
from scm import InputError
from scm.prediction_sets import APS, ScoreThreshold

FIGURES = ["harm_lower", "harm_upper", "coverage", "accuracy"]


def study(readers=8, *, named=True, spread=0.0):
    rng = np.random.default_rng(readers)
    scores = rng.dirichlet(np.ones(4), 60)
    labels = rng.integers(4, size=60)
    skill = rng.choice([0, 0.6], (60, 1)) + spread * (np.arange(readers) % 2)
    answers = np.where(rng.random((60, readers)) < skill, labels[:, None], rng.integers(4, size=(60, readers)))
    return UnaidedData(scores, labels, answers, people=np.arange(readers) if named else None)


@pytest.mark.parametrize("empty", ["wrong", "unaided"])
def test_harm_and_its_limits_by_hand(empty):
    data = study()
    sets = np.random.default_rng(0).random((60, 4)) < 0.45
    found = evaluate_sets(data, sets, empty=empty, severity={1: 3}, level=0.9)
    assert (found.n_empty, found.set_size) == approx((np.sum(~sets.any(axis=1)), sets.sum() / 60))
    assert found.coverage.value == approx(sets[np.arange(60), data.labels].mean())
    assert any("sets are empty" in each for each in found.warnings) == (empty == "wrong")
    losses = []
    for case, right in zip(data.instances, data.correct, strict=True):
        shown = set(np.flatnonzero(sets[case])) or (set(range(4)) if empty == "unaided" else set())
        left_out = data.labels[case] not in shown
        narrowed = not left_out and len(shown) in (2, 3)
        weight = 3 if data.labels[case] == 1 else 1
        losses.append(
            weight * np.array([left_out and right, left_out, left_out if right else narrowed, left_out or narrowed])
        )
    lower, most_lower, upper, most_upper = np.transpose(losses)
    for estimate, values, most in ((found.harm_lower, lower, most_lower), (found.harm_upper, upper, most_upper)):
        known = data.panel.estimate(values, 0.9, worst=3, reach=(0, most.mean()))
        assert (estimate.value, estimate.low, estimate.high) == approx((values.mean(), known.low, known.high))


@pytest.mark.parametrize("options", [{}, {"spread": 0.4}, {"named": False}, {"readers": 2}])
def test_the_bands_of_curves_are_the_intervals_of_the_same_sets(options):
    data = study(**options)
    thresholds = [0, 0.6, 0.8, 0.95, 1]
    for row in SetCurves(data, severity={1: 3}).at(thresholds, level=0.9).to_dict("records"):
        found = evaluate_sets(data, ScoreThreshold().sets(data.scores, row["threshold"]), severity={1: 3}, level=0.9)
        assert (row["accuracy_lower"], row["accuracy_upper"]) == approx(found.accuracy_bounds)
        for name in FIGURES:
            known = getattr(found, name)
            assert [row[name + end] for end in ("", "_low", "_high")] == approx(
                [known.value, known.low, known.high], abs=1e-7
            )


def test_no_figure_depends_on_how_many_rows_are_worked_on_at_once(monkeypatch):
    data = study(2)
    thresholds = np.linspace(0, 1, 9)
    sets = APS().sets(data.scores, 0.8)
    whole = SetCurves(data, APS()).at(thresholds), evaluate_sets(data, sets).accuracy.value
    for cells in (1, 28):
        monkeypatch.setattr(entries, "_CELLS_AT_ONCE", cells)
        monkeypatch.setattr(accuracy, "_CELLS_AT_ONCE", cells)
        assert SetCurves(data, APS()).at(thresholds).to_numpy() == approx(whole[0].to_numpy())
        assert evaluate_sets(data, sets).accuracy.value == approx(whole[1])


def test_a_label_is_in_the_set_from_its_own_threshold_on():
    curves = SetCurves(study())
    matrix = curves.entries.matrix()
    places = np.unique(matrix)
    for count in (2, 20):
        assert curves.entries.entered(places[:count]).tolist() == list(range(60, 60 + count))
    assert [curves.entries.next_after(each) for each in places[[0, 5, -1]]] == [places[1], places[6], np.inf]
    assert curves.breakpoints().tolist() == [0, *places[1:], 1]
    few = curves.breakpoints(30)
    assert 15 < len(few) <= 31
    assert {0, places[-1], curves.label_entry.max(), 1} <= set(few) <= {0, *places, 1}
    assert np.diff(np.searchsorted(np.sort(matrix, axis=None), few[1:])).max() <= 240 / 9 + 1


@pytest.mark.parametrize("severity", [{0: -0.5}, {0: np.inf}, {0: np.nan}, {"cat": 1}, dict.fromkeys(range(4), 0)])
def test_a_severity_that_means_nothing_is_refused(severity):
    with pytest.raises(InputError, match="severity"):
        SetCurves(study(), severity=severity)
    assert SetCurves(study(), severity={0: 0, 3: 0.5}).severity.tolist() == [0, 1, 1, 0.5]


def test_a_case_with_no_answer_in_its_set_borrows_between_the_bounds():
    data = study(2, named=False)
    sets = np.ones((60, 4), bool)
    sets[data.instances, data.answers] = data.correct
    found = evaluate_sets(data, sets)
    solved = np.mean(data.right > 0)
    assert found.accuracy_bounds == approx((solved, 1))
    assert solved < found.accuracy.value < 1
    assert found.borrowed == approx(1 - solved)
