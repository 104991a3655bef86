"""Effects, bounds and tests of monotonicity in tables small enough to count by hand."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from audits.advice.bounds import HarmBounds, can_split, check_monotonicity, unpaired_bounds
from audits.advice.effects import Effects, effects_by
from audits.advice.study import NOT_RECORDED, RIGHT, WRONG, AdviceStudy, Outcomes, Split
from audits.inference.design import Design

# By right and wrong advice: wrong both times, helped, harmed, right both times.
COUNTS = np.array([[40, 160, 20, 380], [130, 10, 150, 110]])


def paired(counts=COUNTS, people=None, *, knows_advice=True, moved=None):
    code, before, after = np.unravel_index(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), (len(counts), 2, 2))
    advice = Split(code, [RIGHT, WRONG, NOT_RECORDED]) if knows_advice else None
    outcomes = Outcomes(after == 1, before == 1, None, code == 0 if knows_advice else None, people)
    return AdviceStudy(outcomes, people, None, advice, None, None, moved, [])


def unpaired(counts=COUNTS):
    """Each paired row once in either arm."""
    both = paired(counts)
    right = np.r_[both.outcomes.right_before, both.outcomes.right]
    advice = Split(np.tile(both.advice.codes, 2), both.advice.names)
    outcomes = Outcomes(right, None, np.arange(len(right)) >= len(both), advice.codes == 0)
    return AdviceStudy(outcomes, None, None, advice, None, None, None, [])


def limits(values, level=0.95):
    return tuple(stats.ttest_1samp(values * 1.0, 0).confidence_interval(level))


@pytest.mark.parametrize("make", [paired, unpaired])
def test_each_assumptions_bounds_by_hand(make):
    study = make()
    found = {name: (each.low, each.high) for name, each in unpaired_bounds(study, study.design()).items()}
    known = {
        "none": (0, 0.34),
        "none_by_advice": (0.14, 0.06 + 0.26),
        "right_advice_never_harms": (0.14, 0.26),
        "advice_decides_direction": (0.14, 0.14),
        "one_direction": (0, 0),
        "independent": (0.66 * 0.34,) * 2,
    }
    assert list(found) == list(known)
    assert np.array(list(found.values())) == approx(np.array(list(known.values())))


def test_the_limits_of_each_candidate_hold_together():
    study = paired()
    before, after, wrong = study.outcomes.right_before, study.outcomes.right, study.advice.codes == 1
    found = unpaired_bounds(study, study.design())
    fall = before * 1.0 - after
    assert found["none"].interval == approx((0, limits(~after, 0.975)[1]))
    assert found["advice_decides_direction"].interval == approx(limits(fall * wrong))
    ceiling = np.where(wrong, before, ~after)
    assert found["none_by_advice"].interval == approx(
        (limits(fall * wrong, 1 - 0.05 / 3)[0], limits(ceiling, 1 - 0.05 / 4)[1])
    )
    assert found["independent"].interval == approx(limits(0.34 * before + 0.66 * ~after - 0.34 * 0.66))
    assert found["none"].to_dict()["interval"] == dict(zip(("low", "high"), found["none"].interval, strict=True))


def test_a_miss_is_the_distance_to_the_nearer_bound():
    bounds = HarmBounds("", 0.1, 0.3, (0.05, 0.4))
    assert [bounds.miss(harm) for harm in (0.04, 0.2, 0.35)] == [0.06, 0, -0.05]
    assert repr(bounds) == "0.1 to 0.3 (95%: 0.05 to 0.4)"


def test_bounds_are_split_only_where_the_advice_parts_both_worlds_alike():
    unrecorded = [*COUNTS, [5, 5, 5, 5]]
    assert set(unpaired_bounds(paired(unrecorded), Design(1020))) == {
        "none",
        "none_by_advice",
        "one_direction",
        "independent",
    }
    assert "right_advice_never_harms" not in unpaired_bounds(paired(COUNTS[:1]), Design(600))
    assert not can_split(paired(knows_advice=False))
    assert not can_split(unpaired(unrecorded))
    assert can_split(unpaired(COUNTS[:1]))
    assert [can_split(unpaired([COUNTS[0], [0, 0, 0, rows]])) for rows in (1, 2)] == [False, True]


def test_paired_effects_are_counted_and_the_change_has_students_interval():
    study = paired()
    found = effects_by(study.advice, study.outcomes, study.design())[WRONG]
    assert (found.n, found.accuracy_before, found.accuracy_after) == approx((400, 0.65, 0.3))
    assert (found.harm.value, found.benefit.value) == approx((0.375, 0.025))
    assert (found.harm.low, found.harm.high) == approx(tuple(stats.binomtest(150, 400).proportion_ci()), abs=5e-4)
    assert (found.accuracy_change.low, found.accuracy_change.high) == approx(
        limits(np.repeat([0, 1, -1, 0], COUNTS[1]))
    )
    assert effects_by(None, study.outcomes, study.design()) == {}


def test_unpaired_effects_have_the_error_of_two_proportions_and_need_two_rows_in_each_arm():
    found = Effects.of(unpaired(COUNTS[:1]).outcomes, Design(1200))
    error = np.hypot(stats.sem(np.arange(600) < 400), stats.sem(np.arange(600) < 540))
    assert (found.accuracy_change.value, found.accuracy_change.standard_error) == approx((140 / 600, error))
    assert (found.harm, found.benefit) == (None, None)
    lone = Effects.of(unpaired([[0, 1, 0, 0]]).outcomes, Design(2)).accuracy_change
    assert (np.isnan(lone.value), lone.low, lone.high, lone.n) == (True, -1, 1, 0)
    assert Effects.of(unpaired([[0, 2, 0, 0]]).outcomes, Design(4)).accuracy_change.value == 1


@pytest.mark.parametrize("counts", [[[400, 0, 0, 400], [0, 0, 0, 200]], [[100, 0, 0, 400], [100, 0, 0, 400]]])
def test_people_who_never_follow_leave_room_for_one_who_always_does(counts):
    """Ten people miss a kind that is 31% of everyone once in 40 times."""
    study = paired(counts, np.arange(1000) % 10)
    found = Effects.of(study.outcomes, Design(1000))
    plain = Effects.of(paired(counts).outcomes, Design(1000))

    def widened(margin, room):
        return abs(room) / 11 + np.hypot(margin, abs(room) * (1 - 0.025**0.1 - 1 / 11))

    wrong, mendable = sum(counts[1]) / 1000, counts[0][0] / 1000
    assert (found.harm.low, found.harm.high) == approx((0, widened(plain.harm.high, wrong)))
    assert found.benefit.high == approx(widened(plain.benefit.high, mendable))
    gain = 1 - wrong - plain.accuracy_before
    ends = [plain.accuracy_change.low, plain.accuracy_change.high]
    ends[int(gain > 0)] = np.sign(gain) * widened(ends[1], gain)
    assert [found.accuracy_change.low, found.accuracy_change.high] == approx(ends)
    assert Effects.of(paired(counts, np.zeros(1000, int)).outcomes, Design(1000)) == plain


def verdicts(study):
    design = study.design()
    by_advice = effects_by(study.advice, study.outcomes, design)
    tests = check_monotonicity(study, design, Effects.of(study.outcomes, design), by_advice)
    return {name: (test.refuted, test.violations, test.n) for name, test in tests.items()}


def test_one_violation_refutes_a_claim_about_everyone():
    found = verdicts(paired([[40, 160, 0, 400], [139, 1, 150, 110]], moved=np.arange(1000) < 7))
    assert found == {
        "advice_never_harms": (True, 150, 1000),
        "right_advice_never_harms": (False, 0, 600),
        "wrong_advice_never_helps": (True, 1, 400),
        "changes_follow_advice": (True, 7, 1000),
        "right_advice_on_average": (False, None, 600),
        "wrong_advice_on_average": (False, None, 400),
    }


@pytest.mark.parametrize(("counts", "refuted"), [(COUNTS[::-1], True), ([[50, 9, 11, 50], [50, 11, 9, 50]], False)])
def test_a_claim_about_the_average_is_refuted_only_by_a_whole_interval(counts, refuted):
    found = verdicts(unpaired(counts))
    assert {name: each[0] for name, each in found.items()} == dict.fromkeys(
        ["right_advice_on_average", "wrong_advice_on_average"], refuted
    )
    assert verdicts(unpaired([[0, 1, 0, 0], [0, 0, 1, 0]])) == {}


def test_two_people_already_leave_room_for_a_follower():
    study = paired([[400, 0, 0, 400], [0, 0, 0, 200]], np.arange(1000) % 2)
    assert Effects.of(study.outcomes, Design(1000)).harm.high == approx(0.2 * (1 - 0.025**0.5), rel=1e-3)
