"""What is certified is what is deployed, whatever the precision, the order of rows or the names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from audits import UnaidedData
from audits.deferral import audit_deferral
from audits.prediction_sets import audit_sets, check_experiment, join_experiment
from scm import InputError
from scm.deferral import deferral_model
from scm.prediction_sets import (
    APS,
    SAPS,
    ScoreThreshold,
    SimulatedTask,
    TopK,
    observe,
    prediction_set_model,
    simulate_experiment,
    true_harm,
)

NAMES = ["cat", "dog", "fox", "owl"]
MODEL = prediction_set_model(SimulatedTask(classes=4))


def votes(trees, n=1500):
    rng = np.random.default_rng(trees)
    study = observe(MODEL, n, people=3)
    return study | {"scores": rng.multinomial(trees, study["scores"]) / trees}


@pytest.mark.parametrize("predictor", [ScoreThreshold(), APS(), APS(True), SAPS(0.1), TopK()])
@pytest.mark.parametrize("trees", [3, 10, 100])
def test_round_scores_give_one_set_in_every_precision(predictor, trees):
    scores = votes(trees, 300)["scores"]
    for threshold in np.arange(21) / 20:
        expected = predictor.sets(scores, threshold)
        np.testing.assert_array_equal(predictor.sets(scores.astype(np.float32), threshold), expected)
    np.testing.assert_array_equal(predictor.sets(pd.DataFrame(scores).astype("Float32"), 1), expected)


@pytest.mark.parametrize("predictor", ["threshold", "aps"])
@pytest.mark.parametrize("trees", [10, 11, 37])
@pytest.mark.parametrize(("audited", "deployed"), [(np.float64, np.float32), (np.float32, np.float64)])
def test_a_certified_tie_stays_in_the_set_in_the_other_precision(predictor, trees, audited, deployed):
    study = votes(trees)
    data = UnaidedData(**study | {"scores": study["scores"].astype(audited)})
    audit = audit_sets(data, alpha=0.04, predictor=predictor)
    low = audit.certificate.low
    certified = audit.sets(data.scores, threshold=low)
    shown = audit.sets(study["scores"].astype(deployed), threshold=low)
    assert certified.sum(axis=1).mean() == audit.at(low)["set_size"][0]
    assert (shown >= certified).all()
    # Sums of elevenths that are equal on paper differ by their rounding, which single precision cannot see.
    assert (shown == certified).all() or (predictor, audited) == ("aps", np.float64)


@pytest.mark.parametrize("trees", [10, 11])
@pytest.mark.parametrize(
    ("audited", "deployed"), [("float64", "float32"), ("float32", "float64"), ("float64", "Float32")]
)
def test_the_same_cases_are_deferred_in_the_other_precision(trees, audited, deployed):
    study = votes(trees)
    for alpha in (0.01, 0.02, 0.04, 0.06):
        audit = audit_deferral(UnaidedData(**study | {"scores": study["scores"].astype(audited)}), alpha=alpha)
        deferred = audit.defers(pd.Series(study["scores"].max(axis=1)).astype(deployed))
        assert deferred.mean() == audit.at(audit.best_threshold)["rejection_rate"][0]


def test_predictors_whose_sets_are_not_their_nonconformity_are_refused():
    class AtMostOne(ScoreThreshold):
        def sets(self, scores, threshold, *, seed=0):
            return super().sets(scores, 0.0)

    class RelativeToTheBatch(ScoreThreshold):
        def nonconformity(self, scores, u):
            return 1 - scores / scores.sum(axis=0)

    class Squared(ScoreThreshold):
        def nonconformity(self, scores, u):
            return 1 - scores**2

    data = UnaidedData(**observe(MODEL, 300))
    with pytest.raises(InputError, match="overrides sets"):
        audit_sets(data, alpha=0.05, predictor=AtMostOne())
    with pytest.raises(InputError, match="overrides sets"):
        prediction_set_model(predictor=AtMostOne())
    with pytest.raises(InputError, match="other cases are left out"):
        audit_sets(data, alpha=0.05, predictor=RelativeToTheBatch())
    own = audit_sets(data, alpha=0.05, predictor=Squared())
    np.testing.assert_array_equal(own.sets(data.scores), audit_sets(data, alpha=0.05).sets(data.scores))


@pytest.mark.parametrize(
    "options", [{"predictor": "saps"}, {"predictor": APS(True)}, {"split": "auto", "assume": "interventional"}]
)
def test_neither_the_order_of_rows_and_columns_nor_names_change_an_audit(options):
    study = observe(MODEL, 600, people=3)
    rows = np.random.default_rng(0).permutation(600)
    columns = np.array([2, 0, 3, 1])
    names = np.array(["z", "y", "x", "w"])
    groups = np.arange(600) % 2
    moved = UnaidedData(
        study["scores"][rows][:, columns],
        names[study["labels"][rows]],
        names[study["answers"][rows, ::-1]],
        classes=names[columns],
        groups=1 - groups[rows],
    )
    first, second = (audit_sets(each, alpha=0.2, **options) for each in (UnaidedData(**study, groups=groups), moved))
    assert first.certificate.ranges == second.certificate.ranges
    assert first.best == pytest.approx(second.best)


def test_a_randomised_set_depends_on_its_own_row_and_the_seed_alone():
    scores = observe(MODEL, 4000)["scores"]
    sets = SAPS(0.2).sets(scores, 0.95)
    np.testing.assert_array_equal(SAPS(0.2).sets(scores[::-7], 0.95), sets[::-7])
    assert (SAPS(0.2).sets(scores, 0.95, seed=1) != sets).any()
    second = np.sort(SAPS(1).entry_at_seed(scores, 0), axis=1)[:, 1]
    draws = second - scores.max(axis=1)
    np.testing.assert_allclose(np.quantile(draws, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.03)


def test_the_order_of_responses_changes_no_check():
    scores, responses = simulate_experiment(prediction_set_model(SimulatedTask(classes=4), "misled"), 60, workers=300)
    responses = responses.drop_duplicates(["worker_id", "image_name", "set"])
    first, second = (check_experiment(join_experiment(scores[::step], responses[::step])) for step in (1, -1))
    pd.testing.assert_frame_equal(first.strata(), second.strata())
    assert first.test.p_value == pytest.approx(second.test.p_value)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_are_read_by_name_when_audited_and_when_deployed(library):
    study = observe(MODEL, 300)
    frame = pd.DataFrame(study["scores"], columns=NAMES)
    names = np.array(NAMES)
    audit = audit_sets(UnaidedData(library(frame), names[study["labels"]], names[study["answers"]]), alpha=0.05)
    expected = audit_sets(UnaidedData(**study), alpha=0.05).sets(study["scores"])
    np.testing.assert_array_equal(audit.sets(library(frame[NAMES[::-1]])), expected)
    np.testing.assert_array_equal(audit.policy.decide(library(frame[NAMES[::-1]])), expected)
    with pytest.raises(InputError, match="'owl'"):
        audit.policy.decide(library(frame.rename(columns={"owl": "bat"})))


def test_an_audits_policy_is_what_the_model_simulates():
    audit = audit_sets(UnaidedData(**observe(MODEL, 3000)), alpha=0.03, predictor="aps")
    assert true_harm(MODEL, audit.policy, n=3000).harm[0].value == pytest.approx(audit.best["harm_lower"])
    model = deferral_model()
    deferral = audit_deferral(UnaidedData(**observe(model, 3000)))
    harm = deferral.at(deferral.best_threshold)["harm"][0]
    assert true_harm(model, deferral.policy, n=3000).harm[0].value == pytest.approx(harm)
    assert true_harm(model, replace(deferral.policy, threshold=np.inf), n=3000).harm[0].value == 0
    with pytest.raises(InputError, match="does not fit"):
        true_harm(model, audit.policy)


def test_deferral_uses_the_score_of_the_class_that_is_answered():
    scores = [[0.7, 0.3], [0.6, 0.4], [0.1, 0.9]]
    data = UnaidedData(scores, [0, 0, 1], [0, 0, 1], classifier_answers=[0, 1, 1])
    frame = audit_deferral(data).at([0.3, 0.5])
    assert frame["harm"].tolist() == [1 / 3, 0]
    assert frame["rejection_rate"].tolist() == [0, 1 / 3]
