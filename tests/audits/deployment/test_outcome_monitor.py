import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from audits import apply_policy, load_policy, monitor, save_policy
from audits.deployment.hold_out.comparisons import BLOCK, Comparisons
from audits.deployment.hold_out.evidence import Bets
from audits.deployment.rules import Audited
from audits.opm import audit_opm
from scenarios.models.hold_out import simulated_policy
from scm import InputError
from scm.opm import HoldOutModel
from scm.policy import TreatmentPolicy

STORED = Path(__file__).parent / "stored"
HARMLESS = HoldOutModel(share=0.2).simulate(6000)
HARMFUL = HoldOutModel(harm=0.2, share=0.2).simulate(6000)
NUMBER = {"numeric": True, "outcome_range": (0, 2)}


def watch(rows, *, margin=0.0, threshold=0.5, audited=(), **options):
    audited = Audited(**{"usual_care": "all", "outcome": "outcome", "good_outcome": 0} | dict(audited))
    policy = simulated_policy(TreatmentPolicy(threshold, "above"), audited, margin)
    return monitor(policy, rows, **{"outcome": "outcome", "held_out": "held_out"} | options)


def failed(result):
    return [check.name for check in result.checks if check.state == "failed"]


def every_hold_out(count):
    for members in itertools.combinations(range(BLOCK), count):
        yield np.isin(np.arange(BLOCK), members)


def test_one_comparison_by_hand():
    comparisons = Comparisons.of(np.arange(BLOCK + 3) == 4)
    values = np.arange(BLOCK + 3.0)
    assert comparisons.weights == pytest.approx([19 / 20])
    assert comparisons.gaps(values) == pytest.approx([19 / 20 * ((190 - 4) / 19 - 4)])
    assert comparisons.variances(values) == pytest.approx([19 / 20 * np.var(values[:BLOCK], ddof=1)])


def test_over_every_hold_out_the_gaps_are_unbiased_and_the_bets_are_fair():
    """Each of the 190 hold-outs is a block of its own, 40 times over, so that it meets many deals."""
    held = np.tile(np.concatenate(list(every_hold_out(2))), 40)
    comparisons = Comparisons.of(held)
    usual, policy = np.arange(BLOCK) < 3, np.arange(BLOCK) % 2 == 0
    losses = np.where(held, np.resize(usual, len(held)), np.resize(policy, len(held))).astype(float)
    bets = Bets(comparisons, losses)
    assert bets.gaps.sum() / comparisons.weights.sum() == pytest.approx(0.5 - 0.15)
    widths = np.where(np.arange(comparisons.blocks) < 1900, 1.0, 7.0)
    for each in (bets, Bets(comparisons, losses * widths.repeat(BLOCK), widths)):
        stakes = each.stakes[:, None] / each._widths
        expected = stakes * 0.35 * each._widths * comparisons.by_block(comparisons.weights)
        for sign in (1, -1):
            assert np.exp(each._gains(sign * each.gaps, stakes) - sign * expected).mean(axis=1).max() <= 1 + 1e-6


def test_the_limits_and_the_evidence_agree_with_a_plain_calculation():
    rows = HARMFUL[:600]
    comparisons = Comparisons.of(rows["held_out"].to_numpy() == 1)
    bets = Bets(comparisons, rows["outcome"].to_numpy(float))
    stakes = 0.9 / 2.0 ** np.arange(11)
    shares = 1 / np.arange(2, 13) / np.sum(1 / np.arange(2, 13))

    def wealth(gaps, total=0.0):
        return shares @ [np.prod(1 + stake * gaps) * np.exp(-stake * total) for stake in stakes]

    low, high = bets.limits(np.array([29]))
    assert low[0] == pytest.approx(optimize.brentq(lambda total: wealth(bets.gaps, total) - 40, -200, 200))
    assert high[0] == pytest.approx(optimize.brentq(lambda total: wealth(-bets.gaps, -total) - 40, -200, 200))
    left = [1, *(0.5 / np.log(np.e + block / 10) for block in range(30))]
    entered = [(left[block] - left[block + 1]) * wealth(bets.gaps[comparisons.block >= block]) for block in range(30)]
    assert 20 ** bets.evidence(np.zeros(30))[-1] == pytest.approx(sum(entered))


@pytest.mark.parametrize("numeric", [False, True])
def test_false_alarms_are_rare_while_the_rate_and_the_share_change_together(numeric):
    rng = np.random.default_rng(0)
    late = np.arange(3000) > 1490
    widths = np.full(150, 9.0) if numeric else None
    alarms = pooled = 0
    for _ in range(150):
        held = rng.random(3000) < np.where(late, 0.1, 0.4)
        losses = (rng.random(3000) < np.where(late, 0.4, 0.1)) * (rng.uniform(4, 9, 3000) if numeric else 1.0)
        alarms += Bets(Comparisons.of(held), losses, widths).evidence(np.zeros(150)).max() >= 1
        mixed = rng.permutation(3000)
        pooled += Bets(Comparisons.of(held[mixed]), losses[mixed], widths).evidence(np.zeros(150)).max() >= 1
    assert alarms <= 7
    assert pooled > 50


@pytest.mark.parametrize("numeric", [False, True])
def test_the_alarm_falls_at_one_row_whenever_one_looks(numeric):
    options = {"audited": NUMBER if numeric else {}}
    row = watch(HARMFUL, **options).alarm_at
    assert watch(HARMFUL[:row], **options).alarm_at == row
    assert not watch(HARMFUL[: row - 1], **options).alarm


def test_the_change_is_over_everyone_and_the_policy_says_which_way_is_good():
    result = watch(HARMFUL)
    assert 0 < result.outcome_change.low < 0.1 < result.outcome_change.high < 0.2
    assert result.changed_group_change.value == pytest.approx(2 * result.outcome_change.value, rel=0.05)
    assert not failed(result)
    assert not result.safe_to_act
    mirrored = watch(HARMFUL.assign(outcome=1 - HARMFUL["outcome"]), audited={"good_outcome": 1})
    assert mirrored.alarm_at == result.alarm_at
    assert mirrored.outcome_change.low == pytest.approx(-result.outcome_change.high)
    better = watch(HARMFUL, audited={"good_outcome": 1})
    assert better.harm_ruled_out
    assert "done better than usual care" in better.summary()


def test_a_number_may_be_in_any_unit():
    values = HARMFUL["outcome"] + HARMFUL["score"]
    plain = watch(HARMFUL.assign(outcome=values), audited=NUMBER)
    other = watch(HARMFUL.assign(outcome=1e9 + 60 * values), audited=NUMBER, outcome_range=(1e9, 1e9 + 120))
    assert plain.alarm_at == other.alarm_at > 0
    assert other.outcome_change.high == pytest.approx(60 * plain.outcome_change.high)


def test_comparing_only_those_who_change_narrows_the_interval():
    everyone = watch(HARMLESS.drop(columns="score"))
    assert "everyone is compared, since it has no column 'score'" in everyone.notes[0]
    assert watch(HARMLESS).detectable_harm < 0.8 * everyone.detectable_harm
    assert watch(HARMLESS, audited={"usual_care": "given"}).outcome_change == everyone.outcome_change
    usual = {"usual_care": "column", "usual_column": "usual"}
    assert watch(HARMLESS.assign(usual=1), audited=usual).outcome_change == watch(HARMLESS).outcome_change


def test_a_margin_excuses_no_harm_but_says_whether_the_guarantee_broke():
    narrow, wide = watch(HARMFUL, margin=0.03), watch(HARMFUL, margin=0.2)
    assert narrow.alarm_at == wide.alarm_at < narrow.beyond_margin_at
    assert wide.beyond_margin_at is None
    assert watch(HARMFUL, margin=0.12).beyond_margin_at is None
    assert "is within its margin of 20 points" in wide.summary()
    assert watch(HARMLESS, margin=0.2).harm_ruled_out


def test_no_alarm_is_no_proof_of_safety():
    result = watch(HARMLESS)
    assert result.safe_to_act
    assert not result.harm_ruled_out
    assert result.report().tone == "caution"
    assert "does not show that it is safe" in result.summary()
    # A fixed test at 2.5% with 80% power sees 2.8 standard errors. Looking at every row costs about half as much again.
    assert 3.5 < result.detectable_harm / result.outcome_change.standard_error < 5
    no_events = watch(HARMLESS.assign(outcome=0)).outcome_change
    assert no_events.low < -0.003 and no_events.high > 0.003


@pytest.mark.parametrize(
    "options",
    [
        {"rows": HARMFUL[:15]},
        {"rows": HARMFUL[:60]},
        {"rows": HARMLESS[:1000].assign(outcome=1 * (np.arange(1000) % 50 > 0))},
        {"rows": HARMLESS.drop(columns="treatment"), "threshold": -1},
        {"rows": HARMLESS.assign(outcome=2.0), "audited": NUMBER},
    ],
)
def test_too_little_to_compare_is_said_so(options):
    result = watch(**options)
    assert failed(result) == ["enough people"]
    assert not result.safe_to_act
    assert "Cannot tell" in result.report().html()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["detectable_harm"] is None


def test_harm_that_starts_late_is_seen_though_the_mean_so_far_is_fine():
    helpful = HoldOutModel(harm=-0.1, share=0.2).simulate(14_000, seed=1)
    result = watch(pd.concat([helpful, HARMFUL], ignore_index=True))
    assert result.alarm_at > 14_000
    assert "a stretch picked after the fact" in result.summary()


def test_a_late_outcome_changes_no_earlier_evidence():
    waiting = watch(HARMFUL.assign(outcome=HARMFUL["outcome"].mask((HARMFUL.index > 5000) & (HARMFUL.index % 2 == 0))))
    assert (waiting.evidence[:100] == watch(HARMFUL).evidence[:100]).all()
    assert waiting.to_dict()["n_labelled"] == 6000 - 499
    assert not failed(waiting)


LOTS = np.random.default_rng(0).random(6000)
HELD = HARMLESS["held_out"] == 1
ASSIGNED = HARMLESS.rename(columns={"treatment": "treat"})
BROKEN = [
    ("random hold-out", HARMLESS.assign(held_out=0.2 + 0.2 * HARMLESS["score"] ** 4 > LOTS)),
    ("random hold-out", HARMLESS.assign(held_out=0.1 + abs(HARMLESS["score"] - 0.5) / 2 > LOTS)),
    ("unchanged people", HoldOutModel(spread=0.4, favour_frail=0.4).simulate(6000)),
    ("missing outcomes", HARMLESS.assign(outcome=HARMLESS["outcome"].mask(0.1 + 0.1 * HELD > LOTS))),
    ("both groups throughout", HARMLESS.sort_values("held_out", kind="stable")),
    ("both groups throughout", HARMLESS.assign(held_out=LOTS[np.arange(6000) // 4] < 0.3)),
    ("both groups throughout", HARMLESS.assign(held_out=HELD & (HARMLESS.index < 5500))),
    ("care as assigned", ASSIGNED.assign(held_out=~HELD)),
    ("care as assigned", HARMFUL.assign(held_out=1 - HARMFUL["held_out"])),
    ("care as assigned", HARMFUL.assign(held_out=1 - HARMFUL["held_out"])[:150]),
    ("missing scores", HARMLESS.assign(score=HARMLESS["score"].mask(HELD & (LOTS < 0.1)))),
    ("one row per person", HARMLESS.assign(patient=np.arange(6000) % 3000)),
]


@pytest.mark.parametrize(("check", "rows"), BROKEN)
def test_an_unfair_comparison_closes_the_gate(check, rows):
    result = watch(rows)
    assert check in [each.name for each in result.withheld_by]
    assert not result.summary().startswith(("Yes", "No alarm"))


def test_a_share_that_changes_and_care_as_assigned_pass_every_check():
    rows = HoldOutModel(share=0.5, last_share=0.05, drift=0.1).simulate(6000).rename(columns={"treatment": "treat"})
    assert {check.state for check in watch(rows.assign(patient=rows.index)).checks} == {"passed"}
    assert failed(watch(HARMLESS.assign(held_out=~HELD))) == ["care as assigned"]


def costs(rng, n, admitted, *, share=0.1):
    """Rows in which an admission costs 40,000. `admitted` holds its chance on usual care and under the policy."""
    held = rng.random(n) < share
    return pd.DataFrame({"score": 0.0, "held_out": held, "outcome": 4e4 * (rng.random(n) < np.where(held, *admitted))})


def test_a_sure_small_cost_that_prevents_a_rare_large_one_raises_no_alarm():
    """The programme costs 500 and saves 800. Limits that leave the admissions out do mislead, and a check says so."""
    rng = np.random.default_rng(0)
    misled = 0
    for _ in range(30):
        rows = costs(rng, 2000, (0.03, 0.01))
        rows["outcome"] += 500 * ~rows["held_out"]
        result = watch(rows, audited=NUMBER, outcome_range=(0, 40_500))
        assert not result.alarm
        assert result.outcome_change.low < -300 < result.outcome_change.high
        narrow = watch(rows, audited=NUMBER, outcome_range=(0, 500))
        assert "outcome limits" in [check.name for check in narrow.withheld_by]
        misled += narrow.alarm
    assert misled > 3


@pytest.mark.parametrize("highest", [40, 40_040])
def test_a_small_payment_beside_a_large_cost_does_not_delay_the_alarm(highest):
    rng = np.random.default_rng(0)
    rows = costs(rng, 10_000, (0.01, 0.03), share=0.3)
    paying = rows.assign(outcome=rows["outcome"] + rng.gamma(4, 2, len(rows)))
    plain, paid = (watch(each, audited=NUMBER, outcome_range=(0, highest)) for each in (rows, paying))
    assert paid.alarm_at == pytest.approx(plain.alarm_at, rel=0.05)
    assert paid.outcome_change.low == pytest.approx(plain.outcome_change.low, rel=0.05)


def test_a_number_that_is_0_or_1_has_the_evidence_of_a_binary_outcome():
    assert watch(HARMFUL, audited=NUMBER, outcome_range=(0, 1)).evidence == pytest.approx(watch(HARMFUL).evidence)


def test_an_outcome_beyond_the_limits_is_capped_named_and_widens_them_for_later_blocks():
    rows = pd.DataFrame({"score": 0.0, "held_out": np.arange(4000) % 4 == 0, "outcome": LOTS[:4000]})
    capped = rows.copy()
    rows.loc[[25, 70, 90], "outcome"] = [3, 2.5, -1]
    capped.loc[[25, 70, 90], "outcome"] = [2, 2.5, 0]
    result = watch(rows, audited=NUMBER)
    assert result.limits.widths[:6].tolist() == [2, 2, 3, 3, 3, 4]
    assert result.outcome_change.value == pytest.approx(-np.diff(capped.groupby("held_out")["outcome"].mean())[0])
    assert result.to_dict()["outcome_range"] == {"start": [0, 2], "widened": [-1, 3], "capped_at": [26, 91]}
    assert "3 in watched row 26; -1 in watched row 91" in " ".join(result.summary().split())
    assert not failed(result)


def test_limits_that_change_the_answer_fail_a_check():
    rows = HARMFUL[: watch(HARMFUL).alarm_at + 1].copy()
    rows.loc[len(rows) - 1, "outcome"] = 9
    result = watch(rows, audited=NUMBER, outcome_range=(0, 1))
    assert result.alarm
    assert "would differ if the limits had been 0 to 9" in result.withheld_by[0].detail


def test_a_saved_policy_holds_the_extremes_of_its_audit(trial, tmp_path):
    rows = trial.assign(days=(10 * trial["alive"] + trial["risk"]).mask(trial.index == 0))
    policy = {"historic": "all", "score": "risk", "treat": "above", "threshold": 0.5, "sweep": 0}
    save_policy(audit_opm(rows, treatment="arm", outcome="days", higher_is="better", **policy), tmp_path / "p.json")
    assert monitor(tmp_path / "p.json", HARMLESS, outcome="outcome", held_out="held_out").outcome_range == (0, 10.9)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("batch", [6000, 200, "first half"])
@pytest.mark.parametrize("ascending", [False, True])
def test_rows_sorted_by_outcome_rule_nothing_out(numeric, batch, ascending):
    rows = HARMFUL.assign(outcome=HARMFUL["outcome"] + numeric * LOTS)
    rows["batch"] = np.maximum(rows.index, 3000) if batch == "first half" else rows.index // batch
    rows = rows.sort_values(["batch", "outcome"], ascending=[True, ascending])
    result = watch(rows, margin=0.1, audited=NUMBER if numeric else {})
    assert "order of rows" in [check.name for check in result.withheld_by]
    assert not result.harm_ruled_out


def test_a_few_events_sorted_to_the_end_are_noticed():
    assert "order of rows" in failed(watch(HARMLESS.assign(score=0.0, outcome=HARMLESS.index >= 5988)))


@pytest.mark.parametrize("rate", [np.linspace(0, 1, 6000), np.repeat([0.01, 0.7], 3000), np.full(6000, 0.002)])
def test_drift_jumps_and_rare_events_are_not_taken_for_sorting(rate):
    assert "order of rows" not in failed(watch(HARMLESS.assign(outcome=rate > LOTS)))
    assert "order of rows" not in failed(watch(HARMLESS.assign(outcome=100 * rate + LOTS), audited=NUMBER))


@pytest.mark.parametrize("usual_care", ["all", "given"])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("dropped", ["treat", "patient"])
def test_the_care_or_the_lots_show_which_group_is_which(usual_care, share, dropped):
    policy = watch(HARMLESS, audited={"usual_care": usual_care}).policy
    people = HARMLESS[["score", "outcome"]].assign(patient=HARMLESS.index)[:2000]
    rows = apply_policy(policy, people, hold_out=share, id="patient").to_frame().drop(columns=dropped)
    assert "care as assigned" not in failed(monitor(policy, rows, outcome="outcome", held_out="held_out"))
    swapped = monitor(policy, rows.assign(held_out=1 - rows["held_out"]), outcome="outcome", held_out="held_out")
    assert any("seem to be swapped" in check.detail for check in swapped.withheld_by)


def test_a_check_that_only_warns_still_rules_no_harm_out():
    result = watch(HARMLESS.assign(patient=np.arange(6000) % 5990), margin=0.2)
    assert result.safe_to_act
    assert not result.harm_ruled_out
    assert "a check failed, so harm is not ruled out" in result.summary()


@pytest.mark.parametrize(("moved", "decides"), [(1, False), (2000, True)])
def test_an_id_in_both_groups_fails_a_check(moved, decides):
    rows = HARMLESS.assign(who=HARMLESS.index)
    result = watch(pd.concat([rows, rows.assign(held_out=1 - rows["held_out"])[:moved]]), id="who")
    assert failed(result) == ["one group per person"]
    assert result.safe_to_act != decides


def test_rows_without_a_score_are_passed_over_and_counted():
    missing = HARMFUL.index.isin([5, 50, 500])
    result = watch(HARMFUL.assign(score=HARMFUL["score"].mask(missing)))
    without = watch(HARMFUL[~missing])
    assert result.outcome_change == without.outcome_change
    assert result.alarm_at == HARMFUL.index[~missing][without.alarm_at - 1] + 1
    assert "passed over: 3 in all" in result.notes[0]
    assert not failed(result)


def test_with_an_id_each_person_counts_once_and_rows_keep_their_numbers():
    twice = HARMFUL.assign(who=HARMFUL.index).iloc[np.arange(6000).repeat(2)]
    result = watch(twice, id="who")
    assert result.outcome_change == watch(HARMFUL).outcome_change
    assert result.alarm_at == 2 * watch(HARMFUL).alarm_at - 1
    assert "6,000 of 12,000 rows repeat a person" in result.notes[0]


def test_an_old_policy_asks_which_outcome_is_good():
    old = load_policy(STORED / "treatment-format-1.json")
    with pytest.raises(InputError, match=r"earlier release.*`good_outcome`"):
        monitor(old, HARMFUL, outcome="outcome", held_out="held_out")
    assert monitor(old, HARMFUL, outcome="outcome", held_out="held_out", good_outcome=0).alarm
    number = {"outcome": "outcome", "held_out": "held_out", "higher_is": "better"}
    with pytest.raises(InputError, match="Give both limits with `outcome_range`"):
        monitor(old, HARMFUL, **number)
    assert not monitor(old, HARMFUL, **number, outcome_range=(0, 1)).alarm


def test_a_policy_from_event_times_says_how_to_code_them(trial, tmp_path):
    rows = trial.assign(fate=np.where(trial["alive"], 0, 1 + (trial.index % 5 == 0)), years=3 - 2 * ~trial["alive"])
    events = {"outcome": "fate", "time": "years", "horizon": 2, "competing": [2], "good_outcome": 0}
    audit = audit_opm(rows, treatment="arm", historic="all", score="risk", treat="above", threshold=0.5, **events)
    policy = save_policy(audit, tmp_path / "policy.json")
    warning = monitor(policy, HARMLESS, outcome="outcome", held_out="held_out").warnings[0]
    assert "within 2 years" in warning
    assert "competing event as 1" in warning
    with pytest.raises(InputError, match=r"is not binary.*within 2 years"):
        monitor(policy, HARMLESS.assign(outcome=HARMLESS.index % 3), outcome="outcome", held_out="held_out")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (HARMLESS.assign(held_out=0), {}, "nobody is held out"),
        (HARMLESS.assign(held_out=1), {}, "everybody is held out"),
        (HARMLESS.assign(held_out=HELD.mask(LOTS < 0.1)), {}, "held_out"),
        (HARMLESS.assign(outcome=HARMLESS["outcome"].mask(HELD)), {}, "none of those held out has an outcome"),
        (HARMLESS.assign(outcome=LOTS), {}, "which is binary"),
        (HARMLESS, {"held_out": None}, "needs both `outcome` and `held_out`"),
        (HARMLESS, {"held_out": "outcome"}, "both `outcome` and `held_out`. Choose another"),
        (HARMLESS, {"good_outcome": 1}, "0 is the good outcome"),
        (HARMLESS, {"outcome_range": (0, 1)}, "this one is binary"),
        (HARMLESS, {"audited": NUMBER, "outcome_range": (1, 1)}, "the lower one first"),
        (HARMLESS, {"audited": NUMBER, "outcome_range": (0, np.inf)}, "two finite numbers"),
        (HARMLESS.assign(score=np.nan), {}, "'score' is empty"),
        (HARMLESS, {"label": "outcome"}, "in place of `label`"),
        (HARMLESS, {"scores_are": "logits"}, "Leave `scores_are` out"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(InputError, match=message):
        watch(rows, **options)


def test_a_classifiers_policy_is_watched_by_its_labels():
    with pytest.raises(InputError, match="`outcome` is for a treatment policy"):
        monitor(STORED / "sets-format-1.json", HARMLESS, outcome="outcome", held_out="held_out")
    with pytest.raises(InputError, match="Name their column with `label`"):
        monitor(STORED / "sets-format-1.json", HARMLESS)


def test_the_first_plot_shows_each_groups_raw_outcomes():
    lines = {line.get_label(): line.get_ydata()[-1] for line in watch(HARMFUL).plot().lines}
    means = 100 * HARMFUL[HARMFUL["score"] <= 0.5].groupby("held_out")["outcome"].mean()
    assert [lines["Under the policy, so far"], lines["Held out, so far"]] == pytest.approx(means.tolist())
