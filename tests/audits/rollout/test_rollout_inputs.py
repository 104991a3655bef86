"""Periods as people write them, and input that cannot be judged."""

import numpy as np
import pandas as pd
import pytest

from audits.rollout import audit_rollout
from scm import InputError

NUMBER = {"deployed": "on", "outcome": "y", "higher_is": "better"}
STAGGERED = NUMBER | {"cluster": "ward", "period": "month"}
SERIES = NUMBER | {"period": "month"}
COUNT = 30
MONTHS = pd.date_range("2019-11-01", periods=COUNT, freq="MS")
WEEKS = pd.date_range("2020-11-02", periods=COUNT, freq="7D")
QUARTERS = pd.period_range("2019Q3", periods=COUNT, freq="Q")
SPELLINGS = {
    "dates": (MONTHS, "month"),
    "ends of months": (pd.date_range("2019-11-30", periods=COUNT, freq="ME").astype(str), "month"),
    "named months": (MONTHS.strftime("%b %Y"), "month"),
    "a spreadsheet's months": (MONTHS.strftime("%b-%y"), "month"),
    "first days, day first": (MONTHS.strftime("%d/%m/%Y"), "month"),
    "first days, month first": (MONTHS.strftime("%m/%d/%Y"), "month"),
    "six digits": (MONTHS.strftime("%Y%m").astype(int), "month"),
    "years with decimals": (np.round(2019 + np.arange(COUNT) / 12, 2), ""),
    "day first": (WEEKS.strftime("%d/%m/%Y"), "week"),
    "eight digits": (WEEKS.strftime("%Y%m%d").astype(int), "week"),
    "numbered weeks of years": (WEEKS.strftime("%G-W%V"), "week"),
    "quarters": (QUARTERS.strftime("Q%q %Y"), "quarter"),
    "pandas periods": (QUARTERS, "quarter"),
    "working days": (pd.bdate_range("2021-03-03", periods=COUNT), "working day"),
    "six days a week": (pd.bdate_range("2021-03-03", periods=COUNT, freq="C", weekmask="1111110"), "working day"),
    "fiscal years": ([f"{year}/{(year + 1) % 100:02}" for year in range(1985, 1985 + COUNT)], "year"),
    "days across daylight saving": (pd.date_range("2021-03-15", periods=COUNT, tz="Europe/London"), "day"),
    "numbered labels": ([f"week {each}" for each in range(COUNT)], ""),
    "tens": (np.arange(COUNT) * 10 - 50, ""),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_even_periods_gives_the_same_answer(series, spelling):
    rows = series(before=20, after=10).assign(month=range(COUNT))
    labels, unit = SPELLINGS[spelling]
    audit = audit_rollout(rows.assign(month=labels).sample(frac=1, random_state=0), **SERIES)
    others = rows[:20]
    line = np.polyval(np.polyfit(others.month, others.y, 1), rows.month[20:])
    assert audit.outcome_change.value == pytest.approx(np.mean(rows.y[20:] - line))
    assert audit.shape.unit == unit


def test_before_and_after_are_periods_in_that_order(panel):
    rows = panel(starts=(1, 1, 1, 99, 99, 99), periods=2, noise=0)
    audit = audit_rollout(rows.assign(month=rows.month.map({0: "before", 1: "After"})), **STAGGERED)
    assert audit.outcome_change.value == pytest.approx(1)


def test_a_period_that_no_cluster_recorded_still_counts_as_time(panel):
    rows = panel(starts=(2, 2, 99, 99), periods=7, growth=1, noise=0)
    audit = audit_rollout(rows[rows.month != 4], **STAGGERED)
    after = audit.by_time[audit.by_time["first"] >= 0]
    assert dict(zip(after["first"], after.outcome_change.round(6), strict=True)) == {0: 1, 1: 2, 3: 4, 4: 5}
    assert "'3' is followed by '5'" in audit.notes[0]


def test_a_first_period_in_which_only_some_had_the_model_is_left_out(panel):
    rows = panel(people=2, noise=0)
    rows.loc[rows.on.idxmax(), ["on", "y"]] = 0, 100
    audit = audit_rollout(rows, **STAGGERED)
    assert audit.outcome_change.value == pytest.approx(1)
    assert "left out 2 rows from first periods" in audit.notes[0]


def test_clusters_that_always_had_the_model_and_rows_with_nobody_are_left_out(panel):
    rows = panel(starts=(0, 3, 4, 99, 99), noise=0).assign(n=5)
    rows.loc[[0, 17], ["on", "n"]] = 0
    audit = audit_rollout(rows, **STAGGERED, weight="n")
    assert audit.outcome_change.value == pytest.approx(1)
    assert "2 rows with nobody" in audit.notes[0]
    assert "1 cluster with no outcome before the start: '0'" in audit.notes[1]


@pytest.mark.parametrize(
    ("starts", "message"),
    [
        ((3, 99, 99, 99), "only one deployed cluster that can be used, '0'"),
        ((3, 3, 3, 99), "only one comparison cluster that can be used, '3'"),
        ((0, 0, 99, 99), "Too few periods before the start.*leave out `period`"),
        ((4, 4, 4, 4), "Every cluster got the model at the same time"),
        ((99, 99, 99), "No row with the model"),
        ((0, 0, 0), "no period before the start"),
    ],
)
def test_a_rollout_without_a_comparison_is_refused_by_name(panel, starts, message):
    with pytest.raises(InputError, match=message):
        audit_rollout(panel(starts=starts), **STAGGERED)


def test_a_cluster_that_switches_back_off_is_named(panel):
    rows = panel()
    rows.loc[(rows.ward == 1) & (rows.month == 6), "on"] = 0
    with pytest.raises(InputError, match=r"Cluster '1' switches back off: it has the model in '3'.*without it in '6'"):
        audit_rollout(rows, **STAGGERED)
    with pytest.raises(InputError, match=r"series switches back off.*`cluster`"):
        audit_rollout(rows, **SERIES)


def test_one_deployed_cluster_in_parallel_arms_is_refused(panel):
    with pytest.raises(InputError, match="only one deployed cluster"):
        audit_rollout(panel(starts=(0, 99, 99)), **NUMBER, cluster="ward")


@pytest.mark.parametrize(("before", "season", "needed"), [(7, None, 8), (23, 12, 24), (10, 4, 11)])
def test_a_series_needs_enough_periods_before_the_start(series, before, season, needed):
    with pytest.raises(
        InputError, match=f"Too few periods before the start: the series has {before} .* needs {needed}"
    ):
        audit_rollout(series(before=before), **SERIES, season=season)
    assert audit_rollout(series(before=needed), **SERIES, season=season).design == "series"


def test_an_uneven_series_is_refused_where_it_breaks(series):
    with pytest.raises(InputError, match="evenly spaced, but '2015-05' is followed by '2015-07'"):
        audit_rollout(series().drop(index=5), **SERIES)


@pytest.mark.parametrize(
    "labels", [["Jan", "Feb", "Mar"], ["01/02/2020", "02/03/2020", "03/01/2020"], ["Jan-30", "Jan-31", "Feb-01"]]
)
def test_periods_whose_order_is_unclear_are_refused(panel, labels):
    rows = panel(starts=(1, 1, 99, 99), periods=3)
    with pytest.raises(InputError, match=r"order in time .* is not clear"):
        audit_rollout(rows.assign(month=np.array(labels)[rows.month]), **STAGGERED)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (NUMBER | {"season": 12}, "needs `period`"),
        (SERIES | {"season": 1}, "season must be a whole number of at least 2"),
        (SERIES | {"randomised": True}, "no arms to randomise"),
        (SERIES | {"strata": ["ward"]}, "are for parallel arms"),
        (NUMBER | {"strata": ["effect"]}, "only rows from strata with only one arm"),
        (STAGGERED | {"period": "y", "outcome": "effect"}, "Group the times into days"),
        (NUMBER | {"advice": "n"}, "need `decision`"),
        (NUMBER | {"decision": "n"}, "Give `good_outcome`"),
        (NUMBER | {"weight": "effect", "covariates": ["y"]}, "both `outcome` and `covariates`"),
        (NUMBER | {"weight": "n"}, "is negative"),
        (NUMBER | {"higher_is": None, "good_outcome": 1, "weight": "month"}, "not a share from 0 to 1"),
        (NUMBER | {"higher_is": None, "good_outcome": 1, "decision": "n", "cost": 0}, "positive number"),
        (NUMBER | {"covariates": ["effect"]}, "copies the treatment"),
        (NUMBER | {"outcome": "n"}, "constant"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(panel, arguments, message):
    with pytest.raises(InputError, match=message):
        audit_rollout(panel().assign(n=-1), **arguments)


def test_the_command_gives_the_functions_answer_and_closes_the_gate_on_harm(cli, panel, tmp_path):
    rows = panel(effect=-5).assign(n=3, age=lambda rows: np.cos(rows.index), half=lambda rows: rows.ward % 2)
    rows.to_csv(tmp_path / "wards.csv", index=False)
    flags = "--deployed on --outcome y --higher-is better --cluster ward --period month --weight n --covariates age"
    done = cli("audit", "rollout", tmp_path / "wards.csv", *flags.split(), "--by", "half", "--json", "--gate")
    expected = audit_rollout(rows, **STAGGERED, weight="n", covariates=["age"]).outcome_change
    assert (done.code, done.json["design"], done.json["verdict"]) == (3, "staggered", "harmful")
    assert done.json["outcome_change"] == pytest.approx(expected.to_dict())
    assert [group["group"] for group in done.json["subgroups"]] == ["0", "1"]


def test_a_month_that_never_has_an_outcome_before_the_start_is_refused(series):
    rows = series()
    with pytest.raises(InputError, match="one part of the `season` never has an outcome"):
        audit_rollout(rows.assign(y=rows.y.mask((rows.index % 12 == 3) & (rows.on == 0))), **SERIES, season=12)
