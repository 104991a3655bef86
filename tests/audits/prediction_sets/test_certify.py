"""Choices around a certificate, against counting at each threshold."""

import numpy as np
import pytest
from pytest import approx

from audits import UnaidedData
from audits.inference.risk_bounds import RiskBound
from audits.inference.risk_control import _highest
from audits.prediction_sets import HarmTarget, SetCurves
from audits.prediction_sets.certify import tune_saps, tune_split
from scm import InputError
from scm.prediction_sets import SAPS, ScoreThreshold

N = 199
SAPS_WEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)


def study(seed=0, dtype=float, skill=0.85):
    rng = np.random.default_rng(seed)
    scores = rng.dirichlet(np.full(4, 0.6), N)
    labels = (rng.random((N, 1)) > scores.cumsum(axis=1)).sum(axis=1)
    return UnaidedData(scores.astype(dtype), labels, np.where(rng.random(N) < skill, labels, (labels + 1) % 4))


def masks(data, threshold, predictor=None):
    """Which cases' sets hold the label, and which of those leave a choice and are not full."""
    sets = (predictor or ScoreThreshold()).sets(data.scores, threshold)
    covered = sets[np.arange(N), data.labels]
    return covered, covered & (sets.sum(axis=1) > 1) & ~sets.all(axis=1)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"assume": "interventional"},
        {"assume": "interventional", "method": "split"},
        {"assume": "interventional", "split": 0.3},
    ],
)
def test_the_tolerated_violation_is_the_room_under_alpha_over_the_share_exposed(options):
    data = study()
    target = HarmTarget(alpha=0.25, **options)
    thresholds = [0.5, 0.8, 0.9, 0.97, 1.0]
    known = []
    for threshold in thresholds:
        covered, narrowed = masks(data, threshold)
        bound = (np.sum(~covered & data.correct) + 1) / (N + 1)
        if options and not target.is_summed:
            bound += (
                np.sum(~data.correct & (narrowed | ScoreThreshold().sets(data.scores, threshold).all(axis=1))) + 1
            ) / (N + 1)
        elif options:
            bound += np.sum(~data.correct & narrowed) / (N + 1)
        exposed = np.mean(narrowed if options else narrowed & data.correct)
        known.append(min(max(0.25 - bound, 0) / exposed, 1) if exposed else 1)
    found = target.tolerated_violation(SetCurves(data), thresholds)
    assert found[-1] == 1
    if target.is_summed:
        # The summed loss pays for the search among thresholds.
        assert (found[:-1] <= np.array(known[:-1]) + 1e-9).all()
        assert found[2] > 0
    else:
        assert found[:-1] == approx(known[:-1])
    assert target.tolerated_violation(SetCurves(data), []).size == 0


@pytest.mark.parametrize(
    ("options", "column", "is_summed"),
    [
        ({}, "harm_lower", False),
        ({"assume": "interventional"}, "harm_upper", True),
        ({"assume": "interventional", "method": "summed", "bound": "paper"}, "harm_upper_paper", True),
        ({"assume": "interventional", "method": "split"}, "harm_upper", False),
        ({"assume": "interventional", "split": 0.7}, "harm_upper", False),
        ({"assume": "interventional", "split": 0.3}, "harm_upper", False),
    ],
)
def test_what_a_target_certifies(options, column, is_summed):
    target = HarmTarget(alpha=0.1, **options)
    assert (target.column, target.is_summed) == (column, is_summed)


@pytest.mark.parametrize(
    "options", [{"method": "summed", "split": 0.3}, {"method": "summed", "split": 0.7}, {"method": "sum"}]
)
def test_a_method_that_does_not_fit_is_refused(options):
    with pytest.raises(InputError, match="method"):
        HarmTarget(alpha=0.1, **options)


@pytest.mark.parametrize("seed", range(4))
def test_in_single_precision_the_high_end_is_the_last_threshold_that_is_within_the_budget(seed):
    """Half of alpha times 200 cases goes to wrong answers inside the set, and one of those to the unseen case."""
    data = study(seed, np.float32, skill=0.75)
    budget = np.sum(~data.correct) - 3
    target = HarmTarget(alpha=(budget + 1.1) / 100, assume="interventional", method="split", bound="paper")
    certificate = target.certify(SetCurves(data))
    high = np.float32(certificate.high)
    beyond = np.nextafter(high, np.float32(2))
    assert [np.sum(masks(data, float(each))[0] & ~data.correct) - budget for each in (high, beyond)] == [0, 1]
    assert 1.0 in certificate


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0.05), (1, 0.1), (2, 0.2), (3, 0.3), (4, 0.9)])
def test_the_tuned_weight_of_saps_has_the_smallest_sets_where_harm_falls_to_alpha(seed, alpha):
    data = study(seed)
    sizes = []
    for weight in SAPS_WEIGHTS:
        entry = SAPS(weight).entry_at_seed(data.scores, 0)
        harmful = np.sort(entry[np.arange(N), data.labels][data.correct])[::-1]
        sizes.append(np.sum(entry <= np.append(harmful, np.zeros(N))[int(alpha * N)]))
    assert tune_saps(data, alpha) == SAPS(SAPS_WEIGHTS[np.argmin(sizes)])


@pytest.mark.parametrize(
    ("alpha", "n", "skill"), [(0.1503, 50, 0.7), (0.2003, 900, 0.6), (0.1003, 400, 0.97), (0.9, 300, 0.9)]
)
def test_the_tuned_split_gives_the_widest_range_and_is_the_most_even_among_equals(alpha, n, skill):
    data = study(skill=skill)
    curves = SetCurves(data)
    falling = np.append(np.sort(curves.label_entry[data.correct])[::-1], np.zeros(N)).clip(0)
    rising = np.append(np.sort(curves.label_entry[~data.correct]), np.ones(N))
    widths = {}
    for percent in range(1, 100):
        budgets = (alpha * np.array([percent, 100 - percent]) / 100 * (n + 1) - 1) * N / n
        if budgets.min() >= 0:
            widths[percent] = round(rising[int(budgets[1])] - falling[int(budgets[0])], 9)
    best = max(widths, key=lambda percent: (widths[percent], -abs(percent - 50)))
    found = tune_split(curves, HarmTarget(alpha=alpha, assume="interventional", bound="paper"), n)
    assert (found.method, found.split) == ("split", best / 100)


@pytest.mark.parametrize("confidence", [None, 0.8])
@pytest.mark.parametrize("people", [None, np.arange(N) % 40])
def test_some_violation_is_tolerated_at_the_certified_thresholds_and_at_no_others(confidence, people):
    plain = study()
    curves = SetCurves(UnaidedData(plain.scores, plain.labels, plain.answers, people=people))
    thresholds = curves.breakpoints()[1:]
    for alpha in (0.0731, 0.1512, 0.2203):
        target = HarmTarget(alpha=alpha, confidence=confidence)
        certified = target.certify(curves).covers(thresholds)
        exposed = curves.narrowed(curves.left_out.sizes, thresholds) > 0
        assert ((target.tolerated_violation(curves, thresholds) > 0) == certified)[exposed].all()
        assert 0 < certified.mean() < 1


def test_the_cases_that_a_summed_loss_needs_depend_on_alpha_over_the_worst_severity():
    needed = [
        HarmTarget(alpha=0.002 * worst, assume="interventional")
        .certify(SetCurves(study(), severity={0: worst}))
        .instances_needed
        for worst in (1, 4)
    ]
    assert needed[0] == needed[1] >= 499


@pytest.mark.parametrize("split", [0.1, 0.5])
def test_with_a_panel_the_second_terms_room_ends_where_its_certificate_does(split):
    """The first term alone is the counterfactual target, at its share of alpha and of the chance of failing."""
    plain = study(skill=0.5)
    people = np.argsort(np.argsort(plain.correct + np.random.default_rng(0).normal(0, 0.4, N))) // 5
    curves = SetCurves(UnaidedData(plain.scores, plain.labels, plain.answers, people=people))
    thresholds = curves.breakpoints()[1:]
    both = HarmTarget(alpha=0.5, confidence=0.8, assume="interventional", method="split", split=split)
    first = HarmTarget(alpha=0.5 * split, confidence=0.9)
    room = both._slack(curves, thresholds) - first._slack(curves, thresholds)
    rising = curves.loss("tight", of_answers=True).rising
    high = _highest(rising, RiskBound(0.9), 0.5 * (1 - split), curves.data.panel)
    assert ((room >= 0) == (thresholds <= high)).all()
    assert thresholds[0] < high < thresholds[-1]
