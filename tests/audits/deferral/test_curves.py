"""The curves of deferral, against counting at each threshold."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from audits.answers.unaided import UnaidedData
from audits.deferral.curves import DeferralCurves


@pytest.mark.parametrize("scores_are", ["probabilities", "nonconformity"])
def test_every_column_by_counting(scores_are):
    rng = np.random.default_rng(0)
    chances = rng.multinomial(11, [0.5, 0.3, 0.2], 40) / 11
    labels = (rng.random(40) < 0.3) * 1
    answers = np.where(rng.random((40, 3)) < 0.7, labels[:, None], 2)
    sign = 1 if scores_are == "probabilities" else -1
    curves = DeferralCurves(UnaidedData(sign * chances, labels, answers, scores_are=scores_are))
    person = (answers == labels[:, None]).mean(axis=1)
    model = chances.argmax(axis=1) == labels
    assert len(curves.breakpoints()) == len(np.unique(chances.max(axis=1))) + 1
    for row in curves.at(curves.breakpoints()).itertuples():
        deferred = chances.max(axis=1) < row.threshold
        assert (row.rejection_rate, row.accuracy) == approx((deferred.mean(), np.where(deferred, person, model).mean()))
        harmed = person @ (~deferred & ~model)
        assert (row.harm, row.benefit) == approx((harmed / 40, np.mean((1 - person) * (~deferred & model))))
        assert row.harm_high == approx(stats.beta.ppf(0.975, harmed + 1, 40 - harmed))
    assert row.rejection_rate == 1
