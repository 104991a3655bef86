"""What data alone allow, beside a model's own answer."""

import pickle

import numpy as np
import pytest

from scenarios.models.graph import random_scm
from scm import SCM, Bernoulli, Categorical, Linear, Node, Normal, Uniform, tian_pearl_bounds

TREAT = {"do": {"treated": True}, "baseline": {"treated": False}, "good": True}


def opposed(**kind):
    """Treatment helps one kind of person as much as it hurts the other, so an experiment alone shows nothing."""
    return SCM(
        kind=Bernoulli(0.5, **kind),
        treated=Bernoulli(0.5),
        alive=Bernoulli(lambda kind, treated: np.where(kind == treated, 0.95, 0.05)),
    )


def test_an_observed_covariate_narrows_the_bounds_and_a_latent_one_does_not():
    harm = opposed().harm("alive", **TREAT)
    assert harm.harmed_bounds == pytest.approx((0.45, 0.5))
    assert harm.bounds_basis.sharp and "They are sharp" in harm.summary()
    assert opposed(latent=True).harm("alive", **TREAT).harmed_bounds == pytest.approx((0, 0.5))
    assert opposed().harm("alive", given={"kind": False}, **TREAT).harmed_bounds == pytest.approx((0.9, 0.95))
    assert opposed().attribution("alive", "treated").bounds.necessity == pytest.approx((0.9, 1))
    assert pickle.loads(pickle.dumps(opposed().harm("alive", **TREAT))).harmed_bounds == harm.harmed_bounds


CONTINUOUS = SCM(
    age=Normal(),
    treated=lambda age: age > 0,
    alive=Node(lambda age, treated, u: u < np.where((age > 0) == treated, 0.95, 0.05), noise=Uniform()),
)
GAUSSIAN = SCM(dose=Linear({}, Normal()), health=Linear({"dose": 1.0}, Normal()))


@pytest.mark.parametrize("method", ["auto", "sampling"])
def test_a_policy_compared_with_itself_harms_nobody(method):
    for policy in (True, lambda kind: ~kind, Bernoulli(0.3)):
        harm = opposed().harm("alive", {"treated": policy}, baseline={"treated": policy}, good=True, method=method)
        assert harm.harmed_bounds == harm.benefited_bounds == (0, 0)
    assert CONTINUOUS.harm("alive", {"treated": lambda age: age > 0}, good=True, method=method).harmed_bounds == (0, 0)
    same = GAUSSIAN.harm("health", {"dose": 1.0}, baseline={"dose": 1.0}, utility=lambda health: health, method=method)
    assert same.harmed_bounds == (0, 0)


def test_where_the_graph_cannot_be_used_the_line_says_what_was():
    harm = CONTINUOUS.harm("alive", **TREAT)
    assert harm.harmed_bounds == pytest.approx((0.45, 0.5), abs=0.01)
    assert "by age" in harm.summary() and "age is continuous" in harm.summary() and "sharp" not in harm.summary()
    assert "Tian and Pearl" in CONTINUOUS.attribution("alive", "treated").summary()


def test_a_shift_moves_only_those_whom_it_changes():
    model = SCM(dose=Categorical([0.2, 0.3, 0.5]), well=Bernoulli(lambda dose: 0.9 - 0.2 * dose))
    harm = model.harm("well", {"dose": lambda dose: np.minimum(dose + 1, 2)}, good=True)
    assert harm.harmed_bounds == pytest.approx((0.5 * 0.2, 0.2 * 0.3 + 0.3 * 0.5))
    assert harm.bounds_basis.sharp


@pytest.mark.parametrize("seed", range(3))
def test_with_only_a_treatment_and_an_outcome_they_are_tian_and_pearls(seed):
    model = random_scm("d -> y; d <-> y", seed)
    experiment = [model.counterfactual("y", {"d": d}).probability(1) for d in (1, 0)]
    chance = model.counterfactual("d").probability
    observed = [[chance(d) * model.counterfactual("y", given={"d": d}).probability(y) for y in (0, 1)] for d in (0, 1)]
    found = model.attribution("y", "d", event=1, treated=1, untreated=0)
    assert found.bounds_basis.sharp
    for name, bounds in vars(tian_pearl_bounds(*experiment, observed)).items():
        assert getattr(found.bounds, name) == pytest.approx(bounds)


@pytest.mark.parametrize("graph", ["z -> d -> y; d <-> y", "d -> m -> y; d <-> y", "x -> d -> y; w <-> y; x -> y"])
@pytest.mark.parametrize("method", ["exact", "sampling"])
def test_the_models_own_answer_is_inside(graph, method):
    for seed in range(3):
        harm = random_scm(graph, seed).harm("y", {"d": 1}, good=1, method=method, n=20_000)
        assert harm.harmed_bounds.low - 1e-9 <= harm.harmed.value <= harm.harmed_bounds.high + 1e-9
        assert harm.bounds_basis.used.startswith("the graph")
        assert harm.bounds_basis.sharp == (method == "exact")


def test_attribution_and_harm_give_one_quantity_one_range():
    """Those who chose treatment are helped by it and the others hurt, which records and an experiment both show."""
    model = SCM(
        age=Normal(),
        keen=Bernoulli(0.5, latent=True),
        treated=lambda keen: keen,
        alive=Bernoulli(lambda age, keen, treated: np.where(((age > 0) | keen) == treated, 0.9, 0.2)),
    )
    harm = model.harm("alive", n=40_000, **TREAT)
    found = model.attribution("alive", "treated", n=40_000).bounds
    assert found.necessity_and_sufficiency == pytest.approx(harm.benefited_bounds)
    assert harm.benefited_bounds == pytest.approx((0.75 * 0.7, 0.75 * 0.8 + 0.25 * 0.1), abs=0.012)
    assert found.necessity == pytest.approx((0.7 / 0.9, 0.8 / 0.9), abs=0.015)
    assert found.sufficiency == pytest.approx((0.5 * 0.7 / 0.45, (0.5 * 0.8 + 0.5 * 0.1) / 0.45), abs=0.02)


@pytest.mark.parametrize("score", [Uniform(), Categorical([0.1] * 10, np.arange(10) / 10 + 0.05)])
@pytest.mark.parametrize(
    "do",
    [
        {"cut": 0.6},
        {"treated": lambda score: score > 0.6},
        {"treated": Bernoulli(lambda treated: 0.8 * treated)},
        {"treated": lambda score: score > 0.6, "noted": True},
    ],
)
def test_nobody_whose_treatment_stays_is_bounded_as_harmed(score, do):
    model = SCM(
        score=score,
        cut=0.5,
        noted=False,
        treated=lambda score, cut: score > cut,
        alive=Bernoulli(lambda treated: 0.4 + 0.2 * treated, coupling="fresh"),
    )
    harm = model.harm("alive", do, good=True, n=40_000)  # Each takes treatment from a tenth of everyone.
    assert harm.harmed.value == pytest.approx(0.1 * 0.6 * 0.6, abs=0.004)
    assert harm.harmed_bounds == pytest.approx((0.1 * 0.2, 0.1 * 0.6), abs=0.008)
