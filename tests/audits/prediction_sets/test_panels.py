"""Readers who differ: promises must hold for new people, or say that they do not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.api import OLS

from audits import UnaidedData
from audits.deferral import audit_deferral
from audits.inference.panel import Panel
from audits.inference.steps import Loss, Steps
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets, evaluate_sets
from scm.deferral import deferral_model
from scm.prediction_sets import SharedNoiseExpert, observe, prediction_set_model


def readers(rng, n=4000, people=12):
    """Half of the labels enter at a uniform threshold from 0.6 to 0.8. New people are right half of the time."""
    second = rng.uniform(0.2, 0.4, n)
    scores = np.column_stack([0.9 - second, second, np.full(n, 0.1)])
    labels = rng.integers(2, size=n)
    who = np.arange(n) % people
    right = rng.random(n) < expit(rng.normal(size=people))[who]
    return scores, labels, np.where(right, labels, 2), who


def true_lower(threshold):
    return 0.25 * np.clip((0.8 - threshold) / 0.2, 0, 1)


@pytest.fixture(scope="module")
def studies():
    rng = np.random.default_rng(0)
    drawn = [readers(rng) for _ in range(200)]
    named = [UnaidedData(*each[:3], people=each[3], numbered=True) for each in drawn]
    return {True: named, False: [UnaidedData(*each[:3], numbered=True) for each in drawn]}


FAILS = {
    "sets": lambda data: true_lower(HarmTarget(alpha=0.2, confidence=0.9).certify(SetCurves(data)).low) > 0.2,
    "deferral": lambda data: 1.25 * (0.7 - audit_deferral(data, alpha=0.2, confidence=0.9).certificate.low) > 0.2,
    "interventional": lambda data: (
        0.85 in HarmTarget(alpha=0.499, confidence=0.9, assume="interventional").certify(SetCurves(data))
    ),
}


@pytest.mark.parametrize("kind", FAILS)
def test_certificates_hold_for_new_people_only_if_the_people_are_named(studies, kind):
    named, unnamed = (np.mean([FAILS[kind](data) for data in studies[each]]) for each in (True, False))
    assert named <= 0.12
    assert unnamed > 0.2


def test_bands_hold_for_new_people_only_if_the_people_are_named(studies):
    def coverage(named):
        found = [evaluate_sets(data, np.tile([True, False, True], (4000, 1))) for data in studies[named]]
        harm = [each.harm_lower.low <= 0.25 <= each.harm_lower.high for each in found]
        return np.mean(harm), np.mean([each.accuracy.low <= 0.25 <= each.accuracy.high for each in found])

    assert min(coverage(True)) >= 0.92
    assert max(coverage(False)) < 0.5


def test_the_variance_is_that_of_statsmodels_two_way_clusters():
    rng = np.random.default_rng(0)
    cases, people = np.divmod(np.arange(400 * 40), 40)
    values = (rng.random(len(cases)) < expit(rng.normal(size=400)[cases] + rng.normal(size=40)[people])) * 1.0
    fit = OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": np.c_[cases, people]})
    assert Panel(cases, people).estimate(values, 0.95).standard_error == pytest.approx(fit.bse[0], rel=0.005)


@pytest.mark.parametrize("equal", ["cases", "answers"])
def test_the_variance_along_thresholds_is_that_at_each_one(equal):
    rng = np.random.default_rng(0)
    people = rng.integers(10, size=300)
    panel = Panel(rng.integers(50, size=300), people, equal)
    first, second, third = np.sort(rng.integers(10, size=(3, 300)), axis=0) / 10
    right = (rng.random(300) < people / 9) * 1.0
    loss = Loss(Steps(first, right), Steps(second, 1 - right), Steps(third, 1 - right))
    thresholds = np.arange(10) / 10
    each = [panel.variance(right * (first > at) + (1 - right) * (second <= at) * (at < third)) for at in thresholds]
    assert max(each) > 0
    np.testing.assert_allclose(panel.variance_along(loss, thresholds), each, atol=1e-12)


def test_people_who_each_answer_once_cost_next_to_nothing():
    study = observe(prediction_set_model(), 500, people=3)
    named = UnaidedData(**study, people=np.arange(1500))
    first, second = (audit_sets(each, alpha=0.05, confidence=0.9) for each in (named, UnaidedData(**study)))
    harms = second.at([first.certificate.low, second.certificate.low])["harm_lower"]
    assert 0 <= harms[1] - harms[0] <= 1.001 / 500


@pytest.mark.parametrize(
    ("audit", "model"),
    [
        (audit_sets, prediction_set_model(expert=SharedNoiseExpert(competence_spread=2))),
        (audit_deferral, deferral_model(competence_spread=2)),
    ],
)
def test_simulated_readers_differ_and_the_audit_says_for_whom_it_speaks(audit, model):
    study = observe(model, 800, people=12, readers=True)
    strangers = observe(model, 800, people=12)
    spreads = [(each["answers"] == each["labels"][:, None]).mean(axis=0).std() for each in (study, strangers)]
    assert spreads[0] > 3 * spreads[1]
    assert "holds for new people" in audit(UnaidedData(**study), alpha=0.05).summary()
    assert "different person" in audit(UnaidedData(**strangers), alpha=0.05).summary()
    three = audit(UnaidedData(**observe(model, 800, people=3, readers=True)), alpha=0.05)
    assert "for these people only" in three.warnings[0]
    assert (three.report().tone, three.to_dict()["for_new_people"]) == ("caution", False)


def test_many_names_are_few_people_if_one_gave_most_answers():
    panel = Panel(None, np.append(np.zeros(500, int), np.arange(1, 30)))
    assert panel.too_few
    assert "in effect from 1.1" in panel.promise


@pytest.mark.parametrize("command", ["sets", "deferral"])
def test_the_flag_widens_the_band_and_is_named_without_it(cli, tmp_path, command):
    scores, labels, answers, who = readers(np.random.default_rng(0), 1200)
    names = np.array(["a", "b", "c"])
    table = pd.DataFrame(scores, columns=names).assign(id=range(1200), y=names[labels])
    table.to_csv(tmp_path / "s.csv", index=False)
    pd.DataFrame({"id": range(1200), "said": names[answers], "who": who}).to_csv(tmp_path / "h.csv", index=False)
    line = ["audit", command, "--scores", tmp_path / "s.csv", "--humans", tmp_path / "h.csv", "--id", "id"]
    line += ["--label", "y", "--prediction", "said", "--alpha", 0.2, "--at", 0, "--json"]
    without, named = cli(*line).json, cli(*line, "--person", "who").json
    high = "harm_lower_high" if command == "sets" else "harm_high"
    assert named["at"][0][high] > without["at"][0][high] + 0.02
    assert (named["n_people"], named["for_new_people"]) == (12, True)
    assert any("--person" in each for each in without["assumptions"])
