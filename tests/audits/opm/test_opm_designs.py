"""Censoring, covariates, confounding and clusters, in simulated worlds whose truth is known."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import roc_auc_score

from audits.opm import audit_logs, audit_opm
from audits.opm.learning.regression import linear_predictions, logistic_predictions
from scm import InputError

POLICY = {"treatment": "arm", "outcome": "y", "historic": "all", "treat": "above", "score": "score", "threshold": 0.5}
EVENTS = {"good_outcome": 0, "time": "time", "horizon": 1}
NUMBER = {"good_outcome": None, "higher_is": "better"}


def audit(rows, **options):
    return audit_opm(rows, **POLICY | {"good_outcome": 1, "sweep": 0} | options)


def people(n, seed=0, *, chance=lambda x: 0.5, effect=lambda x, z: 0.0):
    """`y0` and `y1` share their luck, so the fewest possible are harmed."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    arm, luck = rng.random(n) < chance(x), rng.random(n)
    y0, y1 = luck < expit(x + z), luck < expit(x + z + effect(x, z))
    rows = pd.DataFrame({"x": x, "z": z, "score": expit(z), "arm": arm, "y0": y0 * 1, "y1": y1 * 1})
    return rows.assign(y=np.where(arm, y1, y0) * 1.0)


def survivors(n, seed=0, *, informative=0.0):
    rows, rng = people(n, seed), np.random.default_rng([seed, 1])
    event = rng.exponential(2 * np.exp(-0.7 * (rows.x + rows.z)))
    lost = rng.exponential(1.5 * np.exp(-informative * rows.x * rows.arm))
    return rows.assign(time=np.minimum(event, lost), y=event < lost, truth=event <= 1)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_default_regressions_match_scikit_learn_even_when_the_classes_separate():
    rng = np.random.default_rng(0)
    for strength in (0, 1, 1000):
        x = rng.standard_t(2, size=(200, 4))
        y = (strength * x[:, 0] + rng.normal(size=200) > 1) * 1.0
        exact = LogisticRegression(tol=1e-10, max_iter=10_000).fit(x, y).predict_proba(x)[:, 1]
        assert logistic_predictions(x, y, x) == pytest.approx(exact, abs=1e-4)
        assert linear_predictions(x, y, x) == pytest.approx(Ridge().fit(x, y).predict(x))


def test_a_numeric_outcome_gets_welchs_interval():
    rows = people(40).assign(y=lambda rows: rows.x * (1 + 2 * rows.arm))
    found = audit(rows, **NUMBER, threshold=1).outcome_change
    welch = stats.ttest_ind(rows.y[~rows.arm], rows.y[rows.arm], equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(welch)


def test_equal_randomised_clusters_get_the_t_interval_of_their_means():
    rows = people(600).assign(site=np.arange(600) % 6, arm=np.arange(600) % 2)
    means = rows.groupby("site").y.mean()
    welch = stats.ttest_ind(means[::2], means[1::2], equal_var=False).confidence_interval()
    found = audit(rows, threshold=1, cluster="site").outcome_change
    assert (found.low, found.high) == pytest.approx(welch)
    logs = audit_logs(rows, period="arm", treatment="y0", outcome="y", good_outcome=1, cluster="site", score="score")
    assert (-logs.outcome_change.high, -logs.outcome_change.low) == pytest.approx(welch)


def test_logs_of_few_clusters_cover_and_fail_when_clusters_are_ignored():
    covered = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        site = rng.choice(8, 800, p=np.arange(3, 11) / 52)
        rows = {"site": site, "period": site % 2, "arm": site * 0, "y": rng.random(800) < rng.beta(8, 8, 8)[site]}
        options = {"period": "period", "treatment": "arm", "outcome": "y", "good_outcome": 1}
        covered.append([audit_logs(rows, **options, cluster=name).trend == "unclear" for name in ("site", None)])
    allowing, ignoring = np.mean(covered, axis=0)
    assert 0.91 <= allowing <= 0.99
    assert ignoring < 0.7


def test_adjusted_logs_cover_zero_when_only_the_mix_shifts():
    rng, covered = np.random.default_rng(0), []
    for _ in range(12):
        period = np.repeat([0, 1], 30_000)
        x = rng.normal(period, 1)
        rows = {"period": period, "arm": period, "score": x, "y": rng.random(len(x)) < expit(1.5 * x - 3)}
        found = audit_logs(rows, period="period", treatment="arm", outcome="y", good_outcome=0, score="score")
        covered.append(holds(found.adjusted_change, 0))
        assert found.trend == "worse"
    assert sum(covered) >= 10


def test_auc_and_calibration_allow_for_censoring():
    rows = survivors(20_000)
    found = audit(rows, **EVENTS)
    assert found.auc_before.value == pytest.approx(roc_auc_score(rows.truth, rows.score), abs=0.012)
    assert found.calibration_before.gap.value == pytest.approx((rows.truth - rows.score).mean(), abs=0.012)
    assert abs((rows.y & (rows.time <= 1)).mean() - rows.truth.mean()) > 0.07


@pytest.mark.parametrize(
    "models", [{}, {"outcome_model": DummyClassifier()}, {"censoring_model": PoissonRegressor(alpha=1e-4)}]
)
def test_covariates_mend_censoring_that_depends_on_them(models):
    rows = survivors(12_000, informative=1)
    assert not holds(audit(rows, **EVENTS).outcome_change, 0)
    assert holds(audit(rows, **EVENTS, covariates="x", repeats=1, **models).outcome_change, 0)


def test_times_in_whole_years_give_the_same_risk_with_and_without_covariates():
    rows = survivors(8_000).assign(time=lambda rows: np.ceil(3 * rows.time) / 3, noise=lambda rows: rows.index % 2)
    plain, adjusted = (audit(rows, **EVENTS, score="noise", threshold=1, covariates=each) for each in (None, "noise"))
    assert adjusted.outcome_before.value == pytest.approx(plain.outcome_before.value, abs=0.002)


def test_covariates_narrow_the_interval_and_mend_dropout_which_the_headline_names():
    rows = people(6_000)
    assert audit(rows, covariates="x").outcome_change.standard_error < 0.95 * audit(rows).outcome_change.standard_error
    lost = np.random.default_rng(1).random(6_000) < expit(1.5 * rows.x - 1) * rows.arm
    naive, adjusted = (audit(rows.assign(y=rows.y.mask(lost)), covariates=each) for each in (None, "x"))
    complete = audit(rows, covariates="x").outcome_change.value
    assert (holds(naive.outcome_change, complete), holds(adjusted.outcome_change, complete)) == (False, True)
    assert (naive.verdict, naive.is_benefit_withheld, adjusted.withheld_by) == ("inconclusive", True, [])
    assert "Dropout differs by arm" in naive.report().brief.rests_on
    assert naive.report().tone == "caution"


def confounded(n, seed=0):
    return people(n, seed, chance=lambda x: expit(x), effect=lambda x, z: 1 + 0.8 * x)


@pytest.mark.parametrize("models", [{}, {"outcome_model": DummyClassifier()}, {"propensity_model": DummyClassifier()}])
def test_records_give_the_truth_against_care_as_given_if_either_model_is_right(models):
    rows = confounded(30_000)
    found = audit(rows, historic="given", confounders="x", repeats=1, **models)
    new = rows.score > 0.5
    change = np.where(new, rows.y1, rows.y0) - rows.y
    truth = change.mean(), change[new & ~rows.arm].mean(), change[~new & rows.arm].mean()
    assert (found.outcome_change.value, found.gained.value, found.lost.value) == pytest.approx(truth, abs=0.025)
    assert (found.gained.n, found.lost.n) == ((new & ~rows.arm).sum(), (~new & rows.arm).sum())
    assert found.outcome_before.value == pytest.approx(rows.y.mean())


def test_observational_intervals_cover_unless_a_confounder_is_missed():
    covered = []
    for seed in range(60):
        rows = people(500, seed, chance=expit)
        covered.append([holds(audit(rows, confounders=name, repeats=1).outcome_change, 0) for name in ("x", "z")])
    named, missed = np.mean(covered, axis=0)
    assert named >= 0.88
    assert missed < 0.4


def test_the_e_value_is_that_of_the_risk_ratio_in_the_changed_group():
    found = audit(confounded(4_000), confounders="x", repeats=1)
    ratio = found.changed_group_before.value / found.changed_group_after.value
    assert found.e_value == pytest.approx(ratio + (ratio * (ratio - 1)) ** 0.5)
    assert 1 < found.e_value_limit < found.e_value
    assert "E-value" in found.report().brief.rests_on
    balance = found.overlap.balance.set_index("column").loc["x"]
    assert abs(balance.weighted) < 0.1 < 0.7 < balance.unweighted


@pytest.mark.parametrize(
    ("never", "who"),
    [
        (lambda rows: rows.x > 1, "x is at least"),
        (lambda rows: rows.ward == "c", "ward is 'c'"),
        (lambda rows: rows.stage == 2, "stage is 2"),
        (lambda rows: (rows.x > 0) & (rows.ward == "a"), "ward is 'a'"),
        (lambda rows: (rows.x > 0.8) & (rows.x.rank() != 3000), "x is at least"),
        (lambda rows: rows.x + rows.z > 0.5, "x is"),
    ],
)
def test_a_kind_of_person_who_was_never_treated_is_described_and_bounded(never, who):
    rows = people(3_000, effect=lambda x, z: 1).assign(ward=list("abc") * 1_000, stage=np.arange(3_000) % 4)
    rows["arm"] &= ~never(rows)
    rows["y"] = np.where(rows.arm, rows.y1, rows.y0)
    options = {"confounders": ["x", "z", "ward", "stage"], "historic": "given", "repeats": 1}
    found = audit(rows, **options)
    assert found.verdict == "unidentified"
    assert who in found.report().answer
    assert holds(found.outcome_change, (np.where(rows.score > 0.5, rows.y1, rows.y0) - rows.y).mean())
    assert found.to_dict()["outcome_change"]["estimate"] is None
    assert audit(rows, **options, threshold=1).verdict == "harmful"


def test_a_harmed_group_makes_the_verdict_whatever_the_average():
    rows = people(6_000, effect=lambda x, z: 1).assign(usual=lambda rows: rows.z < -0.8)
    found = audit(rows, historic="usual")
    assert (found.verdict, found.average_verdict, found.harmed_groups) == ("harmful", "beneficial", ("lost",))
    assert "Harmful to those who lose treatment" in found.summary().splitlines()[0]
    assert found.to_dict()["lost"]["n"] == rows.usual.sum()
    assert found.report().tone == "bad"


def test_covariates_find_harmed_individuals_whom_the_score_cannot_and_invent_none():
    rows = people(8_000, effect=lambda x, z: 3 * np.sign(x))
    truth = (rows.y1 > rows.y0).mean()
    plain, adjusted = (audit(rows, threshold=1, covariates=each).individuals_harmed for each in (None, "x"))
    assert 2 * plain.low < adjusted.low <= truth <= adjusted.high < plain.high
    lows = [audit(people(300, seed), covariates="x", repeats=2).individuals_harmed.low for seed in range(60)]
    assert np.count_nonzero(lows) <= 6


def test_bounds_on_harm_to_a_number_hold():
    rows = people(4_000).assign(y=lambda rows: rows.x + 1.5 * rows.arm)
    for covariates in (None, "x"):
        worse = audit(rows, **NUMBER, covariates=covariates).individuals_harmed
        better = audit(rows, **NUMBER | {"higher_is": "worse"}, covariates=covariates).individuals_harmed
        assert 0.2 < worse.low <= (rows.score <= 0.5).mean() <= worse.high
        assert better.low == 0


def test_no_certified_threshold_breaks_the_margin_though_pointwise_intervals_would():
    """Everyone with a score below 0.1 is helped by treatment, so every higher threshold is just over the margin."""
    wrong, pointwise = [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        score, arm = rng.random(1_500), rng.random(1_500) < 0.5
        rows = {"score": score, "arm": arm, "y": rng.random(1_500) < 0.4 + 0.3 * arm * (score < 0.1)}
        found = audit(rows, margin=0.0299, sweep=12, level=0.8)
        wrong.append(any(high >= 0.1 for _, high in found.certificate.ranges))
        pointwise.append((found.sweep.query("threshold > 0.1").low > -0.0299).any())
    assert 0.04 < np.mean(wrong) <= 0.24
    assert np.mean(pointwise) > 0.24


@pytest.mark.parametrize("treat", ["above", "below"])
def test_a_margin_certifies_the_harmless_side(treat):
    sign = 1 if treat == "above" else -1
    rows = people(20_000, effect=lambda x, z: 2 * (sign * z > 0))
    found = audit(rows, margin=0.03, treat=treat, threshold=0.5 - 0.1 * sign)
    record = found.to_dict()
    assert record["certified"]
    assert record["thresholds"]["high" if sign > 0 else "low"] == pytest.approx(0.5, abs=0.06)
    assert not audit(rows, margin=0.03, treat=treat, threshold=0.5 + 0.2 * sign).to_dict()["certified"]


def test_a_margin_is_not_certified_by_a_lack_of_events():
    rows = people(400).assign(y=lambda rows: rows.score < 0.85)
    assert 0.5 not in audit(rows, margin=0.005).certificate


def test_versus_compares_two_policies_on_the_same_people():
    rows = people(8_000, effect=lambda x, z: 1.5 * x).assign(other=lambda rows: expit(rows.x))
    versus = audit(rows, versus="other").versus
    ours, theirs = (np.where(rows[name] > 0.5, rows.y1, rows.y0).mean() for name in ("score", "other"))
    assert holds(versus.difference, ours - theirs)
    assert versus.outcome_change == audit(rows, score="other").outcome_change
    assert versus.verdict == "harmful"
    same = audit(rows, versus="z").versus
    assert (same.verdict, same.difference.high, same.auc_difference.value) == ("unchanged", 0, 0)


def test_net_benefit_is_the_decision_curve_of_the_historic_arm():
    rows = people(1_000)
    old = rows[rows.arm]
    for treat, picked, case, odds in (("above", old.score > 0.4, 1, 4 / 6), ("below", old.score <= 0.4, 0, 6 / 4)):
        by_hand = (picked & (old.y == case)).mean() - odds * (picked & (old.y != case)).mean()
        assert audit(rows, threshold=0.4, treat=treat).sweep.net_benefit.item() == pytest.approx(by_hand)


def test_row_order_and_names_change_nothing():
    rows = (
        confounded(400).round(0).assign(ward=list("abcd") * 100, site=np.arange(400) % 9, sex=list("ffm") * 133 + ["m"])
    )
    renamed = rows.sample(frac=1, random_state=1).replace({"a": "z", "c": "b", "b": "q"}).assign(site=lambda r: -r.site)
    fitted = {"score": None, "threshold": None, "share": 0.5, "features": ["z", "ward"], "margin": 0.1, "repeats": 2}
    forest = {"confounders": ["x", "ward"], "outcome_model": RandomForestClassifier(3), "repeats": 1}
    for options in (fitted, fitted | {"cluster": "site"}, forest):
        first, second = (audit(table, **options, by="sex") for table in (rows, renamed))
        assert first.outcome_change.low == pytest.approx(second.outcome_change.low)
        assert first.subgroups.low.tolist() == pytest.approx(second.subgroups.low.tolist())


def test_a_users_models_are_used_and_left_as_they_were():
    rows = confounded(1_500).assign(y=lambda rows: 3 * np.sin(3 * rows.x) + rows.arm)
    trees = HistGradientBoostingRegressor(max_iter=25, learning_rate=0.3)
    own, line = (
        audit(rows, **NUMBER, confounders="x", outcome_model=m, repeats=1) for m in (trees, LinearRegression())
    )
    assert own.outcome_change.standard_error < 0.6 * line.outcome_change.standard_error
    assert not hasattr(trees, "n_iter_")


def test_a_score_that_is_backwards_or_useless_is_named_and_reassures_nobody():
    rows = people(2_000, effect=lambda x, z: 1)
    backwards = audit(rows.assign(score=1 - rows.score))
    assert (backwards.verdict, backwards.auc_reassures) == ("harmful", False)
    assert "worse than chance" in backwards.summary()
    assert "not clearly better than chance" in audit(rows.assign(score=rows.index % 2)).summary()


@pytest.mark.parametrize(
    ("columns", "options", "warning"),
    [
        ({"y": lambda rows: rows.x.mask(rows.index == 0, -999)}, NUMBER, "-999, is far from all others"),
        ({"later": lambda rows: rows.y}, {"covariates": "later"}, "almost perfectly"),
        ({"y": lambda rows: rows.y.mask(rows.arm & (rows.x > 0.5))}, {"covariates": "x"}, "are extrapolated"),
        ({"arm": lambda rows: rows.x + rows.index % 2 > 0.5}, {"covariates": "x"}, "pass these as `confounders`"),
        ({}, {"historic": "given"}, "taken to be randomised"),
    ],
)
def test_data_that_undermine_the_interval_are_named(columns, options, warning):
    rows = people(1_000)
    assert warning in audit(rows.assign(**columns), **options, repeats=1).summary()
    assert warning not in audit(rows, covariates="x", repeats=1).summary()


def test_any_small_study_gives_ordered_intervals_and_plain_words_or_a_message():
    answered = 0
    for seed in range(70):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(8, 90))
        rows = survivors(n, seed).assign(site=rng.integers(rng.integers(2, 7), size=n), usual=rng.random(n) < 0.5)
        rows = rows.assign(y=(rows.y * 1.0).mask(rng.random(n) < 0.1), ward=rng.choice(["a", "b", None], n))
        choices = [
            [{}, EVENTS, NUMBER],
            [{}, {"covariates": ["x", "ward"]}, {"confounders": ["x", "ward"]}],
            [{}, {"cluster": "site"}],
            [{"historic": name} for name in ("all", "none", "given", "usual")],
            [{}, {"threshold": 0.95}, {"threshold": 0}, {"score": None, "features": ["z"]}],
            [{}, {"margin": 0.1, "versus": "x", "by": "ward", "sweep": 2}],
        ]
        options = {key: value for each in choices for key, value in rng.choice(each).items()}
        try:
            found = audit(rows, **options, repeats=2)
        except InputError:
            continue
        answered += 1
        figures = found.to_frame().dropna()
        assert ((figures.low <= figures.estimate + 1e-9) & (figures.estimate <= figures.high + 1e-9)).all(), seed
        assert not re.search(r"\b(nan|inf)\b", found.summary()), seed
        assert json.dumps(found.to_dict(), allow_nan=False)
    assert answered > 45


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, EVENTS | {"horizon": 99}, "`horizon` of 99 is beyond follow-up"),
        ({"time": lambda rows: rows.time.mask(rows.arm, rows.time / 99)}, EVENTS, "None of the treated was followed"),
        ({"time": lambda rows: rows.time - 0.1}, EVENTS, "is a negative time"),
        ({}, EVENTS | {"horizon": None}, "both `time` and `horizon`"),
        ({}, EVENTS | {"horizon": -1}, "must be a positive number"),
        ({"y": lambda rows: rows.index % 3}, EVENTS, "is not binary.*`competing`"),
        ({"y": lambda rows: rows.index % 4}, EVENTS | {"competing": 2}, "only one code can mean censoring"),
        ({"y": lambda rows: rows.x}, {}, "is not binary.*`higher_is`"),
        ({}, {"higher_is": "better"}, "exactly one of `good_outcome`"),
        ({"arm": ["drug", "placebo"] * 100}, {}, "name the two arms with `treated`"),
        ({"arm": ["drug", "placebo"] * 100}, {"treated": "drag"}, "no row has 'drag'. Did you mean 'drug'"),
        ({"arm": ["drug", "placebo"] * 100}, {"treated": "drug", "control": "drug"}, "both name the arm"),
        ({"site": 7}, {"cluster": "site"}, "all rows are in one cluster"),
        ({"site": lambda rows: rows.arm}, {"cluster": "site"}, "are all in one cluster"),
        ({"drug": lambda rows: ~rows.arm}, {"confounders": ["x", "drug"]}, "'drug' copies the treatment"),
        ({"dose": lambda rows: rows.score * rows.arm}, {"confounders": "dose"}, "'dose' copies the treatment"),
        ({}, {"confounders": "arm"}, "both `treatment` and `confounders`"),
        ({}, {"margin": 2}, "Two points are 0.02"),
        ({}, {"margin": -0.1}, "0 or more"),
        ({}, {"outcome_model": Ridge()}, "is fitted on `covariates` or `confounders`"),
        ({}, {"confounders": "x", "propensity_model": "forest"}, "`propensity_model` could not be used"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message):
    with pytest.raises(InputError, match=message):
        audit(survivors(200).assign(**columns), **options)
