"""Bounds on the share harmed and on missing outcomes, against Fréchet's bounds and intervals by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from audits.opm.estimation.bounds import individuals_harmed, missing_outcomes


def cells(rates, size):
    """For each kind of person, the exact rates of the outcome untreated and treated, among `size` rows each."""
    kind, treated, place = np.indices((len(rates), 2, size)).reshape(3, -1)
    return kind, treated == 1, 1.0 * (place < np.rint(np.array(rates) * size)[kind, treated])


def with_predictions(estimator, predictions):
    study = replace(estimator.study, baseline=pd.DataFrame({"x": predictions[0]}))
    return replace(estimator, study=study, fit=replace(estimator.fit, predictions=predictions))


@pytest.mark.parametrize("rates", [(0.6, 0.2), (0.9, 0.6)])
@pytest.mark.parametrize("good", [0, 1])
def test_with_one_kind_of_person_the_bounds_are_frechets_with_their_limits(trial, rates, good):
    kind, treated, values = cells([rates], 100)
    score = np.zeros(200)
    estimator = with_predictions(trial(treated, values == good), np.full((2, 200), 0.5))
    found = individuals_harmed(estimator, kind == 0, score, good, 0.9)
    fall = stats.ttest_ind(values[~treated], values[treated], equal_var=False).confidence_interval(0.9)
    ceilings = [
        stats.ttest_1samp(each, 0).confidence_interval(0.95).high for each in (values[~treated], 1 - values[treated])
    ]
    assert (found.low, found.high) == approx((fall.low, min(ceilings)), abs=0.012)


def test_a_counted_trial_spends_half_of_its_error_on_the_whole_and_half_on_the_parts(trial):
    for rates, whole in (([(0.6, 0.2)] * 2, True), ([(0.9, 0.1), (0.1, 0.9)], False)):
        kind, treated, values = cells(rates, 100)
        found = individuals_harmed(trial(treated, values), kind >= 0, kind, 1, 0.9)
        if whole:
            assert found.low == approx(confint_proportions_2indep(120, 200, 40, 200, "newcomb", alpha=0.1)[0])
            assert found.high == approx(proportion_confint(120, 200, 0.05, "wilson")[1])
        else:
            assert 0.32 < found.low < 0.5 * confint_proportions_2indep(90, 100, 10, 100, "newcomb", alpha=0.05)[0]


RATES = [(0.9, 0.6), (0.3, 0.1), (0.2, 0.5), (0.1, 0.2), (0.5, 0.5)]


@pytest.mark.parametrize("how", ["score", "reversed score", "clusters", "predictions"])
@pytest.mark.parametrize("withdrawn", [False, True])
def test_parts_narrow_the_bounds_to_frechets_within_each_kind(trial, how, withdrawn):
    """The last kind does not change, and a fifth of people are of each kind."""
    kind, treated, values = cells(RATES, 5000)
    treated = treated != withdrawn
    clusters = np.arange(len(kind)) if how == "clusters" else None
    estimator = trial(treated, values, usual=np.full(len(kind), withdrawn), clusters=clusters)
    if how == "predictions":
        estimator = with_predictions(estimator, np.array(RATES)[kind].T[:: -1 if withdrawn else 1])
    found = individuals_harmed(estimator, (kind < 4) != withdrawn, -kind if "reversed" in how else kind, 1, 0.9)
    assert 0.003 < (0.3 + 0.2) / 5 - found.low < 0.01
    assert 0.003 < found.high - (0.4 + 0.3 + 0.2 + 0.1) / 5 < 0.01


def test_missing_outcomes_count_against_each_bound(trial):
    kind, treated, values = cells([(0.7, 0.2)] * 2, 2000)
    values[np.arange(8000) % 10 == 0] = np.nan
    found = individuals_harmed(trial(treated, values), kind >= 0, kind, 1, 0.9)
    assert 0 < (0.63 - 0.28) - found.low < 0.02
    assert 0 < found.high - 0.73 < 0.02


def test_no_more_are_harmed_than_change(trial):
    kind, treated, values = cells([(1, 0), (1, 0), (0.5, 0.5), (0.5, 0.5)], 20)
    found = individuals_harmed(trial(treated, values), kind < 2, kind, 1, 0.9)
    assert found.high == 0.5
    assert 0.5 < found.high_elsewhere < 0.58
    nobody = individuals_harmed(trial(treated, values), kind < 0, kind, 1, 0.9)
    assert (nobody.low, nobody.high, nobody.high_elsewhere) == (0, 0, 0)
    assert individuals_harmed(trial(treated, 1 - values), kind < 2, kind, 1, 0.9).low == 0


def test_missing_outcomes_are_filled_in_both_ways(trial):
    _, treated, values = cells([(0.6, 0.3)], 100)
    values[[0, 1, 99, 100, 197, 198, 199]] = np.nan
    found = missing_outcomes(trial(treated, values), np.ones(200, bool), 0.9)
    assert (found.treated, found.untreated, found.lowest, found.highest) == approx((4, 3, 0.29 - 0.61, 0.33 - 0.58))
    low = confint_proportions_2indep(29, 100, 61, 100, "newcomb", alpha=0.1)[0]
    high = confint_proportions_2indep(33, 100, 58, 100, "newcomb", alpha=0.1)[1]
    assert (found.worst_case.low, found.worst_case.high) == approx((low, high))
    number = missing_outcomes(trial(treated, 7 * values + 2, numeric=True), np.ones(200, bool), 0.9)
    assert (number.lowest, number.highest) == approx((7 * found.lowest, 7 * found.highest))
