"""Exact, sampled and brute-force answers on random finite models."""

import itertools

import numpy as np
import pandas as pd
import pytest

from scm import SCM, Categorical, ImpossibleEvidence, Table
from scm.mechanisms.couplings import COUPLINGS

STATES = [5, 1, 2]
PARENTS = {"a": [], "b": ["a"], "c": ["a", "b"], "d": ["b", "c"]}


def random_rows(rng, parents):
    def row():
        weights = rng.dirichlet(np.ones(3)) * (np.arange(3) != rng.integers(8))
        return weights / weights.sum()

    return {key: row() for key in itertools.product(STATES, repeat=len(parents))}


def node(rows, parents, coupling):
    if parents:
        return Table(rows, STATES, parents=parents, coupling=coupling)
    return Categorical(rows[()], STATES, coupling=coupling)


def question(seed, coupling):
    rng = np.random.default_rng(seed)
    tables = {name: random_rows(rng, parents) for name, parents in PARENTS.items()}
    model = SCM({name: node(tables[name], PARENTS[name], coupling) for name in PARENTS})
    new = random_rows(rng, ["a"])
    do, after = [
        ({"b": 1}, {(a,): np.array([0, 1, 0]) for a in STATES}),
        ({"b": lambda a: a}, {(a,): np.array(STATES) == a for a in STATES}),
        ({"b": node(new, ["a"], coupling)}, new),
    ][seed % 3]
    unit = model.run(model.draw(1, seed))
    given = {name: unit[name][0].item() for name in rng.choice(list(PARENTS), rng.integers(1, 5), replace=False)}
    return model, do, given, tables, {**tables, "b": after}


def pair(before, after, shared):
    """The joint of one node in both worlds, from the pieces of the unit interval."""
    if not shared:
        return np.outer(before, after)
    joint, cuts = np.zeros((3, 3)), np.unique([0, *np.cumsum(before), *np.cumsum(after)])
    for low, high in itertools.pairwise(cuts):
        if high - low > 1e-14:
            joint[tuple(np.searchsorted(np.cumsum(each), (low + high) / 2) for each in (before, after))] += high - low
    return joint


@pytest.mark.parametrize("coupling", ["inverse_cdf", "fresh"])
@pytest.mark.parametrize("seed", range(9))
def test_exact_equals_a_sum_over_every_pair_of_worlds(seed, coupling):
    model, do, given, before, after = question(seed, coupling)
    paths = [({}, {}, 1.0)]
    for name, parents in PARENTS.items():
        grown = []
        for old, new, weight in paths:
            keys = [tuple(world[parent] for parent in parents) for world in (old, new)]
            unchanged = keys[0] == keys[1] and name not in do
            joint = pair(before[name][keys[0]], after[name][keys[1]], coupling != "fresh" or unchanged)
            for i, j in zip(*np.nonzero(joint), strict=True):
                if given.get(name, STATES[i]) == STATES[i]:
                    grown.append(({**old, name: STATES[i]}, {**new, name: STATES[j]}, weight * joint[i, j]))
        paths = grown
    truth = np.array([sum(weight for _, new, weight in paths if new["d"] == state) for state in STATES])
    answer = model.counterfactual("d", do, given, method="exact")
    assert list(answer.distribution().values()) == pytest.approx(truth / truth.sum(), abs=1e-10)


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("seed", range(9))
def test_exact_sampled_and_simulated_answers_agree(seed, coupling):
    model, do, given, _, _ = question(seed, coupling)
    if seed > 5:
        given["d"] = {given.get("d", 1), 2, 5}
    world = model.run(model.draw(60_000, seed=99))
    kept = np.all([np.isin(world[name], list(v) if isinstance(v, set) else v) for name, v in given.items()], axis=0)
    simulated = world.do(do)["d"][kept]
    exact = model.counterfactual("d", do, given, method="exact")
    sampled = model.counterfactual("d", do, given, method="sampling", n=30_000)
    for state in STATES:
        truth = exact.probability(state)
        assert sampled.probability(state) == pytest.approx(truth, abs=2.2 / sampled.effective_sample_size**0.5)
        assert (simulated == state).mean() == pytest.approx(truth, abs=2.2 / kept.sum() ** 0.5)


def test_the_joint_of_two_gumbel_argmaxes_has_the_right_margins_and_frequencies():
    rng, gumbel = np.random.default_rng(0), COUPLINGS["gumbel_max"]
    before, after = (rng.dirichlet(np.ones(5), 200) * (rng.random((200, 5)) < 0.8) + [1e-9, 0, 0, 0, 0] for _ in "ab")
    before, after = before / before.sum(axis=1)[:, None], after / after.sum(axis=1)[:, None]
    joint = before[:, :, None] * gumbel.transition(before, after, ({}, {}))
    np.testing.assert_allclose(joint.sum(axis=2), before, rtol=1e-5, atol=1e-14)
    np.testing.assert_allclose(joint.sum(axis=1), after, rtol=1e-5, atol=1e-14)
    u = rng.gumbel(size=(200_000, 5))
    for row in range(4):
        cells = 5 * gumbel.choose(before[row], u, {}) + gumbel.choose(after[row], u, {})
        np.testing.assert_allclose(np.bincount(cells, minlength=25) / len(u), joint[row].ravel(), atol=0.004)


@pytest.mark.parametrize("method", ["exact", "sampling"])
@pytest.mark.parametrize("seed", range(3))
def test_a_table_with_missing_cells_gives_each_row_its_own_answer(seed, method):
    model, do, _, _, _ = question(seed, "gumbel_max")
    table = model.run(model.draw(30, seed)).to_frame().mask(np.random.default_rng(seed).random((30, 4)) < 0.15)
    answers = model.counterfactual("d", do, table[::-1], method=method, n=3000).probability(1)
    for label, row in table.iterrows():
        assert answers[label] == pytest.approx(model.counterfactual("d", do, row, method=method, n=3000).probability(1))


def test_an_impossible_row_is_named():
    model = SCM(a=Categorical({"x": 0.5, "y": 0.5}), b=lambda a: a)
    with pytest.raises(ImpossibleEvidence, match="row 'second'"):
        model.counterfactual("b", {"a": "x"}, pd.DataFrame({"a": ["x", "x"], "b": ["x", "y"]}, ["first", "second"]))


def test_sampled_intervals_cover_the_exact_answer():
    model, do, _, _, _ = question(2, "inverse_cdf")
    truth = model.counterfactual("d", do, {"c": 1, "d": 2}).probability(2)
    asked = (model.counterfactual("d", do, {"c": 1, "d": 2}, method="sampling", n=1000, seed=s) for s in range(200))
    estimates = [each.estimate(2) for each in asked]
    assert np.mean([each.low <= truth <= each.high for each in estimates]) > 0.9
    assert np.std([each.value for each in estimates]) == pytest.approx(estimates[0].standard_error, rel=0.3)
