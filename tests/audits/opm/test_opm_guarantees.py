"""Each statistical promise, by simulation or by enumerating every possible trial."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from audits.inference import rates
from audits.opm.estimation import weighted
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.bounds import individuals_harmed
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm import Normal
from scm.opm import OPMModel, simulate_trial, true_effects
from scm.policy import TreatmentPolicy

SMOOTH = {"features": Normal(), "untreated": lambda x: expit(x - 0.8), "treated": expit, "historic": 1}


def varying(x):
    return 0.15 + 0.7 * expit(2 * x)


def trials(model, count, size, *, chance=0.5, known=False):
    people = simulate_trial(model, count * size, propensity=chance)
    names = ("treatment", "usual", "outcome", "propensity", "score")
    for treated, usual, outcome, given, score in zip(
        *(people[n].to_numpy().reshape(count, size) for n in names), strict=True
    ):
        study = TreatmentStudy(
            treated == 1, usual == 1, Outcome(outcome * 1.0), chance=given if known else None, score=score
        )
        yield Estimator(study, Fit.of_trial(study))


def coverage(policy, count, **design):
    model = OPMModel(**SMOOTH, good_outcome=1, **policy)
    truth, covered = true_effects(model), []
    wanted = [truth.outcome_change, truth.auc_before, truth.auc_after, truth.auc_after - truth.auc_before]
    for trial in trials(model, count, 1000, **design):
        score = trial.study.score
        threshold = model.threshold or TreatmentPolicy.for_share(score, model.share, "above").threshold
        draw = Draw(trial, Scores(score), TreatmentPolicy(threshold), 0.95)
        before, after = draw.before, draw.after
        found = [draw.change.change(0.95), before.auc, after.auc, after.auc_change(before), after.rate]
        pairs = zip(found, [*wanted, truth.outcome_after], strict=True)
        covered.append([each.low <= value <= each.high for each, value in pairs])
    return np.mean(covered, axis=0)


@pytest.mark.parametrize(
    ("policy", "design"),
    [
        ({"threshold": 0.4}, {}),
        ({"share": 0.75}, {}),
        ({"threshold": 0.4}, {"chance": 0.8}),
        ({"threshold": 0.4}, {"chance": varying, "known": True}),
    ],
)
def test_intervals_cover_the_truth_in_93_to_97_percent_of_1000_trials(policy, design):
    shares = coverage(policy, 1000, **design)
    assert ((shares >= 0.93) & (shares <= 0.97)).all(), shares


def test_coverage_fails_when_a_varying_propensity_is_ignored():
    def step(x):
        return np.where(x > -1, 0.8, 0.2)

    assert coverage({"threshold": 0.4}, 200, chance=step)[0] < 0.8
    assert coverage({"threshold": 0.4}, 200, chance=step, known=True)[0] > 0.9


@pytest.mark.parametrize(("n_before", "n_after"), [(1, 1), (2, 2), (3, 30), (8, 8), (10, 100), (30, 30)])
def test_few_events_never_make_false_verdicts_common(n_before, n_after):
    before, after = (
        [weighted.rate((np.arange(n) < events) * 1.0, np.ones(n), 0.95) for events in range(n + 1)]
        for n in (n_before, n_after)
    )
    count = n_before + n_after
    signs = np.array(
        [[rates.direction(weighted.times_share(rates.difference(a, b), count, 500), 1) for a in after] for b in before]
    )
    for risk in (0.002, 0.01, 0.03, 0.1, 0.3, 0.5):
        first, second = (stats.binom.pmf(np.arange(n + 1), n, risk) for n in (n_before, n_after))
        assert first @ (signs != 0) @ second < 0.06


def test_a_difference_matches_newcombes_worked_example():
    first, second = (
        weighted.rate((np.arange(n) < events) * 1.0, np.ones(n), 0.95) for events, n in ((56, 70), (48, 80))
    )
    found = rates.difference(first, second)
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_weighted_auc_matches_scikit_learn_with_ties():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        score, outcome, weights = rng.integers(0, 6, 60) / 5, rng.integers(0, 2, 60) * 1.0, rng.dirichlet(np.ones(60))
        auc = Population(Scores(score), outcome, weights, 0.95).auc
        assert auc.value == pytest.approx(roc_auc_score(outcome, score, sample_weight=weights))


def test_a_perfect_auc_from_few_rows_keeps_a_wide_interval():
    auc = Population(Scores(np.arange(10.0)), (np.arange(10) > 7) * 1.0, np.full(10, 0.1), 0.95).auc
    assert auc.value == 1
    assert auc.low < 0.65


@pytest.mark.parametrize(("coupling", "untreated"), [("monotone", 0.5), ("monotone", 0.2), ("opposed", 0.5)])
def test_bounds_on_individual_harm_hold_where_the_truth_sits_on_them(coupling, untreated):
    case = {"untreated": untreated, "treated": 0.5, "historic": 1, "score": expit, "coupling": coupling}
    model = OPMModel(features=Normal(), **case, threshold=0.5, good_outcome=1)
    truth, held, plug_in = true_effects(model).individuals_harmed, [], []
    for trial in trials(model, 300, 400):
        changed = trial.study.score <= 0.5
        bounds, change = individuals_harmed(trial, ~changed, trial.study.score, 1, 0.95), trial.compare(~changed)
        before, after = change.before.mean(0.95), change.after.mean(0.95)
        held.append(bounds.low <= truth <= bounds.high)
        least, most = max(0, before.value - after.value), min(before.value, 1 - after.value)
        plug_in.append(changed.mean() * least <= truth <= changed.mean() * most)
    assert np.mean(held) >= 0.95
    assert np.mean(plug_in) < 0.7


def test_bounds_find_harm_that_cancels_on_average():
    model = OPMModel(
        p_x=[0.5, 0.5], untreated=[0.1, 0.9], treated=0.5, score=[0.1, 0.2], historic=1, threshold=0.5, good_outcome=1
    )
    trial = next(trials(model, 1, 40_000))
    bounds = individuals_harmed(trial, np.zeros(40_000, bool), trial.study.score, 1, 0.95)
    assert 0.18 < bounds.low <= 0.2
    assert 0.3 <= bounds.high < 0.32
