"""The verdict on those who can be judged, where others cannot, in simulated records whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from audits.opm import audit_opm

POLICY = {"treatment": "drug", "outcome": "died", "good_outcome": 0, "score": "age", "treat": "above", "threshold": 60}


def records(young, old, n=2_000):
    """Nobody without nodes is treated, and the drug would kill them. It adds `young` or `old` to the others' risk."""
    rng = np.random.default_rng(3)
    rows = pd.DataFrame({"age": rng.choice([50, 70], n), "nodes": rng.integers(3, size=n)})
    rows["effect"] = np.where(rows.nodes == 0, 0.6, np.where(rows.age > 60, old, young))
    rows["drug"] = rng.random(n) < 0.3 * rows.nodes
    return rows.assign(died=1.0 * (rng.random(n) < 0.3 + 0.15 * rows.nodes + rows.effect * rows.drug))


def audit(rows, **options):
    return audit_opm(
        rows, **POLICY | {"historic": "given", "confounders": ["nodes"], "repeats": 1, "sweep": 0} | options
    )


@pytest.mark.parametrize(
    ("young", "old", "verdict", "harmed"),
    [(0.3, -0.3, "beneficial", ()), (0, 0, "inconclusive", ()), (-0.25, -0.4, "harmful", ("lost",))],
)
def test_the_rest_get_a_verdict_that_never_opens_the_gate(young, old, verdict, harmed, read_page):
    rows = records(young, old)
    found = audit(rows)
    rest = rows[(rows.nodes > 0) & (rows.drug != (rows.age > 60))]
    truth = (rest.effect * np.where(rest.drug, -1, 1)).mean()
    change = found.rest.outcome_change
    assert (found.verdict, found.rest_verdict, found.safe_to_act) == ("unidentified", verdict, False)
    assert (found.rest.n, found.rest.harmed_groups) == (len(rest), harmed)
    assert change.low < truth < change.high < change.low + 0.2
    assert change.value * len(rest) / len(rows) == approx(found.supported_change.value)
    record = found.to_dict()["unidentified"]["rest"]
    assert (record["verdict"], record["n"], record["outcome_change"]) == (verdict, len(rest), change.to_dict())

    page = read_page(found.report())
    unjudged = len(rows.query("age > 60 and nodes == 0"))
    figures = [100 * each for each in (change.low, change.value, change.high)]
    assert f"cannot judge {unjudged} people whose age is above 60 and nodes is 0" in page.report.answer
    assert f"For the {len(rest)} others whose treatment changes, the policy is {verdict}" in page.report.answer
    assert page.says(page.report.answer, figures[1], 95, figures[0], figures[2])
    assert page.beside("Change, and can be judged") == approx(figures)
    assert ("age is at most 60 and who would lose drug" in page.box["Who is harmed"]) == bool(harmed)
    assert (page.report.tone == "bad", page.faults()) == (bool(harmed), [])


def test_the_box_names_the_score_among_what_was_adjusted_for_and_says_nothing_twice():
    report = audit(records(0, 0, 600)).report()
    assert "among people alike in nodes, age." in report.brief.rests_on
    assert not any("nobody like them" in each for each in report.warnings)


def test_a_group_of_the_rest_whose_own_interval_shows_harm_is_possibly_harmed():
    found = audit(records(0.3, 0.07))
    assert (found.rest.doubtful_groups, found.rest.harmed_groups) == (("gained",), ())
    assert f"possibly the {found.rest.groups['gained'].n} whose age is above 60" in found.report().brief.who


def test_harm_to_the_rest_through_a_competing_event_shows_that_figure():
    rows = records(0, 0, 900)
    cause = np.where(rows.drug & (rows.index % 4 > 0), "other", np.where(rows.died, "cancer", "alive"))
    rows = rows.assign(died=cause, months=np.where(cause == "alive", 20, 5))
    found = audit(rows, event="cancer", competing=["other"], time="months", horizon=10)
    either = found.rest.second_groups["gained"].value
    assert found.rest.groups["gained"].high < 0 < either
    assert f"or a competing event (other) by {100 * either:+.1f} points" in found.report().brief.who


def test_a_failed_check_withholds_their_benefit():
    rows = records(0.3, -0.3)
    found = audit(rows.assign(patient_id=rows.index // 2))
    assert (found.rest.face_verdict, found.rest_verdict) == ("beneficial", "inconclusive")
    assert found.rest_withheld_by == ["one row per person"]
    assert "inconclusive, because the check of one row per person failed" in found.report().answer
    assert found.report().warnings[0].startswith("Leave the care of those who cannot be judged as it is")


def test_unequal_dropout_withholds_their_benefit_though_it_decides_nothing_over_everyone():
    rows = records(0.3, -0.3)
    found = audit(rows.assign(died=rows.died.mask(rows.drug & (rows.index % 3 == 0))))
    assert (found.withheld_by, found.rest_withheld_by, found.rest_verdict) == ([], ["dropout"], "inconclusive")


def test_harm_in_a_further_outcome_withholds_their_benefit():
    rows = records(0.3, -0.3)
    found = audit(rows.assign(bleed=rows.drug & (rows.index % 2 == 0)), also={"bleed": 0})
    assert (found.rest_verdict, found.rest.harmed_outcomes) == ("inconclusive", ("bleed",))


def test_a_kind_that_dates_mark_out_is_told_in_dates():
    rows = records(0, 0, 600)
    rows["entry"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.where(rows.nodes, 40, 0) + rows.index % 31, unit="D"
    )
    found = audit(rows, confounders=["entry"], name={"entry": "date of entry"})
    assert found.unsupported[0].where == "entry is on or before 2020-01-31"
    assert "age is above 60 and date of entry is on or before 2020-01-31" in found.report().answer
