from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from audits.opm.estimation import lottery
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.lottery import Lottery, quantiles
from scm.policy import TreatmentPolicy

RNG = np.random.default_rng(0)
WARD = np.arange(60).repeat(20)
SCORE = np.where(RNG.random(1200) < 0.2, np.nan, RNG.integers(1, 6, 1200))
ARM = RNG.random(1200) < 0.4
VALUES = RNG.normal(size=1200) + np.nan_to_num(SCORE, nan=6) * (1 + ARM) + RNG.normal(size=60)[WARD] * ARM


def figures(study, policy):
    """The gain at the policy's threshold, and its curve."""
    scores = Scores.of(study.score)
    found = Lottery(Estimator(study, Fit.of_trial(study)), study.decide(policy, scores.values))
    return found.figures(0.95), found.curve(scores, policy, 0.95)


@pytest.mark.parametrize(
    ("treat", "rule", "as_given"),
    [("above", "treated", False), ("below", "untreated", False), ("above", "usual", True)],
)
def test_the_errors_are_those_of_leaving_out_each_ward(trial, monkeypatch, treat, rule, as_given):
    monkeypatch.setattr(lottery, "jump_of", lambda *_, **__: 1e-3)
    options = {"score": SCORE, "no_score": rule, "clusters": WARD, "as_given": as_given}
    study = trial(ARM, VALUES, numeric=True, usual=ARM if as_given else None, **options).study
    policy = TreatmentPolicy(3.0, treat)
    found, curve = figures(study, policy)
    others = [figures(replace(study.rows(ward != WARD), clusters=None), policy) for ward in range(60)]
    for name in ("lottery", "scored", "nobody", "everyone"):
        error = np.sqrt(59) * np.std([each[name].value for each, _ in others])
        assert found[name].standard_error == approx(error, rel=0.2 if as_given else 0.04)
    errors = np.sqrt(59) * np.std([each["against_lottery"] for _, each in others], axis=0)
    inner = errors > 1e-9
    multiples = (curve["high"] - curve["against_lottery"])[inner] / errors[inner]
    assert multiples.tolist() == approx([2.55] * inner.sum(), rel=0.2 if as_given else 0.06)
    assert (curve["high"] + curve["low"]).tolist() == approx((2 * curve["against_lottery"]).tolist())
    assert curve["share_treated"].is_monotonic_increasing


def test_a_policy_that_treats_one_person_still_has_a_curve_and_rare_events_keep_it_open(trial):
    study = trial(ARM, np.arange(1200) == 0, score=np.arange(1200.0)).study
    found, curve = figures(study, TreatmentPolicy(1198.0))
    assert np.isnan(found["lottery"].value)
    assert len(curve) == 102
    middle = curve.iloc[51]
    assert middle["share_treated"] == approx(0.5)
    # The one event, and the imagined ones, each count half at this capacity.
    least, most = (z * np.hypot(0.5, 0.5 * z / 2) / ARM.sum() for z in (1.9, 2.5))
    assert least < middle["high"] - middle["against_lottery"] < most


@pytest.mark.parametrize("weights", [None, np.array([1, 3, 1, 2, 1, 4])])
def test_quantiles_are_those_of_repeated_values(weights):
    values = np.array([5.0, 1, 4, 2, 6, 3])
    shares = np.arange(1, 13) / 12
    repeated = values if weights is None else values.repeat(weights)
    expected = [np.sort(repeated)[-(-step * len(repeated) // 12) - 1] for step in range(1, 13)]
    assert quantiles(values, shares, weights) == expected


@pytest.mark.parametrize(("chance", "is_weak"), [(0.01, True), (0.99, True), (0.1, False)])
def test_a_lottery_needs_both_arms_for_nearly_everyone(trial, chance, is_weak):
    estimator = trial(ARM, VALUES, numeric=True, observational=True)
    fit = replace(estimator.fit, propensity=np.where(WARD < 6, chance, 0.4))
    assert Lottery(replace(estimator, fit=fit), WARD < 30).is_weakly_supported == is_weak
