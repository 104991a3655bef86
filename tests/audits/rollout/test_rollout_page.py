"""The page of a rollout: its words, and that its headline, tables and plots agree."""

import numpy as np
import pytest

from audits.rollout import audit_rollout
from audits.rollout.nouns import cluster_noun, period_noun
from scm.report import Naming
from scm.rollout import overruling_model, simulate_decisions

STAGGERED = {"deployed": "on", "outcome": "y", "higher_is": "better", "cluster": "ward", "period": "month"}
TRIAL = {"deployed": "on", "outcome": "y", "good_outcome": 0}


def trial(counted, without, with_model):
    return counted("on y", {(0, 1): without, (0, 0): 500 - without, (1, 1): with_model, (1, 0): 500 - with_model})


@pytest.mark.parametrize(
    ("deaths", "randomised", "answer", "who"),
    [
        (150, True, "Harmful:", "On average, those for whom the model was in use."),
        (50, True, "Beneficial:", "On average, those with the model gained. Some people may still"),
        (105, True, "Inconclusive:", "Not known."),
        (50, False, "Inconclusive, because", "Not known."),
        (150, False, "Harmful at face value", "On average, and if the comparison holds,"),
    ],
)
def test_the_headline_and_the_plot_of_two_arms_agree(deaths, randomised, answer, who, counted, read_page):
    audit = audit_rollout(trial(counted, 100, deaths), **TRIAL, randomised=randomised)
    page = read_page(audit.report())
    change = audit.outcome_change
    assert page.report.answer.startswith(answer) and page.box["Who is harmed"].startswith(who)
    assert page.says(page.report.answer, 100 * change.value, 95, 100 * change.low, 100 * change.high)
    assert page.says(page.prose, deaths / 5, 20) and page.says(page.box["Data"], 1000, 500)
    assert [line.get_ydata()[0] for line in page.panels[0].lines if line.get_marker() == "D"] == pytest.approx(
        [20, deaths / 5]
    )
    assert page.drawn("Expected")[:, 1] == pytest.approx(20)
    assert page.faults() == []


def test_a_staggered_rollout_in_the_readers_words(panel, read_page):
    rows = panel(effect=3).rename(columns={"ward": "c", "month": "p"})
    flags = STAGGERED | {"cluster": "c", "period": "p"}
    words = {"on": "the alert", "y": "quality of life", "c": "county", "p": "weeks"}
    audit = audit_rollout(rows, **flags, name=words, title="Alerts")
    page = read_page(audit.report())
    assert "the alert changed the mean of quality of life" in page.report.answer
    assert page.box["Data"].startswith("72 rows in 8 counties over 9 weeks.")
    assert audit.summary().startswith("Alerts\n") and "cluster" not in page.headline + page.prose
    after = audit.by_time[audit.by_time["first"] >= 0]
    assert page.drawn("After it")[:, 1] == pytest.approx(after["outcome_change"])
    for span in after.itertuples():
        assert page.says(" ".join(page.row(str(span.first)).values()), span.outcome_change, span.low, span.high)
    assert audit.to_dict() == audit_rollout(rows, **flags).to_dict()
    assert page.faults() == []


def test_a_unit_names_a_period_only_if_a_period_is_one_of_it(panel, series):
    every_third = panel().assign(month=lambda rows: 3 * rows["month"])
    assert "over 9 periods" in audit_rollout(every_third, **STAGGERED).summary()
    since = audit_rollout(panel(), **STAGGERED, name={"month": "weeks since launch"}).summary()
    assert "over 9 weeks." in since
    monthly = audit_rollout(series(), **STAGGERED | {"cluster": None}, name={"month": "days"}).summary()
    assert "over 60 months" in monthly and "in use from 2019-01" in monthly


@pytest.mark.parametrize(
    ("words", "nouns"),
    [
        ("hospitals", ("hospital", "hospitals")),
        ("the ZIP code", ("ZIP code", "ZIP codes")),
        ("class", ("class", "classes")),
        ("practices", ("practice", "practices")),
        ("parishes", ("parish", "parishes")),
        ("midwife", ("midwife", "midwives")),
        ("series", ("series", "series")),
        ("place of birth", ("place of birth", "places of birth")),
        ("walk in clinic", ("cluster", "clusters")),
        ("end of life ward", ("cluster", "clusters")),
        ("clinics", ("clinic", "clinics")),
        ("universities", ("university", "universities")),
        ("schoolchildren", ("cluster", "clusters")),
        ("chairman", ("cluster", "clusters")),
        ("chairman|chairmen", ("chairman", "chairmen")),
        ("病棟", ("cluster", "clusters")),
    ],
)
def test_what_a_cluster_is_called(words, nouns):
    assert cluster_noun(Naming(given={"c": words}), "c") == nouns


@pytest.mark.parametrize("flags", [{}, {"advice": "advice", "cost": 3}])
def test_the_page_of_people_who_may_overrule_the_model(flags, read_page):
    rows = simulate_decisions(overruling_model(reassurance=0), 4000)
    roles = {"deployed": "shown", "outcome": "outcome", "good_outcome": 0, "decision": "decision"}
    audit = audit_rollout(rows, **roles, randomised=True, **flags)
    page = read_page(audit.report())
    for change in (audit.missed, audit.needless):
        assert page.says(page.report.answer, 100 * change.value, 95, 100 * change.low, 100 * change.high)
    assert page.box["Who is harmed"].startswith("On average, those who would have been fine")
    if not flags:
        assert page.says(page.box["What to do"], -audit.needless.value / audit.missed.value)
        assert ("is above about" in page.box["What to do"]) == (audit.missed.value < 0)
    assert any("`cost`" in each for each in page.report.for_analyst) == (not flags)
    assert page.faults() == []


def test_a_files_labels_name_the_arms_the_event_and_the_harmed_group(counted, tmp_path, read_page):
    rows = trial(counted, 100, 100).assign(sex=np.arange(1000) % 2)
    rows.loc[rows["on"] == 1, "y"] = np.where(rows["sex"][500:] == 1, np.arange(500) < 200, 0)
    values = {"on": {0: "Usual care", 1: "Alert"}, "y": {0: "Alive", 1: "Dead"}, "sex": {0: "Male", 1: "Female"}}
    rows.to_stata(tmp_path / "t.dta", write_index=False, variable_labels={"y": "status"}, value_labels=values)
    page = read_page(audit_rollout(tmp_path / "t.dta", **TRIAL, randomised=True, by="sex").report())
    assert "(Alert)" in page.box["What was tested"] and "(Usual care)" in page.box["Compared with"]
    assert "the rate of status = Dead" in page.report.answer
    assert "for whom sex is Female" in page.box["Who is harmed"]
    assert page.says(page.row("Female")["change (points)"], 20) and page.beside("Female")[1] == pytest.approx(20)
    assert page.faults() == []


def test_wards_that_start_together_and_two_harmed_groups(panel):
    rows = panel(starts=(4, 4, 4, 99, 99, 99), effect=0, people=3, noise=0.1).assign(g=lambda rows: rows.index % 3)
    rows["y"] += rows["on"] * np.where(rows["g"] == 0, 9, -1)
    brief = audit_rollout(rows, **STAGGERED, randomised=True, by="g").report().brief
    assert "some wards got it while others went without" in brief.tested and "for whom g is 1 or 2." in brief.who


@pytest.mark.parametrize(
    ("words", "many"),
    [
        ("weeks since launch", "weeks"),
        ("epoch", "epochs"),
        ("time in months", "periods"),
        ("numbers of weeks", "periods"),
        ("time", "periods"),
    ],
)
def test_what_a_period_is_called(words, many):
    assert period_noun(Naming(given={"t": words}), "t", "", steps_by_one=True).many == many


def errors(counted, missed, needless, **flags):
    """Without the model, 200 of 1,000 are missed. The model changes each error by so many people."""
    counts = {}
    for arm, (left, held) in enumerate([(200, 100), (200 + missed, 100 + needless)]):
        counts |= {(arm, 0, 1): left, (arm, 0, 0): 700 - held, (arm, 1, 0): 300 + held - left}
    return audit_rollout(counted("on held y", counts), **TRIAL, decision="held", **flags)


def test_the_cost_at_which_the_model_breaks_even(counted):
    step = errors(counted, -60, 180, randomised=True).report().brief.next_step
    assert "helps if that is above about 3." in step
    assert "randomised" not in step


@pytest.mark.parametrize("changes", [(0, 180), (-60, 0), (0, -90)])
def test_no_cost_breaks_even_when_one_error_is_unchanged(counted, changes):
    assert "helps if" not in errors(counted, *changes, randomised=True).report().brief.next_step


def test_costs_are_at_face_value_when_a_check_fails(counted):
    audit = errors(counted, -60, 180)
    assert "For a verdict" not in str(audit)
    assert "What follows is at face value" in str(audit)
    assert audit.report().brief.next_step.startswith("Do not extend its use on this result")


def test_a_harmful_result_names_the_check_that_failed(counted):
    step = audit_rollout(trial(counted, 100, 150), **TRIAL).report().brief.next_step
    assert step.startswith("Pause the model")
    assert step.endswith("in doubt, since the check of comparable people failed.")
