import numpy as np
import pytest

from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.outcome import FollowUp, Outcome
from audits.opm.study import TreatmentStudy


@pytest.fixture
def trial():
    """`trial(treated, values)` is the estimator of a trial in which nobody would be treated without the policy."""

    def make(treated, values, *, numeric=False, follow_up=None, usual=None, **options):
        treated = np.asarray(treated, bool)
        usual = np.zeros(len(treated), bool) if usual is None else usual
        study = TreatmentStudy(treated, usual, Outcome(np.asarray(values, float), numeric, follow_up), **options)
        return Estimator(study, Fit.of_trial(study))

    return make


@pytest.fixture
def followed():
    """`followed(event, loss, horizon)` turns the times of the event and of loss into outcomes and their follow-up."""

    def make(event, loss, horizon, rival=np.inf):
        time = np.minimum(np.minimum(event, rival), np.minimum(loss, horizon))
        happened = event == time
        competing = (rival == time) & ~happened
        return happened * 1.0, FollowUp(time, (time < horizon) & ~happened & ~competing, competing, horizon)

    return make
