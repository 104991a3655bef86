"""The pages of `apply` and `monitor` give one answer, and after an alarm they show the rows that raised it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from audits import apply_policy, load_policy, monitor, save_policy
from audits.deferral import audit_deferral
from audits.deployment.rules import Audited, DeferralRule
from audits.deployment.saved import HARM_FOUND
from audits.deployment.stretches import around_alarm, of_rate, worse_end
from audits.deployment.wording import rule_text
from audits.opm import audit_opm
from audits.prediction_sets import audit_sets
from scenarios.models.hold_out import simulated_policy
from scm.policy import TreatmentPolicy
from scm.report import Naming
from scm.report.audiences import CODE

STORED = Path(__file__).parent / "stored"
RULE = {"score": "risk", "treat": "above", "threshold": 0.5}
TREATS = simulated_policy(TreatmentPolicy(0.5), Audited(usual_care="all", outcome="alive", good_outcome=1), 0.02)


@pytest.fixture(scope="module")
def sets(cases, unaided, tmp_path_factory):
    return save_policy(audit_sets(unaided(cases(600)), alpha=0.05), tmp_path_factory.mktemp("saved") / "sets.json")


def outcomes(*periods):
    """Simulated people, in periods of some length in which losing treatment changes survival by some amount."""
    rng = np.random.default_rng(0)
    effect = np.repeat([each for _, each in periods], [length for length, _ in periods])
    score, held, luck = rng.random((3, len(effect)))
    loses = (score <= 0.5) & (held > 0.4)
    return pd.DataFrame({"score": score, "held_out": held <= 0.4, "alive": luck < 0.7 + effect * loses})


def watch(rows, **options):
    return monitor(TREATS, rows, outcome="alive", held_out="held_out", **options)


def test_a_late_change_is_shown_though_the_overall_rate_is_under_its_limit(sets, cases, read_page):
    result = monitor(sets, pd.concat([cases(7000, seed=1), cases(200, seed=2, skill=-1)]), label="truth")
    record = result.to_dict()["alarm_stretch"]
    first = next(each for each in result.watches if each.name == record["watched"])
    assert first.rate < first.limit < 0.5 < record["rate"] == first.happened[record["first_row"] - 1 :].mean()
    assert abs(record["first_row"] - 7001) < 10 and record["last_row"] == 7200
    page = read_page(result.report())
    assert page.says(page.report.answer, 100 * record["rate"], 7201 - record["first_row"])
    assert "picked after the fact" in page.report.answer and f"only {first.rate:.1%}, because" in page.report.answer
    assert f"{record['rate']:.1%}" in page.row(f"The stretch: {result.alarm_stretch}").values()
    assert f"{first.rate:.1%}" in page.row("All new cases").values()
    assert page.drawn("Rows 7,0")[:, 1] == pytest.approx(record["rate"])
    assert page.drawn("Rate so far")[-1, 1] == pytest.approx(first.rate)
    assert page.faults() == []


def test_a_stretch_that_has_ended_is_not_called_the_last_rows(sets, cases, read_page):
    rows = pd.concat([cases(500, seed=1), cases(150, seed=2, skill=-1), cases(900, seed=3)], ignore_index=True)
    result = monitor(sets, rows.assign(truth=rows["truth"].mask(rows.index < 7)), label="truth")
    stretch = result.alarm_stretch
    assert (stretch.first_row, stretch.last_row) == pytest.approx((501, 650), abs=10)
    page = read_page(result.report())
    assert f"the labelled cases in {stretch}" in page.report.answer and page.row("Since the stretch")


def test_an_early_alarm_does_not_hide_a_late_change(sets, cases, read_page):
    periods = [cases(60, seed=1, skill=-1), cases(4000, seed=2), cases(200, seed=3, skill=-1)]
    result = monitor(sets, pd.concat(periods), label="truth")
    page = read_page(result.report())
    (row,) = (each for each in page.rows if each["rows"].startswith("Lately"))
    size = int(row["labelled cases"])
    rate = result.watches[0].happened[-size:].mean()
    assert result.alarm_stretch.last_row < 100 and abs(size - 200) < 10 and rate > 0.5
    assert f"Lately, the set lacks the true label in {rate:.1%} of the last {size} cases" in page.report.answer
    assert page.drawn("Rows 4,0")[:, 1] == pytest.approx(rate) and page.faults() == []


def test_a_steady_rate_has_no_worse_end():
    steady = np.random.default_rng(0).random((100, 1000)) < 0.3
    assert not any(worse_end(of_rate(each, each.mean()), slice(0, 1000)) for each in steady)


def test_errors_that_the_sets_catch_are_not_called_failures_of_the_policy(sets):
    rows = {"cat": [0.51] * 200, "dog": [0.49] * 200, "fox": [0.0] * 200, "owl": [0.0] * 200, "truth": ["dog"] * 200}
    result = monitor(sets, rows, label="truth")
    assert [each.rate for each in result.watches] == [0, 1]
    assert result.report().answer.startswith("Its classifier does.")


def test_plot_draws_both_rates_and_their_limits_in_percent(sets, cases):
    result = monitor(sets, cases(300, seed=4), label="truth")
    ends = [line.get_ydata()[-1] for line in result.plot(Figure().subplots()).lines]
    assert ends == pytest.approx([100 * value for each in result.watches for value in (each.rate, each.limit)])


def test_a_steady_rate_is_seldom_cut_into_stretches():
    steady = np.random.default_rng(0).random((100, 1000)) < 0.3
    assert sum(around_alarm(of_rate(each, 0.1), 1000, 40) != (0, 1000) for each in steady) <= 2


@pytest.mark.parametrize(("n", "skill", "opening"), [(700, 2, "No alarm"), (1, 2, "No alarm"), (300, 0, "Yes.")])
def test_with_no_stretch_the_page_gives_the_overall_rate(sets, cases, read_page, n, skill, opening):
    result = monitor(sets, cases(n, seed=4, skill=skill), label="truth", title="Animals")
    page = read_page(result.report())
    assert result.summary().startswith(f"Animals\n{page.report.title}\n\n{opening}") and "stretch" not in page.headline
    for each in result.watches:
        assert page.says(page.headline, 100 * each.rate) and f"{each.rate:.1%}" in page.row("All new cases").values()
    assert page.faults() == []


def test_late_harm_is_shown_though_the_overall_change_is_a_gain(read_page):
    rows = outcomes((5000, 0.15), (600, -0.6))
    result = watch(rows, name={"alive": "survival", "score": "frailty"})
    stretch = result.alarm_stretch
    assert result.outcome_change.value > 0 and stretch.value == pytest.approx(-0.3, abs=0.07)
    assert abs(stretch.first_row - 5001) < 100 and stretch.last_row > 5550
    page = read_page(result.report())
    assert page.says(page.report.answer, stretch.first_row, stretch.last_row, 100 * stretch.value)
    assert "rate of survival" in page.report.answer and "dilute" in page.report.answer
    assert page.says(page.row(f"The stretch: {stretch}")["change in the mean outcome"], 100 * stretch.value)
    assert page.drawn(f"Rows {stretch.first_row:,}")[:, 1] == pytest.approx(100 * stretch.value)
    assert page.drawn("Change so far")[-1, 1] == pytest.approx(100 * result.outcome_change.value)
    losing = rows[stretch.first_row - 1 : stretch.last_row].query("score <= 0.5 and not held_out")
    assert f"the {len(losing)} under the policy in the alarm's stretch whose frailty is at most 0.5" in page.headline
    assert result.to_dict() == watch(rows).to_dict() and page.faults() == []


def test_early_harm_does_not_hide_late_harm(read_page):
    result = watch(outcomes((600, -0.5), (5000, 0.15), (600, -0.6)))
    page = read_page(result.report())
    (row,) = (each for each in page.rows if each.get("rows", "").startswith("Lately"))
    change = row["change in the mean outcome"]
    assert result.alarm_stretch.last_row < 1000 and float(change.split()[0]) == pytest.approx(-30, abs=8)
    assert f"it is {change}." in page.report.answer and page.faults() == []


def test_the_guarantee_is_said_from_its_numbers_with_the_horizons_unit(trial, tmp_path):
    rows = trial.assign(days=np.where(trial["alive"], 400, 100), **{"Died. Yes": ~trial["alive"]})
    columns = {"treatment": "arm", "outcome": "Died. Yes", "good_outcome": 0, "time": "days", "horizon": 365}
    audit = audit_opm(rows, **columns, **RULE, historic="all", margin=0.015, no_score="treated")
    save_policy(audit, tmp_path / "policy.json")
    assert (
        apply_policy(tmp_path / "policy.json", rows)
        .report()
        .brief.rests_on.endswith(
            "the rate of Died. Yes within 365 days (1 year) over everyone is at most 1.5 points worse than under usual "
            "care. People with no score are treated, but the audit met none, so it promises nothing for them."
        )
    )
    rows["held_out"] = rows.index % 2
    watched = monitor(tmp_path / "policy.json", rows, outcome="Died. Yes", held_out="held_out")
    assert "the event within 365 days (1 year), 0 for none" in watched.summary()


@pytest.mark.parametrize(
    ("n", "effect", "who"), [(2000, -0.4, "On average"), (2000, 0.2, "No harm has been"), (30, 0, "Not known")]
)
def test_each_kind_of_answer_on_outcomes(read_page, n, effect, who):
    result = watch(outcomes((n, effect)))
    page = read_page(result.report())
    assert page.box["Who is harmed"].startswith(who) and "stretch" not in page.headline
    if not result.withheld_by:
        assert page.row("All rows")["change in the mean outcome"] in page.report.answer
    assert page.faults() == []


def test_apply_counts_the_same_people_in_words_and_bars_and_uses_a_files_labels(read_page, tmp_path):
    rows = outcomes((200, 0))[["score"]].assign(id=range(200))
    rows.to_stata(tmp_path / "new.dta", write_index=False, variable_labels={"score": "frailty"})
    applied = apply_policy(TREATS, tmp_path / "new.dta", hold_out=0.2, id="id")
    page = read_page(applied.report())
    assert page.says(page.report.answer, applied.n_chosen, 200)
    assert f"the {200 - applied.n_chosen} whose frailty is at most 0.5, who lose" in page.box["Who is harmed"]
    assert page.drawn("Under the policy")[:, 1].max() == pytest.approx(applied.n_chosen)
    assert page.drawn("Held out")[:, 1].max() == pytest.approx(applied.held_out.sum())
    assert page.faults() == []
    assert read_page(apply_policy(TREATS, {"score": [0.9, 0.8]}).report()).panels == []


@pytest.mark.parametrize(
    ("threshold", "words"),
    [
        (0.7, "is below 0.7."),
        (np.nextafter(62, 99), "is at most 62."),
        (1 / 3, "below 0.3333333333333333."),
        (np.inf, "every"),
    ],
)
def test_a_rule_is_not_rounded_across_a_tie(threshold, words):
    rule = DeferralRule(threshold=threshold, precision="float64", classes=("a", "b"), scores_are="probabilities")
    assert words in rule_text(rule, Naming())


@pytest.mark.parametrize("kind", ["sets", "deferral"])
def test_the_page_of_an_older_policy_names_no_argument(kind, read_page):
    policy = load_policy(STORED / f"{kind}-format-1.json")
    rows = pd.DataFrame(np.eye(len(policy.classes)), columns=policy.classes)
    assert read_page(apply_policy(policy, rows).report()).faults() == []


def test_a_saved_policy_holds_no_advice_on_arguments_and_no_words_of_the_page(cases, unaided, trial, tmp_path):
    data = unaided(cases(600))
    columns = {"treatment": "arm", "outcome": "alive", "good_outcome": 1, "historic": "all", "margin": 0.05}
    audits = [audit_sets(data, alpha=0.05), audit_deferral(data, alpha=0.05), audit_opm(trial, **columns, **RULE)]
    words = Naming(title="Zebra", given=dict.fromkeys([*trial, "truth", "said"], "zebra"))
    for audit in audits:
        plain = save_policy(audit, tmp_path / "plain.json")
        assert save_policy(audit._named(words), tmp_path / "named.json") == plain
        assert not CODE.search(json.dumps(plain.to_dict()))
    assert "at most 5 points worse" in apply_policy(plain, trial).report().brief.rests_on


def test_apply_leads_with_the_harm_that_the_audit_found(read_page):
    found = TREATS.guarantee.model_copy(update={"statement": f"{TREATS.guarantee.statement} {HARM_FOUND}"})
    rows = {"score": [0.9, 0.1]}
    page = read_page(apply_policy(TREATS.model_copy(update={"guarantee": found}), rows).report())
    assert page.report.tone == "bad" and page.report.answer.startswith("Its audit found that this policy is harmful.")
    assert page.box["What to do"].startswith("Do not act") and page.faults() == []
    assert apply_policy(TREATS, rows).report().tone == "neutral"


def test_the_cut_off_of_a_set_is_rounded_down_so_that_it_keeps_its_label():
    rule = load_policy(Path(__file__).parent / "stored" / "sets-format-1.json").rule
    text = rule_text(rule.model_copy(update={"threshold": 1 - 0.2333938, "predictor": "threshold"}), Naming())
    assert text.endswith("at least about 0.233393.")
