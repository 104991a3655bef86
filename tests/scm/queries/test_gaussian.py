"""The closed form, against the matrix algebra of the joint normal distribution."""

import json
from importlib.resources import files

import numpy as np
import pytest
from scipy import stats

from scm import SCM, Bernoulli, Between, InputError, Linear, Normal


@pytest.fixture(scope="module")
def ecoli():
    cpds = json.loads((files("pgmpy") / "utils/example_models/ecoli70.json").read_text())["cpds"]
    nodes = {}
    for name, cpd in cpds.items():
        slopes = {parent: cpd["coefficients"][parent][0] for parent in cpd["parents"]}
        noise = Normal(scale=cpd["variance"][0] ** 0.5)
        nodes[name] = Linear(slopes, noise, intercept=cpd["coefficients"]["(Intercept)"][0])
    return SCM(nodes)


def by_matrices(model, target, do, given):
    names = list(model.nodes)
    slopes = np.array([[node.coefficients.get(each, 0) for each in names] for node in model.nodes.values()])
    means = np.array([node.intercept for node in model.nodes.values()])
    variances = np.diag([node.noise.scale**2 for node in model.nodes.values()])
    seen = np.linalg.inv(np.eye(len(names)) - slopes)[[names.index(name) for name in given]]
    gain = variances @ seen.T @ np.linalg.inv(seen @ variances @ seen.T)
    means = means + gain @ (list(given.values()) - seen @ means)
    variances = variances - gain @ seen @ variances
    for name, value in do.items():
        place = names.index(name)
        slopes[place] = variances[place] = variances[:, place] = 0
        means[place] = value
    reach = np.linalg.inv(np.eye(len(names)) - slopes)[names.index(target)]
    return reach @ means, max(reach @ variances @ reach, 0) ** 0.5


def question(model, seed):
    rng = np.random.default_rng(seed)
    unit = model.run(model.draw(1, seed)).to_frame().iloc[0]
    target = rng.choice([name for name, node in model.nodes.items() if node.parents])
    observed = rng.choice(sorted(model.nodes.keys() - {target}), 30, replace=False)
    return str(target), {model.nodes[target].parents[0]: 1.0}, unit[observed].to_dict()


@pytest.mark.parametrize("seed", range(10))
def test_ecoli70_is_answered_exactly(ecoli, seed):
    target, do, given = question(ecoli, seed)
    mean, deviation = by_matrices(ecoli, target, do, given)
    answer = ecoli.counterfactual(target, do, given)
    assert answer.exact and (answer.mean(), answer.standard_deviation()) == pytest.approx((mean, deviation))
    assert answer.probability(Between(high=mean + deviation)) == pytest.approx(stats.norm.cdf(1))
    assert answer.probability(lambda x: abs(x - mean) > 2 * deviation) == pytest.approx(2 * stats.norm.sf(2))


def test_harm_on_ecoli70_is_sampled_from_the_exact_posterior(ecoli):
    target, do, given = question(ecoli, 0)
    harm = ecoli.harm(target, do, good=Between(low=by_matrices(ecoli, target, do, given)[0]), given=given, n=20_000)
    assert harm.effective_sample_size == pytest.approx(20_000)
    assert harm.after.value == pytest.approx(0.5, abs=0.012)


def test_tables_with_gaps_new_noise_and_observed_finite_nodes():
    model = SCM(t=Bernoulli(0.5), x=stats.norm(1, 2), y=Linear({"x": 1, "t": 3}, Normal(scale=2)))
    table = model.run(model.draw(5)).to_frame().drop(columns="x")
    answers = model.counterfactual("y", {"y": Linear({"x": 1}, Normal(scale=4))}, table, method="exact")
    x = 1 + (table.y - 3 * table.t - 1) / 2
    np.testing.assert_allclose(answers.mean(), x + 2 * (table.y - 3 * table.t - x))
    np.testing.assert_allclose(answers.probability(lambda y: y > 0), stats.norm.cdf(answers.mean() / 2**0.5))
    one = model.counterfactual("x", given={"t": False, "y": 3.0})
    assert (
        "closed form" in one.summary() and one.plot().patches and one.to_frame().estimate.tolist() == pytest.approx([2])
    )
    with pytest.raises(InputError, match="continuous"):
        one.probability(2.0)
