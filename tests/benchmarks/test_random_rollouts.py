"""A slice of the benchmark of random simulated rollouts, and the truth that it rests on."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from random_rollouts import figures, is_met, run_studies
from scipy.stats import binom
from study_generator.rollouts import SOUND, draw_rollout

from audits.rollout import audit_rollout

SLICE = range(4)
# A slice is too small to show that a target is met. It fails if an audit that met it would do so badly this rarely.
RARELY = 0.005


def is_too_often(mistakes, allowed):
    mistakes = mistakes.dropna()
    return binom.sf(mistakes.sum() - 1, len(mistakes), allowed) < RARELY


def test_the_audit_holds_in_a_slice_of_every_design():
    results = pd.concat([run_studies(design, SLICE) for design in SOUND], ignore_index=True)
    assert set(results["error"]) == {""}
    for column in results.filter(like="covered"):
        assert not is_too_often(1 - results[column], 0.07)
    assert not ((results["estimate"] - results["truth"]).abs() > results["high"] - results["low"]).any()
    assert not is_too_often(results["false_beneficial"], 0.035)
    assert not is_too_often(results["withheld"], 0.1)


def test_a_world_that_breaks_its_assumption_fails_and_is_often_caught():
    results = run_studies("cluster-chosen", range(20))
    assert is_too_often(1 - results["covered"], 0.07)
    assert is_too_often(results["withheld"], 0.1)


def test_intervals_that_are_too_narrow_miss_the_target():
    results = run_studies("cluster-8", range(20), audit=partial(audit_rollout, level=0.5))
    assert is_too_often(1 - results["covered"], 0.07)
    assert any("coverage" in what for what, figure, aim in figures("cluster-8", results) if not is_met(figure, **aim))


def plain_difference(study, values):
    weights = study.table.get("n", np.ones(len(values)))
    on = study.table[study.arguments["deployed"]] == 1
    return np.average(values[on], weights=weights[on]) - np.average(values[~on], weights=weights[~on])


def test_the_truth_of_a_trial_is_what_a_plain_difference_finds():
    studies = [draw_rollout("person", seed) for seed in range(60)]
    found = np.array([plain_difference(each, each.table["outcome"]) for each in studies])
    truth = np.array([each.truth["outcome_change"] for each in studies])
    assert (found[truth != 0] / truth[truth != 0]).mean() == pytest.approx(1, abs=0.25)


def test_the_truth_of_overruling_is_what_the_arms_show():
    misses = []
    for study in (draw_rollout("overruling", seed) for seed in range(60)):
        fine = (study.table["decision"] == 0) & (study.table["outcome"] == study.arguments["good_outcome"])
        misses.append(-plain_difference(study, fine) - study.truth["needless"])
        assert study.truth["least_missed"] < study.truth["alone_missed"] < study.truth["most_missed"]
    assert np.abs(misses).mean() < 0.03
