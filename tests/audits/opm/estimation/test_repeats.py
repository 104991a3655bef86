"""Pooling repeats, and the figures of one repeat, against sums by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.repeats import is_settled, pool, pooled, repeat
from audits.opm.estimation.support import Kind
from audits.opm.outcome import Aim
from scm import Estimate
from scm.policy import TreatmentPolicy

ROW = np.arange(400)
TREATED = ROW % 2 == 0
POLICY = TreatmentPolicy(0.5, "above")


def around(value, below=1.0, above=1.0):
    return Estimate(value, below / 2, value - below, value + above, 7, 0.9)


def test_the_spread_between_repeats_adds_to_each_margin():
    found = pooled([around(1, 1, 2), around(3, 2, 2), around(8, 4, 5)])
    between = 13 * stats.norm.isf(0.05) ** 2
    assert (found.value, found.standard_error, found.n, found.level) == approx((4, (7 / 4 + 13) ** 0.5, 7, 0.9))
    assert (found.low, found.high) == approx((4 - (7 + between) ** 0.5, 4 + (11 + between) ** 0.5))
    assert pooled([around(1)]) == around(1)
    assert pooled([around(1), around(2)]).value == 1.5


def test_a_repeat_with_only_bounds_leaves_only_bounds():
    repeats = [around(1), Estimate(np.nan, np.inf, -2, 1.5, 7, 0.9)]
    found = pooled(repeats)
    assert np.isnan(found.value)
    assert (found.low, found.high) == (-2, 2)
    assert is_settled(repeats)
    assert is_settled([around(1)])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("errors", "settled"), [(4.1, True), (3.9, False), (-3.9, False), (-4.1, True)])
@pytest.mark.parametrize("count", [2, 6])
def test_repeats_are_settled_when_a_limit_is_four_of_their_errors_from_zero(sign, errors, settled, count):
    values = np.linspace(-0.01, 0.01, count)
    centre = pooled([around(each) for each in values]).high + errors * stats.sem(values)
    assert is_settled([around(sign * centre + each) for each in values]) == settled


@pytest.mark.parametrize("numeric", [False, True])
def test_pooled_rates_and_their_changes_stay_in_range(trial, numeric):
    study = trial([0, 1], [0, 1], numeric=numeric).study
    wide = around(0.5, 2, 2)
    figures = pool([{"change": wide, "auc": wide}, {"change": wide, "gained_before": wide}], study)
    limits = [(each.low, each.high) for each in figures.values()]
    assert limits == ([(-1.5, 2.5)] * 3 if numeric else [(-1, 1), (0, 1), (0, 1)])


@pytest.mark.parametrize("options", [{}, {"numeric": True}, {"clusters": ROW // 4}])
def test_a_draws_figures_are_the_means_of_its_groups(trial, options):
    values = np.random.default_rng(0).random(400) < 0.3 + 0.3 * TREATED
    usual = (ROW < 40) | (ROW >= 300)
    new = ROW > 200
    draw = Draw(trial(TREATED, values, usual=usual, **options), Scores(ROW / 400), POLICY, 0.9)
    figures = draw.verdict_figures()
    known = {}
    for name, rows in {"gained": new & ~usual, "lost": usual & ~new, "changed": usual != new}.items():
        known[f"{name}_before"] = values[rows & (usual == TREATED)].mean()
        known[f"{name}_after"] = values[rows & (new == TREATED)].mean()
        known[name.replace("changed", "changed_group")] = known[f"{name}_after"] - known[f"{name}_before"]
    share = np.mean(usual != new)
    known["change"] = share * known["changed_group"]
    for world in ("before", "after"):
        known[world] = (
            share * known[f"changed_{world}"] + (1 - share) * values[(usual == new) & (new == TREATED)].mean()
        )
    assert {name: figures[name].value for name in known} == approx(known)
    assert (figures["lost"].level, figures["lost_strict"].level) == approx((0.9, 1 - 0.1 / 3))
    assert set(draw.accuracy_figures()) == (
        set() if "numeric" in options else {"auc_before", "auc_after", "auc_change"}
    )


@pytest.mark.parametrize("numeric", [False, True])
def test_a_policy_that_changes_nobody_or_one_group_has_no_other_groups(trial, numeric):
    values = np.random.default_rng(0).random(400) < 0.4
    estimator = trial(TREATED, values, numeric=numeric)
    same = Draw(estimator, Scores(ROW / 4000), POLICY, 0.9).verdict_figures()
    assert {name: each.value for name, each in same.items()} == approx(
        {"change": 0, "before": values[~TREATED].mean(), "after": values[~TREATED].mean()}
        | {"nobody": 0, "everyone": values[~TREATED].mean() - values[TREATED].mean()}
    )
    gaining = Draw(estimator, Scores(ROW / 400), POLICY, 0.9).verdict_figures()
    assert gaining["gained"] == gaining["changed_group"]
    assert not {"lost", "gained_strict"} & set(gaining)


@pytest.mark.parametrize(("competing_is", "adds_up"), [("bad", True), ("good", False)])
def test_competing_events_bring_a_second_set_of_figures(trial, followed, competing_is, adds_up):
    event, rival = np.random.default_rng(0).random((2, 400))
    values, follow_up = followed(event, 9, 0.5, rival)
    draw = Draw(trial(TREATED, values, follow_up=follow_up), Scores(ROW + 1), POLICY, 0.9, Aim(0, competing_is, 0.1))
    second = follow_up.competing + adds_up * values
    assert draw.verdict_figures()["second_change"].value == approx(second[TREATED].mean() - second[~TREATED].mean())
    assert draw.second.aim == Aim(int(not adds_up), None, 0.1)


@pytest.fixture
def fitter(trial):
    """Its fits move the estimate by the given amounts in turn, about an interval whose lower limit is near 0."""

    def make(shifts, *, ready=True):
        values = np.random.default_rng(0).uniform(-1, 1, 400)
        values -= TREATED * trial(TREATED, values, numeric=True).compare(ROW >= 0).change(0.9).low
        baseline = pd.DataFrame({"x": ROW * 1.0})
        study = trial(TREATED, values, numeric=True, baseline=baseline, score=ROW + 1.0 if ready else None).study
        turns = iter(np.resize(shifts, 200))

        def fit(folds):
            return Fit(np.full(400, 0.5), np.ones(400), np.ones(400), np.outer([0, 2 * next(turns)], ~TREATED))

        return SimpleNamespace(study=study, kinds=(), seed=0, fit=fit, scores=lambda folds: ROW + 1.0)

    return make


@pytest.mark.parametrize(
    ("shifts", "ready", "asked", "count"),
    [
        ([0.5, 0.501], True, None, 5),
        ([0.5, 0.501], False, None, 10),
        ([0.008, 0.002], True, None, 15),
        ([0.001, -0.001], True, None, 100),
        ([0.001, -0.001], True, 3, 3),
    ],
)
def test_repeats_go_on_until_the_verdict_is_settled(fitter, shifts, ready, asked, count):
    assert repeat(fitter(shifts, ready=ready), lambda score: POLICY, asked, 0.9, Aim(1)).count == count


def test_other_figures_come_from_the_mean_fit_or_the_most_typical_of_five_repeats(fitter):
    shifts = [0.1, 0.7, 0.45, 0.2, 0.5, 0.5, 0.42]
    start = repeat(fitter([0]), lambda score: POLICY, 1, 0.9, Aim(1)).figures["change"].value
    for ready, known in ((True, [0.39]), (False, [0.45, 0.5, 0.2, 0.7, 0.1])):
        found = repeat(fitter(shifts, ready=ready), lambda score: POLICY, 7, 0.9, Aim(1))
        assert found.figures["change"].value - start == approx(np.mean(shifts))
        assert [draw.change.change(0.9).value - start for draw in found.draws] == approx(known)
        assert found.typical is found.draws[0]


def test_a_ready_score_in_a_plain_trial_needs_one_repeat(trial):
    study = trial(TREATED, ROW % 3 == 0, score=ROW / 400).study
    found = repeat(SimpleNamespace(study=study, kinds=(), seed=0), lambda score: POLICY, 7, 0.9, Aim(1))
    assert (found.count, len(found.draws), found.doubting(0.1).typical.aim.doubt) == (1, 1, 0.1)


def test_the_mean_before_is_known_even_where_the_usual_arm_shows_none_of_those_who_change(trial):
    treated = TREATED | (ROW > 200)
    estimator = trial(treated, ROW % 4 == 1, clusters=ROW)
    figures = Draw(estimator, Scores(ROW / 400), POLICY, 0.9).verdict_figures()
    assert figures["before"].value == approx(0.5)
    lacking = replace(estimator, kinds=[Kind(True, ROW > 300, "")])
    assert np.isnan(Draw(lacking, Scores(ROW / 400), POLICY, 0.9).verdict_figures()["after"].value)
