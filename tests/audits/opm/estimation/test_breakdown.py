"""Subgroups, other thresholds and a second score, against means by hand."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.breakdown import compare_scores, sweep_table
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.subgroups import subgroup_table
from audits.opm.estimation.support import Kind
from scm.policy import TreatmentPolicy

KIND, TREATED, PLACE = np.indices((4, 2, 100)).reshape(3, -1)
SCORE = np.array([0.1, 0.3, 0.6, 0.8])[KIND]
RATES = np.array([(0.2, 0.2), (0.4, 0.1), (0.5, 0.63), (0.6, 0.9)])
VALUES = 1.0 * (np.rint(100 * RATES)[KIND, TREATED] > PLACE)
EFFECTS = RATES[:, 1] - RATES[:, 0]


@pytest.fixture
def draw(trial):
    def make(threshold=0.2, treat="above", score=SCORE, values=VALUES, **options):
        return Draw(trial(TREATED, values, **options), Scores(score), TreatmentPolicy(threshold, treat), 0.9)

    return make


def test_subgroups_have_their_own_intervals_and_verdicts_that_allow_for_their_number(draw):
    table = subgroup_table([draw(subgroups={str(kind): kind == KIND for kind in range(4)})])
    assert table["outcome_change"].tolist() == approx(EFFECTS)
    assert (table["n"].tolist(), table["n_changed"].tolist()) == ([200] * 4, [0, 200, 200, 200])
    assert table.loc[2, ["low", "high"]].tolist() == approx(
        confint_proportions_2indep(63, 100, 50, 100, "newcomb", alpha=0.1)
    )
    assert table["verdict"].tolist() == ["unchanged", "harmful", "inconclusive", "beneficial"]
    alone = subgroup_table([draw(subgroups={"same": KIND == 0, "close": KIND == 2})])
    assert alone["verdict"].tolist() == ["unchanged", "beneficial"]


def test_a_subgroups_change_is_spread_over_all_of_its_people(draw):
    values = np.where((KIND == 0) & (PLACE < 3) | (KIND == 2) & (PLACE == 0), np.nan, VALUES)
    table = subgroup_table([draw(values=values, subgroups={"young": KIND < 2})])
    assert table.loc[0, ["outcome_change", "n", "n_changed", "n_missing"]].tolist() == approx([-0.15, 400, 200, 6])


@pytest.mark.parametrize(("weak", "verdict"), [(10, "beneficial"), (11, "inconclusive")])
def test_no_benefit_is_claimed_where_overlap_is_weak_for_more_than_one_in_twenty(draw, weak, verdict):
    plain = draw(observational=True, subgroups={"old": KIND == 3, "harmed": KIND == 1})
    propensity = np.where((TREATED == 0) & (weak > PLACE), 0.02, 0.5)
    estimator = replace(plain.estimator, fit=replace(plain.estimator.fit, propensity=propensity))
    assert subgroup_table([replace(plain, estimator=estimator)])["verdict"].tolist() == [verdict, "harmful"]
    lacking = replace(estimator, kinds=[Kind(True, KIND == 3, "old")])
    assert subgroup_table([replace(plain, estimator=lacking)])["verdict"].tolist() == ["unidentified", "harmful"]


@pytest.mark.parametrize("treat", ["above", "below"])
def test_the_sweep_has_each_thresholds_change_auc_and_net_benefit(draw, treat):
    first = draw(0.5, treat)
    table = sweep_table([first], first.verdict_figures() | first.accuracy_figures(), 10)
    assert table["threshold"].tolist()[1:] == [0.1, 0.3, 0.5, 0.6, 0.8]
    assert table["share_treated"][0] == (treat == "above")
    for row in table.itertuples():
        new = (row.threshold < SCORE) == (treat == "above")
        assert (row.share_treated, row.outcome_change) == approx((new.mean(), np.mean(EFFECTS[KIND] * new)))
        assert row.auc_after == approx(roc_auc_score(VALUES[new == TREATED], SCORE[new == TREATED]))
        assert (row.verdict == "unchanged") == (not new.any())
        sought, cut = (RATES[KIND, 0], row.threshold) if treat == "above" else (1 - RATES[KIND, 0], 1 - row.threshold)
        gain = sought - (1 - sought) * cut / (1 - cut)
        assert (row.net_benefit, row.net_benefit_all) == approx((np.mean(gain * new), gain.mean()))


@pytest.mark.parametrize(
    "options", [{"threshold": 0}, {"threshold": 1}, {"threshold": -1}, {"score": 9 * SCORE}, {"numeric": True}]
)
def test_net_benefit_needs_chances_of_an_event_and_a_threshold_between_them(draw, options):
    first = draw(**options)
    table = sweep_table([first], first.verdict_figures(), 0)
    assert table["net_benefit"].isna().tolist() == [True]


def test_many_scores_are_swept_at_quantiles_and_repeats_are_matched_by_the_share_treated(draw):
    score = SCORE + PLACE / 1e4
    draws = [draw(0.5, score=score), draw(0.5, score=score - 0.4)]
    table = sweep_table(draws, draws[0].verdict_figures(), 5)
    assert table["share_treated"].tolist() == [1, 0.75, 0.5, 0.5, 0.25, 0]
    assert table["outcome_change"].tolist() == approx([EFFECTS[first:].sum() / 4 for first in (0, 1, 2, 2, 3, 4)])


@pytest.mark.parametrize("as_given", [False, True])
def test_against_a_second_score_only_those_who_differ_count(draw, as_given):
    other = np.array([0.1, 0.9, 0.7, 0.2])[KIND]
    first = draw(0.5, versus=other, as_given=as_given, usual=(TREATED == 1) & as_given)
    found = compare_scores([first], "other", TreatmentPolicy(0.6, "above"))
    assert (found.share_treated, found.n_differing, found.verdict) == (0.5, 400, "beneficial")
    assert found.difference.value == approx((EFFECTS[3] - EFFECTS[1]) / 4)
    assert found.outcome_change.value == approx(EFFECTS[1:3].sum() / 4 - as_given * EFFECTS.mean() / 2)
    usual = as_given | (TREATED == 0)
    ours, theirs = (roc_auc_score(VALUES[usual], each[usual]) for each in (SCORE, other))
    assert (found.auc.value, found.auc_difference.value) == approx((theirs, ours - theirs))
    assert found.to_dict()["threshold"] == 0.6
