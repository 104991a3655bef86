"""`margin` and its running bound, against a band worked out one threshold at a time, and in worlds of known truth."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats

from audits.inference.design import Design
from audits.opm import audit_opm
from audits.opm.estimation import running_bound
from audits.opm.estimation.contrasts import Total
from audits.opm.estimation.running_bound import upper_limits
from audits.opm.view.plots import draw_margin
from audits.opm.view.trial_wording import certified
from audits.opm.view.wording import scale_of

POLICY = {"treatment": "arm", "outcome": "y", "historic": "all", "treat": "above", "score": "score", "threshold": 0.5}
NUMBER = {"good_outcome": None, "higher_is": "better"}


def certify(rows, **options):
    return audit_opm(rows, **POLICY | {"good_outcome": 1, "sweep": 0, "margin": 0.05} | options).certificate


def quantile_of_the_band(parts, units, jump, level):
    """The variance of each total, and the quantile of their largest error. `parts` has a row for each total."""
    by_unit = pd.DataFrame((parts - parts.mean(axis=1, keepdims=True)).T).groupby(units).sum().to_numpy()
    variances = (by_unit**2).sum(axis=0)
    root = np.linalg.qr(by_unit, mode="r")
    draws = np.random.default_rng(1).standard_normal((10_000, len(root))) @ root
    largest = (draws / np.sqrt(variances + jump**2)).max(axis=1)
    return variances, max(np.quantile(largest, level), stats.norm.ppf(level))


def check_band(limits, means, parts, units, jump, freedom, level):
    """The limits are exactly those of one quantile, and that is the simulated one but for the error of the draws."""
    variances, expected = quantile_of_the_band(parts, units, jump, level)

    def band(normal):
        student = stats.t.ppf(stats.norm.cdf(normal), freedom)
        return means + student * np.sqrt(variances + (normal * jump) ** 2) / parts.shape[1]

    normal = optimize.brentq(lambda normal: (band(normal) - limits).sum(), 0, 6)
    assert limits == pytest.approx(band(normal), abs=1e-9)
    assert normal == pytest.approx(expected, abs=0.06)


def cuts_of(first, rest, order, cuts):
    return np.where(np.argsort(order) < cuts[:, None], first, rest)


@pytest.mark.parametrize("clusters", [None, 30])
@pytest.mark.parametrize("jump", [0.01, 8.0])
def test_the_running_bound_is_the_band_of_all_its_cuts(clusters, jump):
    rng = np.random.default_rng(0)
    units = np.arange(90) if clusters is None else np.append(np.arange(clusters), rng.integers(clusters, size=60))
    luck = rng.normal(size=(2, 90))[:, units]
    first, rest = luck + 0.3 * rng.normal(size=(2, 90)) + [[3], [-1]]
    unknown = rng.random(90) < 0.1
    order = np.argsort(units + 3 * rng.random(90))
    cuts = np.arange(0, 91, 3)
    design = Design.of(90, None if clusters is None else units)
    totals = Total(first) + Total.unknown(unknown, (-1, 2)), Total(rest)
    limits = upper_limits(*totals, order, cuts, design, 0.8, jump)
    parts = cuts_of(first + 2 * unknown, rest, order, cuts)
    freedom = 90**2 / (np.bincount(units) ** 2).sum() - 1
    check_band(limits, parts.mean(axis=1), parts, units, jump, freedom, 0.8)


def test_peaks_between_the_cuts_that_are_drawn_are_allowed_for(monkeypatch):
    monkeypatch.setattr(running_bound, "BLOCKS", 12)
    rng = np.random.default_rng(0)
    first, rest = rng.choice([-1.0, 1.0], (2, 200))
    order = np.arange(200)
    cuts = np.arange(201)
    limits = upper_limits(Total(first), Total(rest), order, cuts, Design(200), 0.6, 0.0)
    parts = cuts_of(first, rest, order, cuts)
    check_band(limits, parts.mean(axis=1), parts, order, 0.0, 199, 0.6)


def test_a_total_without_any_spread_is_open_by_the_squared_quantile_times_one_event():
    """This is the first term of Wilson's limit for no events, z² / n, with Student's t for one of the factors."""
    nothing = Total(np.zeros(50))
    limits = upper_limits(nothing, nothing, np.arange(50), np.array([0, 20, 50]), Design(50), 0.95, 2.0)
    assert limits == pytest.approx([stats.t.ppf(0.95, 49) * stats.norm.ppf(0.95) * 2 / 50] * 3)


def trial(n, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.integers(1, 21, n) / 20
    arm = rng.random(n) < 0.55
    return pd.DataFrame({"score": score, "arm": arm, "y": 1.0 * (rng.random(n) < 0.4 + 0.3 * arm * score)})


def wards(seed, count=30, size=20, rate=0.5):
    """Wards are randomised, and differ in their scores and their luck. Treatment helps everyone by 10 points."""
    rng = np.random.default_rng(seed)
    ward = np.repeat(np.arange(count), size)
    arm = ward % 2 == 0
    chance = rate * rng.uniform(0.2, 1.8, count)[ward] + 0.1 * arm
    score = np.round(0.9 * rng.random(count)[ward] + 0.1 * rng.random(len(ward)), 2)
    return pd.DataFrame({"score": score, "arm": arm, "ward": ward, "y": 1.0 * (rng.random(len(ward)) < chance)})


def check_worsening(rows, certificate, jump, *, bands=0, units=None, freedom=None, changes=np.less_equal, sign=1):
    """Whoever changes loses their band's difference between the arms, whose errors are those of Bell and McCaffrey."""
    rows = rows.assign(band=bands, unit=np.arange(len(rows)) if units is None else units)
    arms = rows.groupby(["band", "arm"]).y
    in_arm = arms.transform("size")
    means = arms.mean().unstack()
    effect = (means[True] - means[False])[rows.band].to_numpy()
    residual = (
        (2 * rows.arm - 1) * (rows.y - arms.transform("mean")) * rows.groupby("band").y.transform("size") / in_arm
    )
    pull = rows.groupby(["band", "arm", "unit"]).y.transform("size") / in_arm
    changed = changes(rows.score.to_numpy(), certificate.thresholds[:, None])
    anyone = changed.any(axis=1)
    assert certificate.worsening[~anyone].tolist() == [0]
    losses = (sign * changed * (effect + residual).to_numpy()).mean(axis=1)
    parts = sign * changed * (effect + residual / np.sqrt(1 - pull)).to_numpy()
    limits = certificate.worsening[anyone]
    freedom = len(rows) - 1 if freedom is None else freedom
    check_band(limits, losses[anyone], parts[anyone], rows.unit.to_numpy(), jump, freedom, certificate.level)


def one_event(rows):
    return len(rows) / rows.arm.value_counts().min()


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ({}, {}),
        ({"good_outcome": 0, "level": 0.8}, {"sign": -1}),
        ({"treat": "below"}, {"changes": np.greater}),
        ({"historic": "none"}, {"changes": np.greater, "sign": -1}),
    ],
)
def test_the_limit_in_a_trial_is_the_band_of_the_difference_between_arms(options, how):
    rows = trial(300)
    check_worsening(rows, certify(rows, **options), one_event(rows), **how)


def test_a_large_trial_compares_the_arms_within_bands_of_the_score():
    rows = trial(500).assign(score=np.repeat(np.arange(1, 21) / 20, 25))
    check_worsening(rows, certify(rows), one_event(rows), bands=1 * (rows.score > 0.5))


def test_for_a_number_one_more_event_is_two_deviations_or_the_reach_of_its_skew():
    rows = trial(300)
    even = rows.assign(y=7 * stats.norm.ppf((np.arange(300) + 0.5) / 300))
    check_worsening(even, certify(even, **NUMBER), 2 * even.y.std(ddof=0) * one_event(rows))
    skewed = even.assign(y=-np.exp(even.y / 7))
    residuals = skewed.y - skewed.groupby("arm").y.transform("mean")
    reach = abs((residuals**3).sum() / (residuals**2).sum())
    check_worsening(skewed, certify(skewed, **NUMBER), reach * one_event(rows))


@pytest.mark.parametrize("rate", [0.45, 0.15])
def test_the_limit_with_clusters_is_the_band_of_their_sums(rate):
    """Rare events come in clumps, so one more counts for as many as the design effect says."""
    rows = wards(0, rate=rate)
    residuals = rows.y - rows.groupby("arm").y.transform("mean")
    sums = residuals.groupby(rows.ward).sum()
    alike = ((sums**2).sum() / (residuals**2).sum() - 1) / 19 if rate < 0.2 else 0
    freedom = stats.ttest_ind(sums[::2], sums[1::2], equal_var=False).df
    found = certify(rows, cluster="ward")
    check_worsening(rows, found, 2 * (1 + 19 * alike), units=rows.ward, freedom=freedom)


def test_with_clusters_no_limit_is_too_low_though_that_for_rows_would_be():
    def fails(rows, **options):
        found = certify(rows, level=0.9, **options)
        return (found.worsening < 0.1 * (1 - found.shares)).any()

    trials = [wards(seed, size=40) for seed in range(20)]
    assert sum(fails(rows, cluster="ward") for rows in trials) <= stats.binom.ppf(0.95, 20, 0.1)
    assert sum(fails(rows) for rows in trials[:10]) > stats.binom.ppf(0.95, 10, 0.1)


def test_a_few_large_clusters_do_not_certify_every_threshold():
    """The arms fare exactly alike, but the wards differ so much that treatment could well be worth 30 points."""
    share = np.tile([0.2, 0.2, 0.8, 0.8], 4).repeat(200)
    rows = wards(0, count=16, size=200).assign(y=1.0 * (np.tile(np.arange(200), 16) < 200 * share))
    rows["score"] = np.random.default_rng(0).integers(1, 101, len(rows)) / 100
    assert 1 in certify(rows, margin=0.06)
    assert 0.05 < certify(rows, margin=0.06, cluster="ward").ranges[-1][1] < 0.25


def valleys():
    """Withholding treatment costs 40 points from the scores 3 and 8, and gains as much from the score 5."""
    score = np.repeat(np.arange(1.0, 9), [4000, 1000, 2000, 1000, 2000, 200, 200, 2000])
    arm = np.arange(len(score)) % 2 == 0
    effect = np.select([np.isin(score, (3, 8)), score == 5], [0.4, -0.4])
    return pd.DataFrame({"score": score, "arm": arm, "y": np.arange(len(score)) // 2 % 10 < 5 + 10 * effect * arm})


@pytest.mark.parametrize(("threshold", "ends"), [(5, (5, 70)), (7, (5, 70)), (1, (1, 2)), (3, (1, 2))])
def test_the_one_range_holds_the_audited_threshold_or_else_the_most_people(threshold, ends):
    found = certify(valleys().replace({"score": {6: 6.5, 7: 70, 8: 80}}), threshold=threshold, margin=0.04)
    assert (found.low, found.high) == pytest.approx(ends, abs=1e-5)
    assert found.ranges == ((found.low, found.high),)
    assert found.reason is None


def test_an_audited_threshold_in_a_sliver_stands_alone_beside_the_wide_range():
    """The scores 5 to 7 pass, but under 1% of people lie between them."""
    rows = valleys()
    rows = rows[~rows.score.isin([6, 7]) | (rows.index % 200 < 20)]
    audit = audit_opm(rows, **POLICY | {"good_outcome": 1, "margin": 0.04, "threshold": 6})
    found = audit.certificate
    assert found.ranges == ((found.low, 2), (6, 6))
    assert audit.sweep.threshold[audit.sweep.certified].tolist() == [found.low, 1, 2, 6]
    assert certified(audit, found)[:2] == [
        "Certified thresholds: just below 1 (the lowest score) to 2. They treat 58.5% to 100.0% of people.",
        "The audited threshold, 6, is certified too, but no usable range around it is.",
    ]
    ax = draw_margin(audit, scale_of(audit), Figure().subplots())
    shaded = [sorted([each.get_x(), each.get_x() + each.get_width()]) for each in ax.patches]
    treated = [100 * (rows.score > each).mean() for each in (2, 0, 6, 6)]
    assert np.ravel(shaded) == pytest.approx(treated)


@pytest.mark.parametrize("treat", ["above", "below"])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_each_threshold_treats_the_share_that_its_policy_would(treat, precision):
    rows = trial(100).astype({"score": precision})
    found = certify(rows, treat=treat, threshold=0.3)
    scores = rows.score.to_numpy()
    below = np.array([np.mean(scores <= scores.dtype.type(each)) for each in found.thresholds])
    assert set(found.thresholds[1:]) == {0.3, *scores.astype(float)}
    assert (below[0], below[-1]) == (0, 1)
    assert found.shares == pytest.approx(below if treat == "below" else 1 - below)


def test_a_margin_of_none_certifies_only_the_threshold_that_changes_nobody():
    found = certify(trial(100), margin=0)
    assert found.ranges == ((found.thresholds[0], found.thresholds[0]),)


@pytest.mark.parametrize("competing_is", ["bad", "good"])
def test_with_competing_events_the_margin_holds_for_each_outcome(competing_is):
    """Nobody is censored, so each outcome is also a binary one. Untreated, low scores trade one for the other."""
    rng = np.random.default_rng(0)
    rows = trial(390)
    luck = rng.random(390)
    first = luck < np.where(rows.arm, 0.7, np.where(rows.score > 0.8, 1, 0.05))
    other = ~first & (luck > np.where(rows.arm, 0.95, np.where(rows.score > 0.3, 0.9, 0.05)))
    timed = rows.assign(y=first + 2 * other, time=np.where(first | other, 0.5, 2))
    events = {"good_outcome": 0, "time": "time", "horizon": 1, "event": 1, "competing": [2]}
    found = certify(timed, **events, competing_is=competing_is).worsening

    def limit(outcome, level, good=0):
        return certify(rows.assign(y=outcome), good_outcome=good, level=level).worsening

    if competing_is == "good":
        expected = np.maximum(limit(first, 0.975), limit(other, 0.975, good=1))
    else:
        level = 1 - 0.05 / 3
        either = limit(first | other, level)
        assert (either < 0).any()
        expected = np.max([limit(first, level), either, np.where(either < 0, -1, limit(other, level))], axis=0)
    assert found == pytest.approx(expected, abs=1e-6)


def test_where_overlap_is_weak_the_limit_is_the_most_that_could_be_lost():
    rows = trial(3000).assign(
        kind=lambda rows: np.where(rows.score > 0.5, "high", "low"), y=lambda rows: 3 + 4 * rows.y
    )
    rows["arm"] |= (rows.score > 0.5) & (np.arange(3000) % 50 > 0)
    found = certify(rows, **NUMBER, confounders=["kind"], repeats=1)
    worst = 4 * (1 - found.shares)
    weak = found.thresholds > 0.5
    assert found.worsening[weak] == pytest.approx(worst[weak])
    assert found.worsening[~weak].max() < worst[~weak].max() / 3


def test_the_limit_is_raised_by_what_one_arms_extra_dropouts_could_hide():
    """A fifth of the untreated are lost. The allowance is that share of the whole span of the outcome."""
    row = np.arange(2000)
    rows = pd.DataFrame({"score": row // 100 / 20, "arm": row % 2 == 0, "y": row // 10 % 2 * 1.0})
    lost = rows.assign(y=rows.y.mask(row % 10 == 1))
    raised = certify(lost).worsening - certify(rows).worsening
    assert raised[0] == 0
    assert raised[1:] == pytest.approx(0.2, abs=0.01)


def test_a_margins_certificate_does_what_every_certificate_does():
    found = certify(valleys(), threshold=5, margin=0.04, level=0.9)
    assert found.covers(np.array([2, 3, 5, 8])).tolist() == [False, False, True, False]
    assert found.to_dict()["thresholds"] == {"low": 5, "high": 7}
    assert (found.limit, found.confidence, found.reason) == ({"margin": 0.04}, 0.9, None)
    assert repr(found) == (
        "Certified thresholds: 5 to 7. With probability 90%, the mean outcome over everyone is at most 0.04 worse than "
        "under the historic policy."
    )
    withheld = found.withheld("A check failed.")
    assert withheld.to_dict() == {"thresholds": None, "ranges": [], "reason": "A check failed."}
    assert repr(withheld) == "No threshold is certified to keep the outcome within 0.04. A check failed."


def test_where_every_threshold_changes_someone_none_may_be_certified():
    found = certify(trial(100), historic="given", margin=0, treat="below")
    assert (found.low, found.high, found.ranges) == (None, None, ())
    assert "A larger `margin` may do" in found.reason


def test_a_large_study_has_the_same_limits_whichever_way_its_score_runs():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"score": rng.random(20_000), "arm": rng.random(20_000) < 0.5, "y": rng.random(20_000) < 0.5})
    mirrored = certify(rows.assign(score=-rows.score), treat="below", threshold=-0.5)
    found = certify(rows)
    assert np.interp(found.shares, mirrored.shares, mirrored.worsening) == pytest.approx(found.worsening, abs=2e-4)


def steps(counts):
    """So many people with the scores 1 and 2 and with none. Treatment is worth 0, 40 and 20 points to them."""
    score = np.repeat([1, 2, np.nan], counts)
    row = np.arange(len(score))
    arm = row % 2 == 0
    return pd.DataFrame({"score": score, "arm": arm, "y": row // 2 % 10 < 3 + arm * np.repeat([0, 4, 2], counts)})


@pytest.mark.parametrize(
    ("options", "shares", "losses"),
    [
        ({"weight": "w"}, [1, 0.8, 0], [0, 0, 0.32]),
        ({"target": steps([400, 1600, 0])[["score"]], "covariates": ["score"]}, [1, 0.8, 0], [0, 0, 0.32]),
        (
            {"target": steps([400, 1600, 0])[["score"]], "confounders": ["score"], "historic": "given"},
            [1, 0.8, 0],
            [-0.16, -0.16, 0.16],
        ),
        ({"no_score": "usual"}, [1, 0.75, 0.5], [0, 0, 0.1]),
        ({"no_score": "untreated"}, [0.5, 0.25, 0], [0.1, 0.1, 0.2]),
        ({"no_score": "usual", "historic": "given"}, [0.75, 0.5, 0.25], [-0.05, -0.05, 0.05]),
    ],
)
def test_the_shares_and_the_limits_are_those_of_the_population(options, shares, losses):
    rows = steps([4000, 4000, 8000 * ("no_score" in options)]).assign(w=lambda rows: rows.score**2)
    found = certify(rows, threshold=1, repeats=1, **options)
    assert found.shares == pytest.approx(shares, abs=0.01)
    assert found.worsening - losses == pytest.approx([0.015] * 3, abs=0.0151)


def test_a_plain_trial_has_one_one_sided_limit_and_no_threshold():
    rows = steps([2000, 2000, 0])
    plain = {"treatment": "arm", "outcome": "y", "good_outcome": 0}
    audit = audit_opm(rows, **plain, margin=0.3)
    error = np.sqrt((0.3 * 0.7 + 0.5 * 0.5) / 2000)
    assert audit.certificate.worsening == pytest.approx([0.2 + stats.norm.ppf(0.95) * error], abs=5e-4)
    assert "finds harm" in audit.certificate.reason
    audits = [audit, audit_opm(rows, **plain, margin=0.1), audit_opm(rows, **plain | {"good_outcome": 1}, margin=0)]
    assert [each.to_dict()["certified"] for each in audits] == [False, False, True]
    for each in audits:
        assert "threshold" not in " ".join([*certified(each, each.certificate), repr(each.certificate)])
