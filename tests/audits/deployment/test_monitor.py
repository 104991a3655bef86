from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from audits import monitor, save_policy
from audits.deferral import audit_deferral
from audits.deployment.limits import limit_at_any_threshold, running_evidence_above
from audits.deployment.monitoring import watch_rates
from audits.prediction_sets import audit_sets
from scm import InputError

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module", params=[audit_sets, audit_deferral])
def policy(request, cases, unaided, tmp_path_factory):
    audit = request.param(unaided(cases(2000)), alpha=0.05)
    return save_policy(audit, tmp_path_factory.mktemp("saved") / "policy.json")


def test_the_limit_holds_at_a_threshold_chosen_to_flatter_where_a_pointwise_one_fails():
    n = 300
    ordered = np.sort(np.random.default_rng(0).random((4000, n)))
    counts = np.arange(n)
    ours = [limit_at_any_threshold(count, n, 0.95) for count in counts]
    pointwise = stats.beta.ppf(0.95, counts + 1, n - counts)
    assert 0.005 < (ordered > ours).any(axis=1).mean() <= 0.05
    assert (ordered > pointwise).any(axis=1).mean() > 0.3


def test_false_alarms_are_rare_where_trusting_the_calibration_rate_makes_them_common():
    rng = np.random.default_rng(1)
    ours = trusting = 0
    for _ in range(200):
        seen = rng.random(150)
        new = rng.random(3000)
        failures = max(int((seen < 0.1).sum()), 1)
        watches = watch_rates("miss", new < 0.1, new < 0.2, 150, failures, int((seen < 0.2).sum()))
        ours += any(watch.first_alarm is not None for watch in watches)
        trusting += running_evidence_above(1.0 * (new < 0.1), failures / 150).max() > np.log(20)
    assert ours <= 10 < 25 < trusting


def test_the_rows_of_calibration_give_its_own_rates(policy, cases):
    result = monitor(policy, cases(2000), label="truth")
    assert [watch.rate for watch in result.watches] == [watch.calibration for watch in result.watches]
    assert (result.to_dict()["alarm"], result.to_dict()["alarm_at"]) == (False, None)


def test_an_alarm_follows_a_change_and_stands_whenever_one_looks(policy, cases):
    rows = pd.concat([cases(1000, seed=1), cases(1500, seed=2, skill=1), cases(3000, seed=3)])
    at = monitor(policy, rows, label="truth").alarm_at
    assert 1000 < at < 1500
    assert monitor(policy, rows[:at], label="truth").alarm_at == at
    assert not monitor(policy, rows[: at - 1], label="truth").alarm


def test_rows_without_a_label_are_passed_over_but_counted(policy, cases):
    rows = cases(600, seed=2, skill=0.5)
    waiting = pd.concat([rows[:7].assign(truth=None), rows])
    result = monitor(policy, waiting, label="truth")
    assert result.alarm_at == monitor(policy, rows, label="truth").alarm_at + 7
    assert "(and 6 more) is no label" in result.notes[0]
    with pytest.raises(InputError, match=r"'bat'.*not a class"):
        monitor(policy, rows.replace("owl", "bat"), label="truth")


@pytest.mark.parametrize(("n", "skill", "tone"), [(3000, 2, "good"), (1, 2, "caution"), (500, 0.5, "bad")])
def test_the_page_takes_its_colour_from_the_verdict(policy, cases, n, skill, tone):
    page = monitor(policy, cases(n, seed=4, skill=skill), label="truth").report()
    assert page.tone == tone
    assert ("Stop relying" in page.html()) == (tone == "bad")


def test_a_treatment_policy_is_refused_with_the_reason_and_what_to_do(trial):
    with pytest.raises(InputError, match=r"accuracy can rise while people are harmed.*audit logs.*opm power"):
        monitor(STORED / "treatment-format-1.json", trial, label="alive")
