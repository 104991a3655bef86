"""A policy against a lottery, a plain trial, and a change in a clinician's units."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from audits.opm import audit_opm
from scm import InputError

COLUMNS = {"treatment": "arm", "outcome": "bad", "good_outcome": 0}
POLICY = COLUMNS | {"score": "score", "treat": "above", "threshold": 0.5, "historic": "none", "sweep": 0}


def counted(*cells):
    """Each cell has a score, an arm, its people and how many of them fare badly."""
    rows = [(score, arm, int(place < bad)) for score, arm, people, bad in cells for place in range(people)]
    return pd.DataFrame(rows, columns=["score", "arm", "bad"])


def two_groups(high, low):
    """A quarter have a high score. Untreated, half of everyone fares badly, and treated `high` or `low` of them."""
    return counted((0.9, 0, 500, 250), (0.9, 1, 500, 500 * high), (0.1, 0, 1500, 750), (0.1, 1, 1500, 1500 * low))


def test_the_three_comparisons_by_hand():
    audit = audit_opm(two_groups(0.2, 0.4), **POLICY)
    assert audit.against_lottery.value == approx(0.25 * 0.75 * (-0.3 + 0.1))
    assert audit.against_nobody == audit.outcome_change
    assert audit.against_everyone.value == approx(0.75 * 0.1)
    of_effects = (0.25 + 0.16) / 500 + (0.25 + 0.24) / 1500
    of_share = (0.5 * 0.2) ** 2 * 0.1875 / 4000
    assert audit.against_lottery.standard_error == approx(np.sqrt(0.1875**2 * of_effects + of_share), rel=0.005)
    assert audit.lottery_curve["against_lottery"].tolist() == approx([0, -0.0375, -0.0375, 0])
    assert audit.lottery_curve["share_treated"].tolist() == approx([0, 0.25, 0.25, 1])


@pytest.mark.parametrize(
    ("high", "low", "lottery", "answer", "advice"),
    [
        (0.2, 0.5, "beneficial", "The score beats a lottery", "These data support deploying it."),
        (0.2, 0.4, "beneficial", "Treating everyone does better", "If exactly 25.0% must be treated"),
        (0.3, 0.3, "inconclusive", "the benefit is the treatment's and not the score's", "and not for the score"),
        (0.4, 0.1, "harmful", "a lottery that treats the same 25.0% does better", "Do not deploy this rule"),
    ],
)
def test_the_verdict_keeps_its_meaning_and_the_words_give_the_credit(high, low, lottery, answer, advice):
    audit = audit_opm(two_groups(high, low), **POLICY)
    report = audit.report()
    assert (audit.verdict, audit.lottery_verdict) == ("beneficial", lottery)
    assert answer in report.answer
    assert advice in report.brief.next_step
    assert ("support deploying" in report.brief.next_step) == (report.tone == "good") == (low == 0.5)


@pytest.mark.parametrize("options", [{"margin": 0.05}, {}, {"threshold": 0}])
def test_a_score_that_earns_nothing_is_not_supported_by_a_margin_or_by_treating_all(options):
    audit = audit_opm(two_groups(0.48, 0.4), **POLICY | options)
    assert audit.verdict == ("beneficial" if "threshold" in options else "inconclusive")
    assert "support deploying" not in str(audit)
    assert ("needs no score" if "threshold" in options else "Prefer treating everyone if you can") in str(audit)


def test_a_place_that_cannot_treat_everyone_hears_how_to_choose():
    audit = audit_opm(two_groups(0.2, 0.4), **POLICY | {"historic": "all"})
    assert (audit.verdict, audit.against_everyone) == ("harmful", audit.outcome_change)
    assert "If treatment must be rationed to 25.0% of people" in audit.report().brief.next_step
    assert "the score picks them better than a lottery" in audit.report().brief.next_step


def test_there_is_no_lottery_for_a_policy_that_treats_all_or_where_an_arm_is_lacking():
    rows = two_groups(0.2, 0.4)
    everyone = audit_opm(rows, **POLICY | {"threshold": 0})
    assert (everyone.against_lottery, everyone.lottery_verdict) == (None, "unchanged")
    lacking = audit_opm(rows[(rows.score > 0.5) | (rows.arm == 0)], **POLICY)
    assert (lacking.against_lottery, lacking.lottery_verdict, lacking.lottery_curve) == (None, "unidentified", None)


def test_a_failed_check_keeps_the_score_from_beating_the_lottery():
    rows = counted((0.9, 0, 200, 100), (0.9, 1, 800, 160), (0.1, 0, 2000, 1000), (0.1, 1, 1000, 500))
    audit = audit_opm(rows, **POLICY)
    assert audit.against_lottery.high < 0
    assert audit.lottery_verdict == "inconclusive"
    assert "beats" not in str(audit)


@pytest.mark.parametrize("treat", ["above", "below"])
def test_the_band_holds_at_all_capacities_where_pointwise_intervals_do_not(treat):
    rng = np.random.default_rng(0)
    held, pointwise = [], []
    for _ in range(100):
        score, arm = rng.random(600), rng.random(600) < 0.5
        rows = {"score": score, "arm": arm, "bad": rng.normal(size=600) - arm * score}
        audit = audit_opm(rows, **POLICY | {"good_outcome": None, "higher_is": "worse", "treat": treat})
        curve = audit.lottery_curve[5:-5]
        truth = (-1 if treat == "above" else 1) * curve.threshold * (1 - curve.threshold) / 2
        margin = (curve.high - curve.low) / 2
        own = margin[curve.threshold == 0.5].iloc[0] / (audit.against_lottery.high - audit.against_lottery.value)
        held.append(((curve.against_lottery - truth).abs() <= margin).all())
        pointwise.append(((curve.against_lottery - truth).abs() <= margin / own).all())
    assert np.mean(held) >= 0.9
    assert np.mean(pointwise) <= 0.75


def test_a_plain_trial_treats_everyone_and_has_the_textbook_figures():
    rows = counted((0, 0, 1000, 200), (0, 1, 1000, 150)).drop(columns="score")
    audit = audit_opm(rows, **COLUMNS)
    assert (audit.verdict, audit.share_treated, audit.auc_before, audit.against_lottery) == (
        "beneficial",
        1,
        None,
        None,
    )
    assert (audit.per_1000.value, audit.number_needed.value, audit.number_needed.to) == (
        approx(-50),
        approx(20),
        "treat",
    )
    katz = stats.contingency.relative_risk(150, 1000, 200, 1000).confidence_interval()
    ratio = audit.risk_ratio
    assert (ratio.value, ratio.low, ratio.high) == approx((0.75, katz.low, katz.high), abs=0.01)
    assert "These data support treating everyone" in str(audit)
    assert "for every 20 who gain treatment" in str(audit)
    assert audit.to_dict()["threshold"] is None
    assert audit_opm(rows, **COLUMNS | {"good_outcome": 1}).number_needed.to == "harm"
    assert audit_opm(rows, **COLUMNS, historic="all").verdict == "unchanged"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": None}, "To audit treating everyone"),
        ({"treat": None}, "Say with `treat`"),
        ({"historic": None}, "Say with `historic`"),
    ],
)
def test_half_a_policy_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        audit_opm(two_groups(0.2, 0.4), **POLICY | changes)
