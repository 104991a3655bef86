"""People who may overrule the model, on populations whose every hidden outcome is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from audits.rollout import audit_rollout
from audits.rollout.overruling import AIDED, MODEL, PERSON
from scm import InputError

HEARINGS = {"deployed": "on", "outcome": "y", "good_outcome": 0, "decision": "held", "randomised": True, "weight": "n"}
KINDS = pd.DataFrame(np.indices((2, 2, 2, 2)).reshape(4, -1).T, columns=["bad", "advice", "alone", "aided"])
"""Each kind of person: the outcome if left alone, the advice, and the decision without and with the model."""


def both_arms(counts):
    arms = [KINDS.assign(on=on, held=KINDS[column], n=counts) for on, column in enumerate(["alone", "aided"])]
    rows = pd.concat(arms, ignore_index=True)
    return rows.assign(y=rows.bad.where(rows.held == 0))[["on", "advice", "held", "y", "n"]]


def errors(column):
    return np.array([KINDS.bad * (1 - KINDS[column]), (1 - KINDS.bad) * KINDS[column]])


def population(seed, people=10**7):
    return np.random.default_rng(seed).multinomial(people, np.random.default_rng(seed).dirichlet(np.ones(16)))


def extremes(counts, worth):
    """The least and the most of a mean over all populations that show the same data, by a linear programme."""
    seen = []
    for column in ("alone", "aided"):
        keys = 3 * KINDS.advice + np.where(KINDS[column], 2, KINDS.bad)
        seen += [keys == key for key in range(6)]
    seen = np.array(seen, float)
    return [sign * linprog(sign * worth, A_eq=seen, b_eq=seen @ counts / counts.sum()).fun for sign in (1, -1)]


@pytest.mark.parametrize("seed", range(4))
def test_both_changes_are_exact_and_the_bounds_are_those_of_a_linear_programme(seed):
    counts = population(seed)
    audit = audit_rollout(both_arms(counts), **HEARINGS, advice="advice")
    true = (errors("aided") - errors("alone")) @ counts / counts.sum()
    assert [audit.missed.value, audit.needless.value] == pytest.approx(true)
    found = (audit.advice_alone.missed, audit.advice_alone.needless)
    for bounds, worth in zip(found, errors("advice") - errors("alone"), strict=True):
        assert [bounds.low, bounds.high] == pytest.approx(extremes(counts, worth))
        assert bounds.interval[0] < bounds.low < bounds.high < bounds.interval[1]
    assert audit.outcome_change is None


@pytest.mark.parametrize("seed", range(4))
def test_an_arrangement_is_ruled_out_just_where_another_beats_it_in_every_possible_population(seed):
    counts = population(seed)
    costs = audit_rollout(both_arms(counts), **HEARINGS, advice="advice").costs
    columns = {PERSON: "alone", AIDED: "aided", MODEL: "advice"}
    for row in costs.itertuples():
        for cost in (row.low, row.high):
            loss = {name: np.array([cost, 1]) @ errors(column) for name, column in columns.items()}
            unbeaten = [
                one for one in loss if all(extremes(counts, loss[one] - other)[0] <= 0 for other in loss.values())
            ]
            assert row.best_as_estimated == unbeaten
            assert set(unbeaten) <= set(row.could_be_best)
    assert (costs.low.iloc[0], costs.high.iloc[-1]) == (0.001, 1000)


STRICTER = {(0, 1, None): 200, (0, 0, 1): 300, (0, 0, 0): 500, (1, 1, None): 500, (1, 0, 1): 200, (1, 0, 0): 300}
"""Shown the model, judges detain 300 more: 100 who would have reoffended, and 200 who would not."""


def table(counts):
    return pd.DataFrame([(*row, count) for row, count in counts.items()], columns=["on", "held", "y", "n"])


@pytest.mark.parametrize(
    ("cost", "verdict"), [(None, "inconclusive"), (0.5, "harmful"), (2, "inconclusive"), (10, "beneficial")]
)
def test_fewer_misses_at_the_price_of_needless_interventions_depend_on_the_cost(cost, verdict):
    audit = audit_rollout(table(STRICTER), **HEARINGS, cost=cost)
    assert (audit.missed.value, audit.needless.value) == pytest.approx((-0.1, 0.2))
    assert audit.verdict == verdict
    assert audit.safe_to_act == (verdict == "beneficial")
    assert audit.costs.best.dropna().tolist() == [PERSON, AIDED]
    assert ("depends on what each error costs" in audit.summary()) == (cost is None)


def test_the_interval_of_the_loss_is_that_of_the_loss_as_an_outcome():
    rows = table(STRICTER)
    people = rows.loc[rows.index.repeat(rows.n)]
    people = people.assign(loss=3 * (people.y == 1) - 1 * (people.y == 0))[["on", "loss"]]
    direct = audit_rollout(people, deployed="on", outcome="loss", higher_is="worse", randomised=True).outcome_change
    assert audit_rollout(rows, **HEARINGS, cost=3).to_dict()["loss"] == pytest.approx(direct.to_dict())


def test_a_recorded_outcome_that_falls_only_because_more_are_detained_is_no_benefit():
    rows = table(STRICTER).fillna(0)
    audit = audit_rollout(rows, **HEARINGS)
    assert audit.outcome_change.high < 0
    assert audit.verdict == "inconclusive"


def test_what_is_recorded_after_stepping_in_changes_neither_error():
    found = [audit_rollout(table(STRICTER).fillna(filler), **HEARINGS) for filler in (np.nan, 0, 1)]
    assert len({(audit.missed, audit.needless) for audit in found}) == 1


def test_outcomes_missing_at_random_among_those_left_alone_do_not_shrink_the_errors():
    counts = {row: count if row[1] else count // 2 for row, count in STRICTER.items()}
    rows = table(counts | {(0, 0, None): 400, (1, 0, None): 250})
    audit = audit_rollout(rows, **HEARINGS)
    assert (audit.missed.value, audit.needless.value) == pytest.approx((-0.1, 0.2))
    assert audit.missed.standard_error > 1.2 * audit_rollout(table(STRICTER), **HEARINGS).missed.standard_error
    assert {check.name: check.state for check in audit.checks}["missing outcomes"] == "failed"


def test_advice_that_differs_between_the_arms_fails_its_check():
    rows = both_arms(population(0, 4000))
    assert audit_rollout(rows, **HEARINGS, advice="advice").withheld_by == []
    audit = audit_rollout(rows.assign(advice=rows.advice * rows.on), **HEARINGS, advice="advice")
    assert [check.name for check in audit.withheld_by] == ["same people in both arms"]


def test_outcomes_that_no_one_population_could_give_fail_the_check():
    rows = table({(0, 0, 1): 800, (0, 0, 0): 200, (1, 0, 1): 200, (1, 0, 0): 800}).assign(advice=0)
    assert "No one group" in audit_rollout(rows, **HEARINGS, advice="advice").withheld_by[0].detail


def test_a_decision_that_is_coded_the_wrong_way_round_is_refused():
    with pytest.raises(InputError, match="nobody who was left alone has an outcome"):
        audit_rollout(table(STRICTER).assign(held=lambda rows: 1 - rows.held), **HEARINGS)


def test_the_bail_trial_matches_its_reference_values(public_data):
    rows = pd.read_csv(public_data("deployed/bail.csv"))
    columns = {"deployed": "shown", "outcome": "new_crime", "decision": "cash_bail", "advice": "advice"}
    audit = audit_rollout(rows, **columns, good_outcome=0, randomised=True)
    found = [audit.outcome_change, audit.missed, audit.needless]
    assert [each.value for each in found] == pytest.approx([0.0146, 0.0190, 0.0230], abs=5e-5)
    assert [each.standard_error for each in found] == pytest.approx([0.0198, 0.0184, 0.0229], abs=1e-4)
    ends = [end for each in vars(audit.advice_alone).values() for end in (each.low, each.high)]
    assert ends == pytest.approx([-0.039, 0.022, 0.073, 0.135], abs=5e-4)


@pytest.mark.parametrize("followed", [0.25, 0])
def test_short_follow_up_in_the_latest_periods_makes_no_effect_out_of_a_trend(panel, followed):
    """In each cell 20 of 100 are held, and 10% fewer of the rest fare badly each month."""
    rows = panel(starts=(1, 2, 3, 4, 99, 99), periods=6, people=100)
    place = rows.index % 100
    rows = rows.assign(held=1 * (place >= 80), y=1.0 * (place % 20 < 14 - 2 * rows.month), n=1)
    rows["y"] = rows.y.mask((place >= 80) | ((rows.month >= 4) & (place >= 80 * followed)))
    audit = audit_rollout(rows, **HEARINGS, cluster="ward", period="month")
    assert (audit.missed.value, audit.needless.value) == pytest.approx((0, 0), abs=1e-9)
    assert any("an arm has no outcomes" in note for note in audit.notes) == (not followed)


def test_a_subgroup_with_no_missed_case_among_few_is_no_benefit_at_a_high_cost():
    rows = table({(0, 1, None): 60, (0, 0, 1): 12, (0, 0, 0): 528, (1, 1, None): 6, (1, 0, 0): 54}).assign(kind="a")
    audit = audit_rollout(rows, **HEARINGS, cost=50, by="kind")
    assert audit.subgroups.verdict[0] == audit.verdict == "inconclusive"
    assert audit.subgroups.loss_high[0] == pytest.approx(audit.to_dict()["loss"]["high"])


def test_a_stratum_without_follow_up_is_left_out_and_not_filled_from_other_strata():
    counts = {"early": ((0, 900), (1, 100)), "late": ((0, 100), (1, 900)), "last": ((0, 500), (1, 500))}
    risks = {"early": 0.4, "late": 0.1, "last": 0.25}
    records = [
        (phase, on, 0, np.nan if phase == "last" else y, round(n * (risks[phase] if y else 1 - risks[phase])))
        for phase, arms in counts.items()
        for on, n in arms
        for y in (0, 1)
    ]
    rows = pd.DataFrame(records, columns=["phase", "on", "held", "y", "n"])
    audit = audit_rollout(rows, **HEARINGS, strata=["phase"])
    assert (audit.missed.value, audit.shape.n, audit.shape.n_missing) == pytest.approx((0, 2000, 1000))


def test_courts_that_sent_no_outcomes_are_no_evidence(panel):
    rows = panel(starts=(0, 99) * 8, periods=1, people=40).assign(held=lambda rows: 1 * (rows.index % 5 == 0), n=1)
    rows["y"] = (1.0 * (rows.y > rows.y.median())).mask((rows.held == 1) | (rows.ward >= 8))
    found, expected = (audit_rollout(each, **HEARINGS, cluster="ward").missed for each in (rows, rows[rows.ward < 8]))
    assert vars(found) == pytest.approx(vars(expected))


@pytest.mark.parametrize(("known", "verdict"), [(0.5, "harmful"), (0, "unidentified")])
def test_a_subgroups_missing_outcomes_are_filled_from_its_own(known, verdict):
    helped = table({(0, 0, 1): 2000, (0, 0, 0): 2000, (1, 0, 1): 1000, (1, 0, 0): 3000}).assign(kind="a")
    seen = {(0, 0, 1): 200, (0, 0, 0): 800, (1, 0, 1): 400, (1, 0, 0): 600}
    lost = {(on, 0, None): 1000 * (1 - known) for on in (0, 1)}
    harmed = table({row: n * known for row, n in seen.items()} | lost).assign(kind="b")
    groups = audit_rollout(pd.concat([helped, harmed]), **HEARINGS, by="kind").subgroups
    assert groups.verdict.tolist() == ["beneficial", verdict]
    assert groups.missed[1] == pytest.approx(0.2 if known else np.nan, nan_ok=True)


@pytest.mark.parametrize("lost", [(0.3, 0.3), (0.5, 0.1)])
def test_missing_outcomes_in_small_strata_do_not_bring_back_their_differences(lost):
    rng = np.random.default_rng(0)
    site, place = np.indices((2000, 8)).reshape(2, -1)
    is_safe = site % 2 == 0
    rows = pd.DataFrame({"site": site, "on": place < np.where(is_safe, 6, 2), "held": rng.random(16_000) < 0.4})
    bad = 1.0 * (rng.random(16_000) < np.where(is_safe, 0.1, 0.6))
    rows["y"] = np.where(rows.held | (rng.random(16_000) < np.where(is_safe, *lost)), np.nan, bad)
    audit = audit_rollout(rows, **HEARINGS | {"weight": None}, strata=["site"])
    assert abs(audit.missed.value) < 3 * audit.missed.standard_error < 0.03
    assert "Larger groups stand in" in " ".join(audit.notes)


def test_leaving_more_people_alone_is_no_sign_that_outcomes_go_missing_differently():
    without = {(0, 1, None): 6000, (0, 0, 1): 600, (0, 0, 0): 2400, (0, 0, None): 1000}
    shown = {(1, 1, None): 2000, (1, 0, 1): 1200, (1, 0, 0): 4800, (1, 0, None): 2000}
    assert audit_rollout(table(without | shown), **HEARINGS).withheld_by == []
    unequal = table(without | shown | {(1, 0, 0): 3000, (1, 0, None): 3800})
    assert [check.name for check in audit_rollout(unequal, **HEARINGS).withheld_by] == ["missing outcomes"]
