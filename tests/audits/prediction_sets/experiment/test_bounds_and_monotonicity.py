"""An experiment's bounds and its test, against scipy and sums by hand."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from audits.prediction_sets import ExperimentData
from audits.prediction_sets.experiment.bounds import MeasuredCurves
from audits.prediction_sets.experiment.monotonicity import (
    detectable_difference,
    self_normalised_tail,
    tied_to_sets,
    within_instances,
    worker_tail,
)


def experiment(counts, right, ranks=0):
    """From responses and right ones by case and set size. The label is 0, and `ranks` labels score higher."""
    n, classes = np.shape(counts)
    scores = 0.5 ** ((np.arange(classes) + np.resize(ranks, (n, 1))) % classes)
    cells = np.repeat(np.arange(n * classes), np.ravel(counts))
    correct = np.arange(len(cells)) - np.searchsorted(cells, cells) < np.ravel(right)[cells]
    names = tuple(map(str, range(classes)))
    return ExperimentData(
        scores, np.zeros(n, int), names, cells // classes, cells % classes + 1, correct, None, None, np.arange(n)
    )


def exact(count, tail, n=100):
    return stats.binomtest(count, n).proportion_ci(1 - 2 * tail)


@pytest.mark.parametrize("mix", [(40, 10, 30, 20), (10, 45, 5, 40), (30, 0, 70, 0), (5, 15, 60, 20)])
def test_with_one_answer_in_each_cell_the_ends_share_their_tails_among_five_and_three_means(mix):
    """Cases are harmed, helped, right both times, or wrong both times."""
    aided, alone = np.repeat([[0, 1], [1, 0], [1, 1], [0, 0]], mix, axis=0).T
    data = experiment(np.tile([0, 1, 1], (100, 1)), np.c_[0 * alone, aided, alone])
    found, full = MeasuredCurves(data).at(np.repeat([[2], [3]], 100, axis=1), 0.4).itertuples()
    ceiling = min(alone.sum(), 100 - aided.sum())
    assert (found.harm_lower, found.harm_upper) == approx((max(mix[0] - mix[1], 0) / 100, ceiling / 100))
    assert found.harm_low == approx(max(exact(mix[0], 0.06).low - exact(mix[1], 0.06).high, 0))
    assert found.harm_high == approx(exact(ceiling, 0.1).high)
    assert (found.accuracy_low, found.accuracy_high) == approx(tuple(exact(aided.sum(), 0.3)))
    assert (full.accuracy, full.harm_upper, full.harm_high, full.set_size) == approx((alone.mean(), 0, 0, 3))


def test_a_set_without_the_label_harms_all_who_are_right_alone():
    data = experiment(np.tile([0, 0, 1], (100, 1)), np.outer(np.arange(100) < 60, [0, 0, 1]), ranks=[0, 1])
    single, unseen = MeasuredCurves(data).at(np.repeat([[1], [2]], 100, axis=1), 0.9).itertuples()
    assert (single.coverage, single.accuracy, single.harm_lower, single.harm_upper) == approx((0.5, 0.5, 0.3, 0.3))
    assert single.harm_low == approx(exact(30, 0.01).low)
    assert (unseen.missing, unseen.accuracy_lower, unseen.accuracy_upper, unseen.harm_upper) == approx((1, 0, 1, 0.6))


def test_each_pair_of_responses_is_scored_on_the_side_that_the_others_choose():
    right = np.array(
        [[0, 1, 9], [0, 7, 1], [0, 7, 9], [0, 2, 2], [0, 4, 5], [0, 3, 6], [0, 0, 10], [0, 8, 10], [0, 0, 0]]
    )
    scored = []
    for _, aided_right, alone_right in right:
        for aided, alone in itertools.product(1 * (np.arange(8) < aided_right), 1 * (np.arange(10) < alone_right)):
            p, q = (alone_right - alone + 0.5) / 10, (aided_right - aided + 0.5) / 8
            scored.append([alone - aided if p > q else 0, alone if p + q < 1 else 1 - aided])
    [found] = MeasuredCurves(experiment(np.tile([0, 8, 10], (9, 1)), right)).at(np.full((1, 9), 2)).itertuples()
    assert [found.harm_lower, found.harm_upper] == approx(np.mean(scored, axis=0).tolist())


def test_one_case_gets_fishers_test_in_each_scope_at_that_scopes_share():
    found = within_instances(experiment([[0, 30, 50]], [[0, 10, 40]]))
    fisher = stats.fisher_exact([[40, 10], [10, 20]], "greater").pvalue
    assert found.findings["scope"].tolist() == ["all", "label", "instance"]
    assert found.findings["p_value"].tolist() == approx(fisher / np.array([0.5, 0.35, 0.15]))
    assert found.findings.loc[0, ["smaller_sizes", "larger_sizes", "fall"]].tolist() == ["2", "3", approx(0.8 - 1 / 3)]
    assert (found.violated, found.comparisons, found.p_value) == (True, 3, approx(2 * fisher))
    errors = stats.norm.isf(0.2) + stats.norm.isf([0.025, 0.025, 0.0175])
    assert list(found.detectable.values()) == approx(errors * np.sqrt(0.25 / 30 + 0.25 / 50) + (1 / 30 + 1 / 50) / 2)


@pytest.mark.parametrize("right", [[0, 12, 20], [0, 20, 20], [0, 25, 5]])
def test_a_weak_or_an_opposite_difference_is_no_violation(right):
    found = within_instances(experiment([[0, 40, 40]], [right]))
    fisher = stats.fisher_exact([[right[2], 40 - right[2]], [right[1], 40 - right[1]]], "greater").pvalue
    assert (found.violated, found.p_value) == (False, approx(min(2 * fisher, 1)))


def test_pairs_and_cuts_share_the_significance_equally_and_then_by_their_number():
    found = within_instances(experiment([[0, 40, 40, 40], [0, 3, 0, 0]], [[0, 10, 12, 35], [0, 1, 0, 0]]))
    overall = found.findings.query("scope == 'all'").set_index(["smaller_sizes", "larger_sizes"])["p_value"]
    cut = stats.fisher_exact([[35, 5], [22, 58]], "greater").pvalue
    pair = stats.fisher_exact([[35, 5], [12, 28]], "greater").pvalue
    assert (overall["2 to 3", "4"], overall["3", "4"]) == approx((cut / (0.5 / 2 / 2), pair / (0.5 / 2 / 3)), abs=2e-11)
    assert found.comparisons == 3 * (3 + 2)
    assert found.detectable["all"] < found.detectable["label"] < found.detectable["pair"]


@pytest.mark.parametrize(("sizes", "contrasts"), [(24, 276 + 23), (25, 24 + 23 + 24)])
def test_beyond_24_sizes_only_neighbours_and_the_largest_are_paired(sizes, contrasts):
    found = within_instances(experiment([[0] + [2] * sizes], [[0] + [1] * sizes]))
    assert (found.comparisons, found.all_pairs, found.detectable["pair"]) == (3 * contrasts, sizes == 24, None)


def test_the_ten_strongest_cases_are_named():
    found = within_instances(
        experiment(np.tile([0, 30, 30], (12, 1)), np.c_[np.zeros(12), np.arange(12) // 2, np.full(12, 25)])
    )
    assert set(found.findings.query("scope == 'instance'")["name"]) == set("0123456789")


def test_the_detectable_difference_is_that_of_two_proportions_with_yates_correction():
    # Two groups of 100 have an information of 50, and their difference an error of at most 0.0707.
    found = detectable_difference(np.array([50.0]), np.array([0.025]), 0.8)
    assert found == approx([(1.959964 + 0.841621) * np.sqrt(0.25 / 100 * 2) + (1 / 100 + 1 / 100) / 2])


def test_efrons_bound_by_hand_and_against_every_choice_of_signs():
    terms = np.array([0.3, 0.1, 0.2, 0.2, -0.1, 0.4])
    assert self_normalised_tail(terms) == approx(np.exp(-(1.1**2) / 0.7))
    sums = np.array(list(itertools.product([-1, 1], repeat=6))) @ terms
    assert self_normalised_tail(terms) > np.mean(sums >= 1.1 - 1e-9)
    assert self_normalised_tail(-terms) == self_normalised_tail(np.zeros(3)) == 1


@pytest.mark.parametrize(
    ("counts", "right", "size", "rank", "strict", "known"),
    [
        ([0, 4, 0], [0, 3, 0], 2, 0, True, (0, 0.25, 0.75, 0.75)),
        ([0, 0, 4], [0, 0, 3], 2, 0, True, (0, 0.75, 0, 1)),
        ([0, 0, 0], [0, 0, 0], 2, 0, True, (0, 1, 0, 1)),
        ([0, 0, 0], [0, 0, 0], 2, 2, True, (0, 1, 0, 0)),
        ([0, 0, 4], [0, 0, 3], 2, 2, True, (0.75, 0.75, 0, 0)),
        ([0, 0, 4], [0, 0, 3], 2, 2, False, (0, 0.75, 0, 1)),
        ([0, 0, 4], [0, 0, 3], 1, 0, True, (0, 0, 1, 1)),
        ([0, 0, 4], [0, 0, 3], 1, 0, False, (0, 0.75, 0, 1)),
        ([0, 0, 4], [0, 0, 3], 3, 0, True, (0, 0, 0.75, 0.75)),
        ([0, 4, 4], [0, 1, 4], 2, 0, True, (0.75, 0.75, 0.25, 0.25)),
    ],
)
def test_a_cell_with_no_response_is_taken_at_its_worst_unless_the_set_settles_it(
    counts, right, size, rank, strict, known
):
    data = replace(experiment([counts], [right], rank), strict=strict)
    found = MeasuredCurves(data).at(np.array([[size]])).iloc[0]
    assert tuple(found[["harm_lower", "harm_upper", "accuracy_lower", "accuracy_upper"]]) == approx(known)
    assert np.isnan(found["accuracy"]) == (known[2] != known[3])


def test_beyond_the_forty_strongest_a_comparison_keeps_bernsteins_bound():
    """Each of 7 sizes is clearly better than all smaller ones, which makes 3 * (21 + 6) findings."""
    right = np.array([0, 0, 300, 600, 900, 1200, 1500, 1800])
    found = within_instances(experiment([[0] + [1800] * 7], [right]))
    assert len(found.findings) == found.comparisons == 81
    right = np.array([0, 0, 0, 0, 0, 3, 3, 40])
    found = within_instances(experiment([[0] + [40] * 7], [right]))
    assert set(found.findings["larger_sizes"]) >= {"8", "7 to 8"}
    assert found.findings["p_value"].is_monotonic_increasing


def test_the_strongest_comparison_is_tested_exactly_among_hundreds():
    counts = [[0] + [20] * 12]
    found = within_instances(experiment(counts, [[0, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 2, 18]]))
    fisher = stats.fisher_exact([[18, 2], [2, 18]], "greater").pvalue
    assert found.p_value == approx(fisher / (0.5 / 2 / 66), rel=1e-4)


def with_workers(workers, cases=40):
    """Each case has one response with two labels, which is wrong, and one with three, which is right."""
    return replace(
        experiment(np.tile([0, 1, 1], (cases, 1)), np.tile([0, 0, 1], (cases, 1))), workers=np.array(workers)
    )


def test_workers_are_tied_to_sets_if_they_keep_to_a_size_or_see_cases_twice():
    row = np.arange(80)
    assert not tied_to_sets(with_workers(row))
    assert not tied_to_sets(with_workers((row + row // 2) % 4 % 2 + 2 * (row // 20)))
    assert tied_to_sets(with_workers(row % 4))
    assert tied_to_sets(with_workers(row // 2))
    assert not tied_to_sets(experiment([[0, 1, 1]], [[0, 0, 1]]))


def test_with_such_workers_a_finding_must_also_hold_with_the_worker_as_the_unit():
    for workers in (4, 20):
        data = with_workers(np.arange(80) % workers)
        assert worker_tail(data, np.ones((40, 3), bool), [2], [3]) == approx(np.exp(-workers / 2))
        found = within_instances(data)
        assert (found.p_value, found.violated) == (approx(2 * np.exp(-workers / 2)), workers == 20)
        assert set(found.detectable.values()) == {None}


def test_a_fall_in_one_case_is_judged_by_the_workers_of_that_case():
    """Sixty workers see one size each. In the first case all fail at the smaller size, elsewhere at the larger."""
    right = np.tile([0, 30, 0], (10, 1))
    right[0] = [0, 0, 30]
    data = replace(experiment(np.tile([0, 30, 30], (10, 1)), right), workers=np.arange(600) % 60)
    assert tied_to_sets(data)
    found = within_instances(data, 0.05)
    assert found.violated
    assert np.exp(-60 / 2) < found.p_value < 1000 * np.exp(-60 / 2)
