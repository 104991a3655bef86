"""Evidence that plain draws seldom fit, against Bayes's rule by hand or on a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scm import SCM, Additive, Bernoulli, Between, Categorical, ImpossibleEvidence, Integers, Node, Normal, Uniform

GRID = np.linspace(-12, 12, 400_001)


def covers(estimate, truth):
    margin = estimate.high - estimate.low + 1e-9
    return abs(estimate.value - truth) < margin


def marked(ill, **others):
    return SCM(ill=ill, age=Normal(), marker=Additive(lambda ill, age: 8.0 * ill + 0.5 * age, Normal()), **others)


@pytest.mark.parametrize(
    "model",
    [
        marked(Node(lambda u: u < 1e-7, Uniform())),
        marked(Node(lambda u: u > 1 - 1e-7, Uniform())),
        marked(Bernoulli(1e-7)),
        marked(lambda kind: kind == "rare", kind=Categorical({"a": 0.5, "rare": 1e-7, "b": 0.5 - 1e-7})),
        marked(lambda load: load > stats.gamma(2).isf(1e-7), load=stats.gamma(2)),
        marked(lambda a, b: a & b, a=Node(lambda u: u < 1e-3, Uniform()), b=Bernoulli(1e-4)),
    ],
)
@pytest.mark.parametrize("marker", [6.5, 9.0])
def test_a_rare_cause_gets_its_share(model, marker):
    ill, well = stats.norm([8, 0], 1.25**0.5).pdf(marker) * [1e-7, 1]
    answer = model.counterfactual("ill", given={"marker": marker}, n=20_000)
    assert covers(answer.estimate(True), ill / (ill + well))
    assert answer.effective_sample_size > 2000 and "steered" in answer.summary()


def test_a_cause_that_stays_unlikely_is_not_called_impossible():
    model = SCM(ill=Node(lambda u: u < 1e-6, Uniform()), positive=Bernoulli(lambda ill: np.where(ill, 1, 1e-3)))
    estimate = model.counterfactual("ill", given={"positive": True}).estimate(True)
    assert covers(estimate, 1e-3 / 1.001)


def test_a_rare_cause_is_found_among_many_noises():
    model = SCM(
        ill=Node(lambda u: u < 1e-6, Uniform()),
        genes=Normal(shape=30),
        marker=Additive(lambda ill, genes: 10.0 * ill + genes.mean(axis=1), Normal()),
    )
    answer = model.counterfactual("ill", given={"marker": 10.0}, n=5000)
    assert answer.probability(True) > 0.999 and answer.effective_sample_size > 500


def test_many_weak_signs_of_a_rare_cause_add_up():
    signs = {f"s{place}": Bernoulli(lambda ill: 0.3 + 0.4 * ill) for place in range(16)}
    model = SCM(signs, ill=Node(lambda u: u < 1e-6, Uniform()))
    odds = 1e-6 * (7 / 3) ** 16
    answer = model.counterfactual("ill", given=dict.fromkeys(signs, True), n=20_000)
    assert covers(answer.estimate(True), odds / (1 + odds))


@pytest.mark.parametrize(
    "model",
    [
        marked(Node(lambda u: abs(u - 0.4) < 1e-9, Uniform())),
        marked(lambda ticket: ticket == 10**9, ticket=Integers(0, 2 * 10**9)),
        marked(Bernoulli(lambda x: 0.9 * (abs(x - 0.4) < 1e-9)), x=Normal()),
        SCM(x=Normal(), ill=lambda x: x > 9, marker=Additive(lambda x: 8 * (abs(x - 0.4) < 1e-9), Normal())),
    ],
)
def test_a_cause_that_no_draw_finds_is_refused(model):
    with pytest.raises(ImpossibleEvidence, match="too rare to be drawn"):
        model.counterfactual("ill", given={"marker": 8.0}, n=5000)
    assert model.counterfactual("ill", given={"marker": 3.0}, n=5000).probability(True) == 0


def test_evidence_that_steering_cannot_follow_is_refused():
    model = SCM(x=Normal(), y=Additive(lambda x: np.sin(1e6 * x), Normal(scale=1e-3)))
    with pytest.raises(ImpossibleEvidence, match="too rare for sampling"):
        model.counterfactual("x", given={"y": 0.3}, n=10_000)


def test_intervals_cover_the_truth_when_the_evidence_has_two_explanations():
    model = SCM(x=Normal(0.1), y=Additive(lambda x: x**2, Normal(scale=0.2)))
    density = stats.norm(0.1).pdf(GRID) * stats.norm(GRID**2, 0.2).pdf(25)
    truth = density[GRID > 0].sum() / density.sum()
    asked = (model.counterfactual("x", given={"y": 25.0}, n=2000, seed=seed) for seed in range(60))
    estimates = [each.estimate(Between(low=0)) for each in asked]
    assert np.mean([each.low <= truth <= each.high for each in estimates]) > 0.87
    assert max(each.high - each.low for each in estimates) < 0.1


def test_a_far_tail_of_a_plain_node_is_reached_and_its_noise_is_kept():
    model = SCM(x=Normal(), y=Node(lambda x, u: x + u, noise=Normal()))
    truth = stats.truncnorm.mean(8 / 2**0.5, np.inf) / 2**0.5
    assert covers(model.counterfactual("y", {"x": 0}, {"y": Between(low=8)}, n=20_000).estimate(), truth)


def test_many_tight_observations_are_followed():
    causes = {f"x{place}": Normal() for place in range(15)}
    readings = {f"y{name}": Additive(lambda x: x, Normal(scale=0.1), parents=[name]) for name in causes}
    answer = SCM(causes | readings).counterfactual("x3", given=dict.fromkeys(readings, 2.0), n=10_000)
    assert covers(answer.estimate(), 2 / 1.01) and answer.effective_sample_size > 1000


def test_a_mechanism_that_fails_far_out_is_not_taken_there():
    model = SCM(x=Normal(), ok=Bernoulli(lambda x: 0.5 + 0.07 * x), y=Additive(lambda x: x, Normal(scale=0.01)))
    assert model.counterfactual("x", given={"ok": True, "y": 3.0}, n=5000).mean() == pytest.approx(3, abs=0.002)
    with pytest.raises(ImpossibleEvidence, match="cannot be run there"):
        model.counterfactual("x", given={"ok": True, "y": 6.9}, n=5000)


def test_each_row_of_a_table_is_steered_as_it_would_be_alone():
    model = marked(Node(lambda u: u < 1e-7, Uniform()))
    table = pd.DataFrame({"marker": [0.0, 9.0, 1.0, 6.5, 0.0]})
    found = model.counterfactual("ill", given=table, n=2000).probability(True)
    alone = [model.counterfactual("ill", given=row, n=2000).probability(True) for _, row in table.iterrows()]
    assert found.tolist() == pytest.approx(alone) and found.round().tolist()[:3] == [0, 1, 0]
