"""Limits that allow for people whom a sample easily lacks, against hand calculations and known worlds."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

from audits.inference.design import Design
from audits.opm import audit_opm
from audits.opm.estimation.graded import GradedHarm
from audits.opm.estimation.rare_arm import RareArm
from audits.opm.view.outcomes import loss_lines
from scm.errors import InputError

NUMBER = {"treatment": "arm", "outcome": "y", "higher_is": "better", "sweep": 0}


def warned(audit, words):
    return any(words in each for each in audit.warnings)


def test_the_other_arm_stands_in_for_people_who_never_got_this_one():
    """20 people have the chance .05 and the outcome 3, and none is treated. The other 180 have .5 and 0."""
    chances = np.repeat([0.05, 0.5], [20, 180])
    had = (np.arange(200) >= 20) & (np.arange(200) % 2 == 0)
    rare = RareArm(chances, had, 1 / chances, Design(200))
    gap = 20 * 0.05 * 3 / (20 * 0.05 + 90 * 0.5)
    variance = 20 * (1 / 0.05 - 1 / chances.mean()) * (3 - gap) ** 2
    residuals = np.repeat([3.0, 0], [20, 180])
    assert rare.unseen_variance(residuals, 0) == approx(variance)
    assert rare.unseen_variance(residuals, 4 * variance + 1) == 0
    assert rare.hardly_seen == approx(0.1)
    assert RareArm(np.full(200, 0.1), had, np.full(200, 10.0), Design(200)).unseen_variance(residuals, 0) == 0


@pytest.mark.parametrize("effect", [0, -0.1])
def test_extreme_chances_keep_the_level_unless_absent_rows_are_ignored(trial, monkeypatch, effect):
    def misses():
        found = []
        for seed in range(100):
            rng = np.random.default_rng(seed)
            x = rng.normal(size=300)
            chance = expit(3 * x if effect else -3 * x).clip(0.02, 0.98)
            arm = rng.random(300) < chance
            estimator = trial(arm, x + 0.3 * rng.normal(size=300) + effect * arm, numeric=True, chance=chance)
            harm = GradedHarm(estimator, estimator.study.everyone, 0.95)
            low, high = harm.share_harmed()
            change = estimator.compare(harm.new).change(0.95)
            is_wrong = high < 1 if effect else low > 0 or harm.mean_loss()[0] > 0
            found.append([is_wrong, not change.low <= effect <= change.high])
        return np.mean(found, axis=0)

    assert misses().max() <= 0.05
    monkeypatch.setattr(RareArm, "unseen_variance", lambda *_: 0.0)
    assert misses().min() > 0.08


def test_events_that_only_one_arm_could_show_are_not_harm_and_the_chances_are_named():
    rows = {"p": np.repeat([0.02, 0.5], [40, 360]), "arm": (np.arange(400) >= 40) & (np.arange(400) % 2 == 0)}
    rows["y"] = np.arange(400) < 40
    audit = audit_opm(rows, treatment="arm", outcome="y", good_outcome=1, propensity="p")
    assert audit.individuals_harmed.low == 0 and audit.verdict == "inconclusive"
    assert warned(audit, "The chances in 'p' are extreme: for 10% of those")
    rows["p"] = np.repeat([0.3, 0.5], [40, 360])
    assert not warned(audit_opm(rows, treatment="arm", outcome="y", good_outcome=1, propensity="p"), "extreme")


@pytest.mark.parametrize("size", [3, 10, 200])
def test_outcomes_with_no_spread_leave_room_for_a_loss(size):
    arm = np.repeat([0, 1], size)
    audit = audit_opm({"arm": arm, "y": 3 + arm}, **NUMBER)
    assert audit.expected_harm.high == approx(max(1 - 0.05 ** (1 / size), -audit.outcome_change.low))


def test_a_group_that_is_all_alike_may_hide_a_fall_across_the_span():
    """The tenth who change all have 0, with 50 in each arm. Others go up to 7."""
    place = np.arange(1000)
    rows = {"arm": place % 2, "s": place, "y": np.where(place < 100, 0, place // 2 % 8)}
    policy = {"score": "s", "treat": "below", "threshold": 99.5, "historic": "none", "higher_is": "worse"}
    audit = audit_opm(rows, **NUMBER | policy)
    assert audit.expected_harm.high == approx(max(0.1 * 7 * (1 - 0.05 ** (1 / 50)), audit.outcome_change.high))


@pytest.mark.parametrize(("sign", "higher_is"), [(1, "better"), (-1, "worse")])
def test_the_most_loss_is_never_below_the_worst_fall_in_the_mean(sign, higher_is):
    """With three rows in each arm, that fall is more than the .63 that unseen people could lose."""
    arm = np.repeat([0, 1], 3)
    audit = audit_opm({"arm": arm, "y": sign * (3 + arm)}, **NUMBER | {"higher_is": higher_is})
    fall = max(-sign * audit.outcome_change.low, -sign * audit.outcome_change.high)
    assert audit.expected_harm.high == fall > 0.8


def test_weights_that_grow_with_the_loss_keep_the_level_unless_their_skew_is_ignored(trial, monkeypatch):
    def misses():
        highs = []
        for seed in range(300):
            x, arm = np.random.default_rng(seed).normal(size=200), np.arange(200) % 2
            estimator = trial(arm, np.where(arm, 2 - x, x), numeric=True, weights=np.exp(x))
            highs.append(GradedHarm(estimator, estimator.study.everyone, 0.95).mean_loss()[1])
        return np.mean(np.array(highs) < 2 * stats.norm.pdf(0))

    assert misses() <= 0.05
    monkeypatch.setattr(GradedHarm, "_skewness", 0.0)
    assert misses() > 0.07


@pytest.mark.parametrize(
    ("size", "shape", "weight", "doubts"),
    [
        (500, np.asarray, None, ()),
        (100, np.asarray, None, ("small",)),
        (500, lambda z: np.exp(1.5 * z), None, ("skewed",)),
        (1500, np.asarray, "w", ("heavily weighted",)),
    ],
)
def test_a_sample_that_can_lack_the_largest_losses_says_so(size, shape, weight, doubts):
    y = np.tile(shape(stats.norm.ppf((np.arange(size) + 0.5) / size)), 2)
    rows = {"arm": np.repeat([0, 1], size), "y": y, "w": np.where(np.arange(2 * size) % 5, 1, 20)}
    audit = audit_opm(rows, **NUMBER, weight=weight)
    assert audit.expected_harm.doubts == doubts
    assert warned(audit, f"may be too low, because the sample is {''.join(doubts)}") == bool(doubts)


def test_neither_the_origin_nor_the_sign_nor_the_unit_moves_the_limits():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=400), rng.integers(0, 2, 400)
    y = np.rint(x + rng.normal(size=400) * (1 + 2 * arm))

    def limits(values, unit=1, **options):
        audit = audit_opm({"arm": arm, "x": x, "y": values * unit}, **NUMBER | options, covariates=["x"], repeats=1)
        harmed, loss = audit.individuals_harmed, audit.expected_harm
        return [harmed.low, harmed.high, loss.low / unit, loss.high / unit]

    found = approx(limits(y))
    assert limits(y + 1000) == found and limits(-y, higher_is="worse") == found and limits(y, 1e25) == found


@pytest.mark.parametrize(("unit", "word"), [(1e80, "large"), (1e-200, "small")])
def test_a_number_beyond_floating_point_is_refused(unit, word):
    with pytest.raises(InputError, match=f"'y'.*too {word}"):
        audit_opm({"arm": np.arange(8) % 2, "y": np.arange(8) * unit}, **NUMBER)


def test_the_sentence_shows_a_small_lower_limit_and_reads_rightly_when_higher_is_worse():
    rows = {"arm": np.arange(8) % 2, "pain": np.arange(8)}
    audit = audit_opm(rows, treatment="arm", outcome="pain", higher_is="worse")
    (line,) = loss_lines(replace(audit, expected_harm=replace(audit.expected_harm, low=0.31, high=91337.2)))
    assert "how much worse pain gets" in line and "when an improvement counts as 0: between 0.31 and 91337." in line


def test_clusters_that_hold_both_arms_do_not_make_people_rare():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    arm = rng.random(4000) < expit(x)
    rows = {"arm": arm, "p": expit(x), "site": rng.integers(20, size=4000), "y": x - 0.3 * arm + rng.normal(size=4000)}
    plain, clustered = (audit_opm(rows, **NUMBER, propensity="p", cluster=each) for each in (None, "site"))
    assert clustered.outcome_change.standard_error == approx(plain.outcome_change.standard_error, rel=0.4)
    assert clustered.verdict == "harmful" and not warned(clustered, "extreme")


def test_extreme_chances_with_nothing_adjusted_for_certify_nothing_and_show_no_benefit():
    rng = np.random.default_rng(0)
    ill = rng.normal(size=1000) > 1.3
    chance = np.where(ill, 0.01, 0.5)
    rows = {"arm": rng.random(1000) < chance, "p": chance, "y": rng.random(1000) < np.where(ill, 0.9, 0.1)}
    rows["days"] = np.where(rows["y"], 0.5, 2.0)
    asked = {"treatment": "arm", "outcome": "y", "good_outcome": 0, "propensity": "p"}
    for more in ({"margin": 0.0}, {"time": "days", "horizon": 1}):
        audit = audit_opm(rows, **asked, **more)
        assert not audit.safe_to_act and audit.verdict != "beneficial" and "is certified" not in audit.summary()
