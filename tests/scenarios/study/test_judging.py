"""What a method is held against: a truth that has an error of its own, and a target that is named."""

import numpy as np
import pytest

from scenarios import Audit, Scenario, Simulation, paper_figure, run_scenario, validate
from scm import Estimate


def world_of(truth):
    return lambda: Simulation(observe=lambda seed: np.random.default_rng(seed), truth={"harm": truth, "gain": 1.0})


def validity(method, truth, replications=4):
    study = validate(method, world_of(truth), kind="bound", replications=replications)
    return study.measure(study.scenario.audits[0].label, "validity").value


@pytest.mark.parametrize(
    ("truth", "valid"),
    [
        (0.7 - 0.5, 1),
        (0.1 + 0.2 + 0.2 + 1e-16, 1),
        (0.1999, 0),
        (Estimate.normal(0.198, 0.001, 100_000), 1),
        (Estimate.normal(0.503, 0.001, 100_000), 1),
        (Estimate.normal(0.19, 0.001, 100_000), 0),
    ],
)
def test_exact_bounds_are_faulted_only_beyond_the_error_of_the_truth(truth, valid):
    assert validity(lambda rng: (0.2, 0.5), truth) == valid


def test_the_error_of_the_truth_does_not_flatter_an_end_that_is_estimated():
    def noisy(rng):
        return 0.2 + 0.004 * rng.normal(), 0.5

    assert validity(noisy, Estimate.normal(0.2, 0.001, 100_000), 200) == pytest.approx(0.5, abs=0.11)


def test_a_paired_comparison_judges_alike():
    methods = {"sharp": lambda rng: (0.2, 0.5), "wrong": lambda rng: (0.3, 0.5)}
    audits = [Audit(method=method, name=name, kind="bound") for name, method in methods.items()]
    scenario = Scenario(model=world_of(Estimate.normal(0.199, 0.001, 100_000)), audits=audits, replications=4)
    row = run_scenario(scenario).compare("sharp", "wrong", "validity").to_frame().iloc[0]
    assert (row["first"], row["second"]) == (1, 0)


def test_a_bias_is_for_a_named_target():
    def mine(rng):
        return 1 + 0.01 * rng.normal()

    by_default = validate(mine, world_of(0.2), replications=10)
    assert "mine is biased for harm" in by_default.report().answer and "name its target" in by_default.report().answer
    assert paper_figure(by_default).axes[0].get_ylabel() == "bias for harm"
    named = validate(mine, world_of(0.2), target="gain", replications=10)
    assert "bias for gain" in named.report().answer and 'The target of "mine" is gain.' in str(named)
