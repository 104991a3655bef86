"""The checks of `audit_logs`, and its intervals where rows are all alike."""

import numpy as np
import pandas as pd
import pytest

from audits.inference.design import Design
from audits.opm import audit_logs
from audits.opm.logs.checks import check_clusters, check_fates
from audits.opm.logs.periods import Periods


def audit(table, **options):
    return audit_logs(table.assign(t=0), period="period", treatment="t", outcome="dead", good_outcome=0, **options)


def withheld(found):
    return [check.name for check in found.withheld_by]


def cohort(before=90, after=90):
    """300 people in each period, of whom so many die."""
    dead = np.r_[np.arange(300) < before, np.arange(300) < after]
    return pd.DataFrame({"id": range(600), "period": np.arange(600) // 300, "dead": 1 * dead})


def with_visits(people):
    """After deployment the survivors are seen more often."""
    return people.loc[people.index.repeat(np.where((people.period == 1) & (people.dead == 0), 8, 2))]


@pytest.mark.parametrize(("name", "cluster"), [("id", None), ("id", "id"), ("who", "who")])
def test_visits_that_repeat_one_fate_show_no_gain(name, cluster):
    found = audit(with_visits(cohort()).rename(columns={"id": name}), cluster=cluster)
    assert found.outcome_change.high < 0 and found.trend == "unclear"
    assert "repeated outcomes" in withheld(found) and found.summary().startswith("Cannot tell")
    assert found.change_per_person.value == pytest.approx(0) and "from 30.0% to 30.0%" in found.warnings[0]


def test_harm_that_the_visits_hide_is_still_reported():
    found = audit(with_visits(cohort(after=150)), cluster="id")
    assert found.change_per_person.value == pytest.approx(0.2)
    assert found.got_worse and found.report().tone == "bad"


def test_repeated_ids_need_a_cluster_that_holds_them():
    rng = np.random.default_rng(0)
    visits = with_visits(cohort()).reset_index(drop=True)
    visits["dead"] = 1 * (rng.random(len(visits)) < 0.4 - 0.2 * visits.period)
    visits = visits.assign(ward=visits.id // 10, day=rng.integers(30, size=len(visits)))
    assert withheld(audit(visits)) == withheld(audit(visits, cluster="day")) == ["one row per person"]
    assert audit(visits, cluster="id").trend == audit(visits, cluster="ward").trend == "better"


def test_ids_may_come_once_in_each_period_or_start_again_in_each_ward():
    people = cohort(after=30)
    assert audit(people.assign(id=people.id % 300)).trend == "better"
    assert audit(people.assign(id=people.id // 20, ward=people.id % 20), cluster="ward").trend == "better"


def wards(seed, counts, risks):
    """Wards of unequal size, whose risks are skewed around those of the two periods."""
    rng = np.random.default_rng(seed)
    later = np.repeat([False, True], counts)
    ward = np.repeat(np.arange(len(later)), rng.integers(50, 350, len(later)))
    risk = np.repeat(risks, counts) * rng.gamma(0.5, 2, len(later))
    return Periods(later[ward], Design.of(len(ward), ward)), 1.0 * (rng.random(len(ward)) < risk[ward])


def gains(counts, risks, studies):
    """The shares of studies that claim a gain, in which a check fails, and that claim one if rows are independent."""
    found = []
    for seed in range(studies):
        periods, dead = wards(seed, counts, risks)
        fates = check_fates({"ward": periods.design.clusters[0]}, periods, dead, 0.95)[0]
        fails = check_clusters(periods, dead, 0.95).withholds or fates.withholds
        naive = Periods(periods.later, Design(len(dead))).change(dead, 0.95)
        found.append((periods.change(dead, 0.95).high < 0 and not fails, fails, naive.high < 0))
    return np.mean(found, axis=0)


def test_five_wards_against_25_with_a_rare_outcome_seldom_show_a_false_gain():
    claimed, failed, naive = gains([25, 5], [0.03, 0.03], 100)
    assert claimed <= 0.03 and failed <= 0.03 and naive > 0.25


def test_three_wards_that_happen_to_agree_do_not_show_a_gain():
    """Each has 12 deaths in 200. Of the 25 later wards, five have 24 and the others none."""
    deaths = np.array([12] * 3 + [24] * 5 + [0] * 20)
    ward = np.arange(28).repeat(200)
    table = pd.DataFrame({"ward": ward, "period": ward >= 3, "dead": np.tile(np.arange(200), 28) < deaths[ward]})
    found = audit(table, cluster="ward")
    assert found.trend == "unclear" and withheld(found) == ["enough clusters"]


def test_enough_wards_keep_their_trend():
    claimed, failed, _ = gains([60, 60], [0.06, 0.01], 20)
    assert claimed >= 0.8 and failed == 0


def test_clusters_or_bands_that_are_all_alike_keep_an_interval():
    rows = np.arange(400)
    table = pd.DataFrame({"ward": rows // 50, "period": rows // 200, "dead": rows % 2, "score": rows % 2 * 0.5 + 0.2})
    found = audit(table, cluster="ward", score="score")
    assert found.outcome_before.high == pytest.approx(0.569, abs=0.005)
    for change in (found.outcome_change, found.adjusted_change, audit(table, score="score").adjusted_change):
        assert change.low < -0.05 and change.high > 0.05


@pytest.mark.parametrize(("lost", "dead", "trend"), [((60, 60), 110, "better"), ((0, 60), 140, "unclear")])
def test_a_gain_is_withheld_if_one_period_lost_enough_outcomes_to_explain_it(lost, dead, trend):
    people = cohort(150, dead)
    people["dead"] = people.dead.mask(np.r_[np.arange(300) < lost[0], np.arange(300) < lost[1]])
    found = audit(people)
    assert found.trend == trend and "could overturn" in found.warnings[0]


def test_the_checks_that_need_a_column_say_so():
    checks = {each["name"]: each for each in audit(cohort().drop(columns="id")).to_dict()["checks"]}
    assert [name for name, each in checks.items() if each["state"] != "not run"] == ["missing outcomes"]
    assert "`score`" in checks["mix of scores"]["detail"] and "`cluster`" in checks["enough clusters"]["detail"]
