"""The estimates and their errors, against statsmodels, scipy, brute force and the published studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from audits.rollout import audit_rollout
from audits.rollout.jackknife import _exact_freedom

NUMBER = {"deployed": "on", "outcome": "y", "higher_is": "better"}
RATE = {"deployed": "on", "outcome": "y", "good_outcome": 1}
STAGGERED = NUMBER | {"cluster": "ward", "period": "month"}


def imputed(rows, formula):
    """The deployed rows' residuals from a weighted regression on the others, and their weights."""
    rows = rows if "w" in rows else rows.assign(w=1.0)
    others, own = rows[rows.on == 0], rows[rows.on == 1]
    return own.y - smf.wls(f"y ~ {formula}", others, weights=others.w).fit().predict(own), own.w


def mean_effect(rows, formula):
    residuals, weights = imputed(rows, formula)
    return np.average(residuals, weights=weights)


def uneven(panel, seed, **options):
    """With gaps, weights, a covariate that varies within cells, and one that varies only between them."""
    rows = panel(seed, people=3, growth=0.3, **options)
    rng = np.random.default_rng(seed)
    rows = rows.assign(w=rng.integers(1, 9, len(rows)), x=rng.normal(size=len(rows)) + 0.2 * rows.on)
    rows["load"] = np.sin(3.0 * rows.ward + rows.month**2)
    rows["y"] += 2 * rows.x - rows.load
    return rows[rng.random(len(rows)) < 0.8]


@pytest.mark.parametrize("periods", [6, 14])
@pytest.mark.parametrize("covariates", [[], ["x", "load"]])
def test_a_staggered_rollout_matches_a_regression_with_dummies(panel, periods, covariates):
    rows = uneven(panel, periods, periods=periods)
    audit = audit_rollout(rows, **STAGGERED, weight="w", covariates=covariates)
    formula = " + ".join(["C(ward)", "C(month)", *covariates])
    assert audit.outcome_change.value == pytest.approx(mean_effect(rows, formula))
    assert audit.effects[0].with_model == pytest.approx(np.average(rows.y[rows.on == 1], weights=rows.w[rows.on == 1]))


def test_the_effect_by_time_is_the_mean_residual_and_the_times_before_are_a_regressions_leads(panel):
    rows = panel(growth=0.5)
    since = rows.month - rows.ward.map(dict(enumerate([2, 3, 4, 5, 6, 7, 99, 99])))
    found = audit_rollout(rows, **STAGGERED).by_time.set_index("first")["outcome_change"]
    after = imputed(rows, "C(ward) + C(month)")[0].groupby(since).mean()
    leads = rows.assign(a=1 * (since == -3), b=1 * (since == -2), c=1 * (since == -1))[rows.on == 0]
    before = smf.ols("y ~ C(ward) + C(month) + a + b + c", leads).fit().params[["a", "b", "c"]]
    assert list(found.index) == list(range(-3, 7))
    assert found.tolist() == pytest.approx([*before, *after])


def test_a_growing_effect_is_exact_without_noise_where_two_way_fixed_effects_get_the_sign_wrong(panel):
    rows = panel(starts=(1, 1, 8, 8, 9, 9), periods=14, effect=0.1, growth=1.0, noise=0)
    audit = audit_rollout(rows, **STAGGERED)
    assert audit.outcome_change.value == pytest.approx(rows.effect[(rows.on == 1) & (rows.month < 9)].mean())
    assert audit.outcome_change.standard_error < 1e-6
    assert audit.verdict == "beneficial"
    assert smf.ols("y ~ C(ward) + C(month) + on", rows).fit().params["on"] < 0
    assert audit.shape.n_left_out == 30
    assert "5 periods in which everyone has the model: '9', '10'" in audit.notes[0]


def test_a_long_time_since_deployment_is_shown_in_spans_that_cover_it(panel):
    rows = panel(starts=(10, 20, 99, 99), periods=40, growth=1.0, noise=0)
    spans = audit_rollout(rows, **STAGGERED).by_time
    assert spans[["first", "last"]].to_numpy().tolist() == [[first, first + 2] for first in range(-9, 30, 3)]
    assert spans["outcome_change"].tolist()[:4] == pytest.approx([0, 0, 0, 2], abs=1e-9)


def test_parts_of_the_grid_that_nothing_links_are_left_out(panel):
    rows = panel(starts=(2, 2, 99, 99, 6, 6, 99, 99), periods=8, noise=0)
    early = rows.ward < 4
    rows = rows[(early & ((rows.month < 4) | (rows.on == 1))) | (~early & (rows.month >= 4))]
    audit = audit_rollout(rows, **STAGGERED)
    assert (audit.shape.n_judged, audit.shape.n_left_out) == (8, 8)
    assert audit.outcome_change.value == pytest.approx(1)
    assert "link" in audit.notes[0]


def test_equal_arms_of_equal_clusters_get_students_interval():
    means = np.random.default_rng(0).normal(size=(2, 5))
    rows = pd.DataFrame({"ward": np.arange(10).repeat(2), "on": np.repeat([0, 1], 10), "y": means.ravel().repeat(2)})
    found = audit_rollout(rows, **NUMBER, cluster="ward", randomised=True).outcome_change
    assert (found.low, found.high) == pytest.approx(stats.ttest_ind(means[1], means[0]).confidence_interval(), abs=1e-4)


def test_with_covariates_the_error_follows_a_jackknife_by_brute_force(panel):
    """Its scale depends on the design alone, so two outcomes must show the same one."""
    ratios = []
    rows = uneven(panel, 1, starts=(0,) * 4 + (99,) * 5, periods=3)
    for y in (rows.y, rows.y**2):
        own = rows.assign(y=y)
        moves = [mean_effect(own[own.ward != ward], "x + load") - mean_effect(own, "x + load") for ward in range(9)]
        audit = audit_rollout(own, **NUMBER, cluster="ward", weight="w", covariates=["x", "load"], randomised=True)
        assert audit.outcome_change.value == pytest.approx(mean_effect(own, "x + load"))
        ratios.append(audit.outcome_change.standard_error / np.linalg.norm(moves))
    assert ratios[0] == pytest.approx(ratios[1])
    assert 0.7 < ratios[0] < 0.95


def test_many_clusters_get_the_clustered_error_of_statsmodels(panel):
    rows = panel(starts=(1,) * 150 + (99,) * 250, periods=2, people=2)
    rows["x"] = np.random.default_rng(1).normal(size=len(rows))
    rows["y"] += 3 * rows.x
    change = rows.assign(y=rows.y - 3 * rows.x).groupby(["ward", "month"]).y.mean().unstack().diff(axis=1)[1]
    expected = sm.OLS(change, sm.add_constant(1.0 * (change.index < 150))).fit(cov_type="HC2")
    found = audit_rollout(rows, **STAGGERED, covariates=["x"]).outcome_change
    assert found.standard_error == pytest.approx(expected.bse.iloc[1], rel=0.01)
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 320) * found.standard_error, rel=0.002)


def test_the_exact_law_matches_simulation_where_the_estimate_and_its_error_are_dependent():
    rng = np.random.default_rng(0)
    moves = rng.normal(size=(4, 6)) * [[3], [1], [1], [0.5]]
    moves *= np.sqrt(0.9 / np.sum(moves**2))
    weights = np.full(6, 6**-0.5)
    noise = rng.normal(size=(6, 200_000))
    ratios = np.abs(weights @ noise) / np.sqrt(((moves @ noise) ** 2).sum(axis=0) + 0.1)
    quantile = stats.t.ppf(0.975, _exact_freedom(moves @ moves.T, moves @ weights))
    assert np.mean(ratios > quantile) == pytest.approx(0.05, abs=0.002)


def test_counts_give_what_their_people_give(counted):
    counts = {(0, 0): 300, (0, 1): 200, (1, 0): 150, (1, 1): 250}
    people = audit_rollout(counted("on y", counts), **RATE, randomised=True).outcome_change
    rows = pd.DataFrame([(*row, count) for row, count in counts.items()], columns=["on", "y", "n"])
    found = audit_rollout(rows, **RATE, weight="n", randomised=True).outcome_change
    assert vars(found) == pytest.approx(vars(people))
    wald = confint_proportions_2indep(250, 400, 200, 500, method="wald")
    assert (found.low, found.high) == pytest.approx(wald, abs=3e-4)


def test_means_of_cells_give_what_their_people_give(panel):
    rows = uneven(panel, 2).assign(y=lambda rows: 1 * (rows.y > 0))
    cells = rows.groupby(["ward", "month", "on"], as_index=False).agg(y=("y", "mean"), n=("y", "size"))
    arguments = RATE | {"cluster": "ward", "period": "month"}
    found = audit_rollout(cells, **arguments, weight="n").outcome_change
    assert vars(found) == pytest.approx(vars(audit_rollout(rows, **arguments).outcome_change))


def test_a_few_events_are_no_proof(counted):
    """Wald's interval for 0 of 200 against 4 of 200 excludes 0."""
    rows = counted("on y", {(0, 0): 196, (0, 1): 4, (1, 0): 200})
    audit = audit_rollout(rows, **RATE | {"good_outcome": 0}, randomised=True)
    assert confint_proportions_2indep(0, 200, 4, 200, method="wald")[1] < 0
    assert audit.outcome_change.high >= confint_proportions_2indep(0, 200, 4, 200, method="newcomb")[1] > 0
    assert audit.verdict == "inconclusive"


def test_arms_that_were_not_randomised_are_adjusted_for_bends_and_products():
    rng = np.random.default_rng(0)
    age, size = rng.uniform(-1, 1, (2, 4000))
    risk = np.abs(age) + age * size
    rows = pd.DataFrame({"age": age, "size": size, "on": rng.random(4000) < 0.2 + 0.3 * risk})
    rows["y"] = risk + 0.2 * rng.normal(size=4000)
    audit = audit_rollout(rows, **NUMBER, covariates=["age", "size"])
    assert audit.outcome_change.low < 0 < audit.outcome_change.high < 0.05
    assert mean_effect(rows, "age + size") > 0.2


def test_a_series_matches_a_regression_on_its_line_its_months_and_a_covariate(series):
    rows = series(effect=2, swing=3, carried=0.5).assign(step=np.arange(60), x=np.cos(np.arange(60.0) ** 2))
    audit = audit_rollout(rows, **NUMBER, period="month", season=12, covariates=["x"])
    assert audit.design == "series"
    assert audit.outcome_change.value == pytest.approx(mean_effect(rows, "step + C(step % 12) + x"))


@pytest.mark.parametrize(("carried", "fresh"), [(0.6, 0.0), (0.8, 0.4)])
def test_with_known_noise_a_series_gets_the_interval_of_generalised_least_squares(series, monkeypatch, carried, fresh):
    """One period after the start has an effect of its own, so GLS with a dummy for it is the exact answer."""
    monkeypatch.setattr("audits.rollout.series.CARRIED", [carried])
    monkeypatch.setattr("audits.rollout.series.FRESH", {fresh: 1})
    rows = series(after=1, carried=0.6).assign(step=np.arange(49), w=1.0 + np.arange(49) % 3)
    rows.loc[[5, 6, 47], "y"] = np.nan
    found = audit_rollout(rows, **NUMBER, period="month", weight="w").outcome_change
    known = rows.dropna()
    steps = known.step.to_numpy()
    own = 1 / known.w / np.mean(1 / known.w[:-1])
    sigma = (1 - fresh) * carried ** np.abs(steps[:, None] - steps) + fresh * np.diag(own)
    expected = smf.gls("y ~ step + on", known, sigma=sigma).fit().conf_int().loc["on"]
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("design", ["parallel", "staggered", "series"])
@pytest.mark.parametrize("effect", [0.0, 4.0])
def test_taking_out_the_stated_drift_brings_an_end_of_the_interval_to_zero(panel, series, design, effect):
    rows = panel(starts=(2, 2, 4, 4, 99, 99), periods=6, effect=effect)
    arguments = STAGGERED
    drifting = rows.month * rows.ward.map({0: 1, 1: 1, 2: 0.5, 3: 0.5, 4: 0, 5: 0})
    if design == "parallel":
        arguments, drifting = NUMBER, rows.on
    if design == "series":
        rows = series(effect=effect)
        arguments, drifting = NUMBER | {"period": "month"}, rows.on.cumsum()
    audit = audit_rollout(rows, **arguments)
    drift = audit.to_dict()["drift"][0]["would_overturn"]
    nearest = min(audit.outcome_change.low, audit.outcome_change.high, key=abs)
    without = audit_rollout(rows.assign(y=rows.y - drift * drifting), **arguments).outcome_change
    assert audit.outcome_change.value - without.value == pytest.approx(nearest)
    assert ("would overturn" if audit.effects[0].direction else "would be hiding") in audit.summary()


PUBLIC = {
    "bail": ({"deployed": "shown", "outcome": "new_crime", "good_outcome": 0, "randomised": True}, 0.0146, 0.0198),
    "contact_tracing": (
        {"deployed": "automated", "outcome": "complete", "higher_is": "better", "randomised": True}
        | {"cluster": "zip", "period": "week", "weight": "cases"},
        -0.0158,
        0.0096,
    ),
    "castle": (
        {"deployed": "law", "outcome": "log_homicide", "higher_is": "worse", "cluster": "state", "period": "year"},
        0.0669,
        0.0593,
    ),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_public_studies_match_their_reference_values(public_data, name):
    arguments, value, error = PUBLIC[name]
    audit = audit_rollout(pd.read_csv(public_data(f"deployed/{name}.csv")), **arguments)
    change = audit.outcome_change
    assert change.value == pytest.approx(value, abs=5e-5)
    assert change.high - change.value == pytest.approx(stats.t.ppf(0.975, change.n - 1) * error, rel=0.04)
    assert (audit.verdict, audit.withheld_by) == ("inconclusive", [])


def test_the_seat_belt_law_helped_but_one_series_is_no_ground_to_deploy(public_data):
    rows = pd.read_csv(public_data("deployed/seatbelts.csv"))
    arguments = {"deployed": "law", "outcome": "drivers", "higher_is": "worse", "period": "month"}
    audit = audit_rollout(rows, **arguments, season=12)
    assert audit.outcome_change.value == pytest.approx(-225, abs=0.5)
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", False)
    assert audit.report().brief.next_step.startswith("Do not extend its use on this result alone.")
    assert "seasons" in [check.name for check in audit_rollout(rows, **arguments).withheld_by]


@pytest.mark.parametrize("draw", [lambda rng: rng.poisson(0.02, 2100), lambda rng: rng.lognormal(0, 1.4, 2100)])
def test_a_small_arm_that_missed_the_rare_large_values_is_seldom_called_a_benefit(draw):
    ours = welch = 0
    for seed in range(100):
        rows = pd.DataFrame({"on": np.arange(2100) < 100, "y": draw(np.random.default_rng(seed))})
        ours += audit_rollout(rows, **NUMBER | {"higher_is": "worse"}, randomised=True).verdict == "beneficial"
        welch += stats.ttest_ind(rows.y[:100], rows.y[100:], equal_var=False, alternative="less").pvalue < 0.025
    assert ours <= 5 < welch


def test_one_rate_and_its_count_for_each_arm_are_enough():
    rows = pd.DataFrame({"on": [0, 1], "y": [0.4, 0.5], "n": [1000, 1000]})
    found = audit_rollout(rows, **RATE, weight="n", randomised=True).outcome_change
    assert (found.low, found.high) == pytest.approx(
        confint_proportions_2indep(500, 1000, 400, 1000, method="wald"), abs=2e-4
    )


def test_a_series_allows_for_fewer_people_after_the_start():
    people = np.repeat([2000, 100], [36, 6])
    rates = np.random.default_rng(0).binomial(people, 0.1) / people
    rows = pd.DataFrame({"month": range(42), "on": people == 100, "n": people, "y": rates})
    found = audit_rollout(rows, **RATE, period="month", weight="n").outcome_change
    assert found.standard_error == pytest.approx(np.sqrt(0.09 / 600), rel=0.25)


@pytest.mark.parametrize(("pairs", "people"), [(8, 5), (250, 1)])
def test_matched_pairs_as_strata_get_the_interval_of_the_paired_test(pairs, people):
    rng = np.random.default_rng(0)
    means = 5 * rng.normal(size=(pairs, 1)) + rng.normal(size=(pairs, 2))
    ward = np.arange(2 * pairs).repeat(people)
    rows = pd.DataFrame({"pair": ward // 2, "on": ward % 2, "ward": ward, "y": means.ravel()[ward]})
    audit = audit_rollout(rows, **NUMBER, strata=["pair"], cluster="ward" if people > 1 else None, randomised=True)
    expected = stats.ttest_rel(means[:, 1], means[:, 0]).confidence_interval()
    assert (audit.outcome_change.low, audit.outcome_change.high) == pytest.approx(expected, abs=2e-3)
    assert "within each pair." in audit.assumptions[0]


def test_a_few_deployed_rates_among_many_others_are_not_split_into_independent_people():
    rows = pd.DataFrame({"on": [1, 1] + [0] * 6, "y": [0.27, 0.22, 0.1, 0.15, 0.2, 0.2, 0.25, 0.3], "n": 2000})
    assert audit_rollout(rows, **RATE, weight="n", randomised=True).verdict == "inconclusive"


def test_equal_arms_of_many_people_get_welchs_error():
    values = np.random.default_rng(0).normal(size=(2, 150)) * [[1], [3]]
    rows = pd.DataFrame({"on": np.repeat([0, 1], 150), "y": values.ravel()})
    found = audit_rollout(rows, **NUMBER, randomised=True).outcome_change
    assert found.standard_error == pytest.approx(np.sqrt(values.var(axis=1, ddof=1).sum() / 150))


def test_two_large_strata_beside_many_tiny_ones_keep_the_precision_of_their_people():
    site = np.append(np.arange(2).repeat(1000), np.arange(2, 32).repeat(4))
    rows = pd.DataFrame({"site": site, "on": np.arange(2120) % 2, "y": np.random.default_rng(0).normal(size=2120)})
    found = audit_rollout(rows, **NUMBER, strata=["site"], randomised=True).outcome_change
    assert found.high - found.value == pytest.approx(1.96 * np.sqrt(4 / 2120), rel=0.06)
