"""The checks of `monitor` and `apply_policy`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from audits import apply_policy, load_policy, monitor, save_policy
from audits.deferral import audit_deferral
from audits.deployment.checks import check_labels
from audits.tables import as_table


@pytest.fixture(scope="module")
def policy(cases, unaided, tmp_path_factory):
    audit = audit_deferral(unaided(cases(2000)), alpha=0.05)
    return save_policy(audit, tmp_path_factory.mktemp("saved") / "policy.json")


def withheld(result):
    return [check.name for check in result.withheld_by]


def test_labels_for_the_deferred_cases_alone_give_no_all_clear(policy, cases):
    rows = cases(600, seed=1)
    result = monitor(policy, rows.assign(truth=rows.truth.where(policy.decide(rows))), label="truth")
    assert result.watches[0].rate == 0 and "missing labels" in withheld(result)


def test_labels_for_the_easy_cases_alone_hide_a_real_change(policy, cases):
    rows = cases(3000, seed=1, skill=1.5)
    assert monitor(policy, rows, label="truth").alarm
    easy = rows[list(policy.classes)].max(axis=1) > 0.7
    result = monitor(policy, rows.assign(truth=rows.truth.where(easy)), label="truth")
    assert not result.alarm and result.summary().startswith("Cannot tell") and result.report().tone == "caution"


def test_labels_missing_at_random_seldom_fail_the_check(policy, cases):
    table = as_table(cases(200)[list(policy.classes)])
    masks = np.random.default_rng(0).random((150, 200)) < 0.3
    assert np.mean([check_labels(policy.rule, table, mask, None).withholds for mask in masks]) < 0.05


def test_rows_with_neither_label_nor_scores_are_still_passed_over(policy, cases):
    rows = cases(50, seed=1)
    rows.loc[:4, ["truth", "cat"]] = None
    assert monitor(policy, rows, label="truth").checks[0].state == "not run"


def test_the_audited_rows_are_not_new_cases(policy, cases):
    assert withheld(monitor(policy, cases(2000), label="truth")) == ["new cases"]


def test_a_rate_far_above_its_limit_is_no_all_clear_before_the_alarm(policy, cases):
    rows = cases(200, seed=2, skill=0.5)
    at = monitor(policy, rows, label="truth").alarm_at
    assert withheld(monitor(policy, rows[: at - 1], label="truth")) == ["rates"]


def test_scores_so_sure_that_nothing_is_deferred_are_not_like_the_audited_ones(policy, cases):
    rows = cases(300, seed=1)
    assert not apply_policy(policy, rows).withheld_by
    scores = rows[list(policy.classes)] ** 50
    applied = apply_policy(policy, scores.div(scores.sum(axis=1), axis=0))
    assert withheld(applied) == ["cases left to people"] and "guarantee may not hold" in applied.summary()


@pytest.mark.parametrize(("unit", "fails"), [(1, False), (100, True), (0.01, True)])
def test_a_score_in_another_unit_fails(unit, fails):
    policy = load_policy(Path(__file__).parent / "stored" / "treatment-format-1.json")
    scores = np.linspace(*policy.rule.score_range, 100)
    assert bool(apply_policy(policy, pd.DataFrame({policy.rule.score: unit * scores})).withheld_by) == fails


def test_a_subgroup_is_said_to_be_compared_with_everyone(policy, cases):
    rows = cases(4000, seed=1)
    rows = rows.assign(site=np.where(rows[list(policy.classes)].max(axis=1) < 0.6, "hard", "easy"), year=2020)
    whole = monitor(policy, rows, label="truth", where={"year": 2020})
    assert not whole.alarm and whole.subgroup is None
    result = monitor(policy, rows, label="truth", where={"site": "hard"})
    assert result.alarm and result.n_rows == (rows.site == "hard").sum()
    box = dict(result.report().first_box())
    assert "where site is hard were kept" in box["Data"] and "everyone's" in box["Compared with"]
    assert "against the rates of everyone" in result.to_dict()["warnings"][0]


def test_labels_copied_from_the_classifier_give_no_all_clear(policy, cases):
    rows = cases(3000, seed=1, skill=1.2)
    assert monitor(policy, rows, label="truth").alarm
    copied = rows.truth.where(rows.index % 5 == 0, rows[list(policy.classes)].idxmax(axis=1))
    result = monitor(policy, rows.assign(truth=copied), label="truth")
    assert not result.alarm and result.report().tone == "caution"
    assert "its answer stands as the label" in result.warnings[0]
