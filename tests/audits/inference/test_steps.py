"""Totals along a threshold, against adding up the steps one threshold at a time."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audits.inference.steps import Loss, Steps

PLACES = [-math.inf, -1.0, 0.0, 0.25, 0.5, 2.0]
THRESHOLDS = np.array([*PLACES, -2, 0.1, 0.3, 3, math.inf])
PAIRS = st.lists(st.tuples(st.sampled_from(PLACES), st.sampled_from([0, 0.5, 1, 3])), min_size=1, max_size=9)


def steps_of(at, sizes, most=None):
    return Steps(np.array(at, float), np.array(sizes, float), None if most is None else np.array(most, float))


@given(PAIRS, st.booleans())
def test_totals_are_the_sums_on_either_side(pairs, is_sorted):
    given_steps = steps_of(*zip(*(sorted(pairs) if is_sorted else pairs), strict=True))
    reached = [sum(size for at, size in pairs if at <= threshold) for threshold in THRESHOLDS]
    pending = [sum(size for at, size in pairs if at > threshold) for threshold in THRESHOLDS]
    for steps in (given_steps, given_steps.in_order(), given_steps.with_one_start()):
        assert steps.reached(THRESHOLDS).tolist() == reached
        assert steps.pending(THRESHOLDS).tolist() == pending
        assert [steps.reached(threshold).tolist() for threshold in THRESHOLDS] == reached
        assert steps.pending(THRESHOLDS[2:4]).tolist() == pending[2:4]


def test_places_are_sorted_and_leave_out_steps_of_no_size():
    assert steps_of([3, 1, 2, 1], [1, 1, 0, 2]).places.tolist() == [1, 1, 3]


def test_steps_at_minus_infinity_become_one():
    given_steps = steps_of([2, -math.inf, 1, -math.inf], [1, 2, 3, 4])
    merged = given_steps.with_one_start()
    assert (merged.at.tolist(), merged.sizes.tolist()) == ([2, -math.inf, 1], [1, 6, 3])
    assert given_steps.sizes.tolist() == [1, 2, 3, 4]


def test_flags_count_as_ones():
    steps = Steps(np.array([1, -math.inf, -math.inf, 0]), np.array([True, True, True, False]))
    assert steps.reached([-1, 0, 1, 2]).tolist() == [2, 2, 3, 3]


@pytest.mark.parametrize(
    ("budget", "lowest", "first_too_high"),
    [(0, 3, 1), (0.9, 3, 1), (1, 3, 2), (2, 2, 2), (4, 2, 3), (5, 1, 3), (5.9, 1, 3), (6, -math.inf, None)],
)
def test_the_ends_within_a_budget(budget, lowest, first_too_high):
    """From each of the thresholds 1, 2 and 3 on, the totals reached are 1, 4 and 6, and those pending 5, 2 and 0."""
    steps = steps_of([2, 3, 1, 2], [1, 2, 1, 2])
    assert steps.lowest_within(budget) == lowest
    highest = math.inf if first_too_high is None else math.nextafter(first_too_high, 0)
    assert steps.highest_within(budget) == highest


def test_a_threshold_is_taken_in_the_precision_of_the_steps():
    single = np.float32(0.1)
    assert float(single) > 0.1
    steps = Steps(np.array([0.7, single], np.float32), np.ones(2))
    assert steps.reached(0.1) == 1
    assert steps.reached([0.0, 0.1, 0.7, 1e300]).tolist() == [0, 1, 2, 2]
    assert steps.just_below(0.1) == float(np.nextafter(single, np.float32(0)))
    assert steps.places.dtype == np.float64


def test_the_most_extreme_person_has_the_largest_size_and_at_least_one():
    assert steps_of([1, 2], [0.5, 0]).ceiling.sizes.tolist() == [1, 1]
    assert steps_of([1, 2], [3, 0]).ceiling.sizes.tolist() == [3, 3]
    assert steps_of([1, 2], [3, 0], most=[4, 0]).ceiling.pending([0, 1]).tolist() == [4, 0]


LOSS = Loss(steps_of([1, 2, 0], [1, 0.5, 0]), steps_of([3, 2.5, 4], [0.25, 0, 1]), steps_of([5, 6, 7], [0.25, 0, 0.5]))
GRID = np.arange(8.0)


def test_a_loss_falls_rises_and_ends():
    assert LOSS.total(GRID).tolist() == [1.5, 0.5, 0, 0.25, 1.25, 1, 1, 0.5]
    assert Loss(LOSS.falling).total(GRID).tolist() == [1.5, 0.5, 0, 0, 0, 0, 0, 0]
    assert Loss(rising=LOSS.rising).total(GRID).tolist() == [0, 0, 0, 0.25, 1.25, 1.25, 1.25, 1.25]
    assert LOSS.ceiling.total(GRID).tolist() == [2, 1, 0, 2, 3, 2, 1, 0]
    assert Loss(rising=LOSS.rising).ceiling.total(GRID).tolist() == [0, 0, 0, 2, 3, 3, 3, 3]


def test_a_loss_that_has_ended_is_exactly_none():
    loss = Loss(rising=steps_of([1, 2, 3], [0.1, 0.2, 0.3]), ending=steps_of([6, 5, 4], [0.1, 0.2, 0.3]))
    assert loss.total([0, 6, 7, 8]).tolist() == [0, 0, 0, 0]


def test_the_places_of_a_loss_start_with_the_span_and_may_end_with_it():
    assert LOSS.places((1.5, 5)).tolist() == [1.5, 2, 3, 4, 5]
    assert LOSS.places((1, 3.5)).tolist() == [1, 2, 3]


def test_changes_add_up_to_each_units_loss():
    units, changes = LOSS.changes()
    assert changes.at.tolist() == [-math.inf, -math.inf, 1, 2, 3, 4, 5, 7]
    own = [Steps(changes.at, changes.sizes * (units == unit)).reached(GRID).tolist() for unit in range(3)]
    assert own == [[1, 0, 0, 0.25, 0.25, 0, 0, 0], [0.5, 0.5, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1, 1, 0.5]]


@pytest.mark.parametrize("place", [-2.0, 0.0, 0.5, 3.0])
def test_just_below_a_place_is_the_next_number_down_on_either_side_of_zero(place):
    assert Steps(np.array([place]), np.ones(1)).just_below(place) == math.nextafter(place, -math.inf)
