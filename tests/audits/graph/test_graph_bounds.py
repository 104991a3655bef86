"""The bounds against published values, hand calculation, a linear programme over all response types, and SCMs."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from audits.graph import audit_graph
from scenarios.models.graph import WEIGHT, population, random_scm
from scm import tian_pearl_bounds
from scm.bounds import as_graph

INSTRUMENT = "z -> d -> y; d <-> y"
COVARIATE = "x -> d -> y; x -> y"
FRONT_DOOR = "d -> m -> y; d <-> y"
STRATA = [[[50, 150], [60, 40]], [[210, 90], [80, 320]]]


def cells(names, counts):
    counts = np.array(counts)
    frame = pd.DataFrame(np.indices(counts.shape).reshape(counts.ndim, -1).T, columns=list(names))
    return frame.assign(**{WEIGHT: counts.ravel()})


def audit(table, graph, **options):
    options = {"good_outcome": 1, "weight": WEIGHT, "resamples": 0} | options
    return audit_graph(table, graph=graph, treatment="d", outcome="y", **options)


def harm_of(model, **options):
    options = {"do": {"d": 1}, "baseline": {"d": 0}, "good": 1} | options
    return model.harm("y", **options).harmed.value


def assert_same_table(one, other, within=1e-8):
    names = [name for name in one if name != WEIGHT]
    first, second = (each.groupby(names, dropna=False)[WEIGHT].sum() / each[WEIGHT].sum() for each in (one, other))
    assert first.sub(second, fill_value=0).abs().max() < within


def assert_witnesses(found, table, **question):
    assert found.sharp
    for end, witness in zip(found.harm, (found.witnesses["low"], found.witnesses["high"]), strict=True):
        assert_same_table(table, population(witness))
        assert harm_of(witness, **question) == pytest.approx(end, abs=1e-8)
        own = as_graph(witness.graph()).measured()
        assert set(own.edges) == set(found.graph.edges)
        assert set(map(frozenset, own.confounded)) <= set(map(frozenset, found.graph.confounded))


@pytest.mark.parametrize(
    ("graph", "table", "harm", "effect", "method"),
    [
        (FRONT_DOOR, cells("dmy", [[[300, 100], [30, 70]], [[40, 35], [125, 300]]]), (0, 0.31015), 0.224, "polynomial"),
        (COVARIATE, cells("xdy", STRATA), (0.105, 0.32), 0.245, "closed"),
    ],
)
def test_reference_values(graph, table, harm, effect, method):
    found = audit(table, graph)
    assert found.harm == pytest.approx(harm, abs=1e-5)
    assert found.effect == pytest.approx((effect, effect), abs=1e-5)
    assert found.method.startswith(method)
    assert_witnesses(found, table)
    for end, witness in zip(found.harm, found.witnesses.values(), strict=True):
        assert harm_of(witness, method="sampling") == pytest.approx(end, abs=0.006)


@pytest.mark.parametrize(
    ("graph", "levels"),
    [
        ("d -> y", {"y": 3}),
        (INSTRUMENT, {"z": 3, "d": 3}),
        (FRONT_DOOR, {}),
        ("d -> m -> y; d -> y", {}),
        ("d -> m -> y; d -> y; m <-> y", {}),
        ("z -> d -> y; z <-> d; d <-> y", {}),
        ("d -> y; d <-> m; m <-> y", {}),
        ("x -> d -> y; x <-> d; x <-> y; d <-> y", {"x": 3}),
        ("a -> b; {a b d} -> y; a <-> b; b <-> y", {}),
        ("b -> a -> y; d -> y; b <-> y; d <-> y; a <-> y", {}),
        ("z -> d -> y -> w; d <-> y", {}),
        ("z -> d -> m -> y; d <-> m; m <-> y", {}),
    ],
)
def test_random_models_lie_inside_and_the_witnesses_run(graph, levels):
    for seed in range(2):
        model = random_scm(graph, seed, levels)
        table = population(model)
        found = audit(table, graph, treated=1, control=0, time_limit=200)
        assert found.harm.low - 1e-9 <= harm_of(model) <= found.harm.high + 1e-9
        assert_witnesses(found, table)


class Types:
    """Every response type of an instrument's model: what is taken under each z, and the outcome under each d."""

    def __init__(self, seed, levels=3, allowed=lambda took, outcome: True):
        kinds = [each for each in itertools.product([0, 1], repeat=levels + 2) if allowed(each[:-2], each[-2:])]
        self.took, self.outcome = np.split(np.array(kinds).T, [levels])
        self.shares = np.random.default_rng(seed).dirichlet(np.full(len(kinds), 0.5))
        self.harmed = self.outcome[0] > self.outcome[1]
        seen = np.where(self.took, self.outcome[1], self.outcome[0])
        self.rows = np.array(
            [[[(self.took[z] == d) & (seen[z] == y) for y in (0, 1)] for d in (0, 1)] for z in range(levels)]
        )
        self.table = cells("zdy", self.rows @ self.shares)

    def bounds(self, value, more=()):
        rows = np.array([*self.rows.reshape(-1, len(self.shares)), *more], float)
        return [sign * linprog(sign * value, A_eq=rows, b_eq=rows @ self.shares).fun for sign in (1.0, -1.0)]


@pytest.mark.parametrize("seed", range(4))
def test_an_instrument_matches_the_programme_over_all_types(seed):
    types = Types(seed)
    found = audit(types.table, INSTRUMENT)
    assert found.harm == pytest.approx(types.bounds(types.harmed), abs=1e-8)
    assert found.benefit == pytest.approx(types.bounds(types.outcome[0] < types.outcome[1]), abs=1e-8)
    assert found.effect == pytest.approx(types.bounds(types.outcome[1] - types.outcome[0]), abs=1e-8)

    flipped = audit(types.table, INSTRUMENT, good_outcome=0)
    assert (flipped.harm, flipped.effect) == (pytest.approx(found.benefit), pytest.approx(found.effect))

    treated = types.took.mean(axis=0)
    among = audit(types.table, INSTRUMENT, subgroup={"d": 1})
    assert among.harm == pytest.approx(np.divide(types.bounds(treated * types.harmed), treated @ types.shares))

    helped = types.outcome[0] < types.outcome[1]
    changed = (types.took[0] * helped + (1 - types.took[1:]).sum(axis=0) * types.harmed) / 3
    policy = audit(types.table, INSTRUMENT, policy=lambda z: z > 0, baseline="given")
    assert policy.harm == pytest.approx(types.bounds(changed), abs=1e-8)
    assert_witnesses(policy, types.table, do={"d": lambda z: 1 * (z > 0)}, baseline=None)

    trial = cells("dy", [[1 - each @ types.shares, each @ types.shares] for each in types.outcome])
    both = audit(types.table, INSTRUMENT, trial=trial)
    assert both.harm == pytest.approx(types.bounds(types.harmed, types.outcome), abs=1e-8)
    assert [step.assumed for step in both.steps] == ["nothing", "the graph", "the trial"]
    for witness in both.witnesses.values():
        assert_same_table(trial.query("d == 1"), population(witness.do(d=1)))


@pytest.mark.parametrize("seed", range(3))
def test_monotone_assumptions_and_what_each_bought(seed):
    types = Types(seed, allowed=lambda took, outcome: list(took) == sorted(took) and outcome[0] >= outcome[1])
    found = audit(types.table, INSTRUMENT, monotone=["z -> d", "d -| y"])
    assert found.harm == pytest.approx(types.bounds(types.harmed), abs=1e-8)
    assert found.benefit == (0, 0)
    assert [step.assumed for step in found.steps] == ["nothing", "the graph", "monotone z -> d", "monotone d -| y"]
    assert found.steps[1].harm == audit(types.table, INSTRUMENT).harm
    assert np.ptp(found.steps[0].harm) > np.ptp(found.steps[1].harm) >= np.ptp(found.harm)
    assert_witnesses(found, types.table)
    assert all(each.monotonicity("d", "z").holds for each in found.witnesses.values())


def test_records_and_a_trial_give_tian_and_pearls_bounds():
    records = [[300, 200], [100, 400]]
    found = audit(cells("dy", records), "d -> y; d <-> y", trial=cells("dy", [[40, 60], [55, 45]]))
    assert found.benefit == pytest.approx(tian_pearl_bounds(0.45, 0.6, records).necessity_and_sufficiency)


def test_missing_outcomes_may_be_anything():
    table = cells("dy", [[10, 80, 10], [30, 50, 20]]).replace({"y": {2: np.nan}})
    found = audit(table, "d -> y")
    assert found.harm == pytest.approx((0.8 - 0.7, 0.5))
    assert found.effect == pytest.approx((0.5 - 0.9, 0.7 - 0.8))
    assert found.sharp and any("missing for 15%" in each for each in found.warnings)
    for end, witness in zip(found.harm, found.witnesses.values(), strict=True):
        shown = population(witness)
        assert_same_table(table.fillna(-1), shown.assign(y=shown["y"].where(shown["y recorded"], -1)))
        assert harm_of(witness) == pytest.approx(end)


def test_a_cause_of_dropout_narrows_the_bounds():
    table = cells("zdy", [[[20, 80, 0], [40, 60, 0]], [[10, 40, 50], [20, 30, 50]]]).replace({"y": {2: np.nan}})
    assert audit(table, "z -> d -> y").harm == pytest.approx((0.2, 0.4))


def test_an_empty_cell_widens_the_bounds():
    table = cells("xdy", [[[50, 150], [0, 0]], STRATA[1]])
    found = audit(table[table[WEIGHT] > 0], COVARIATE)
    assert found.harm == pytest.approx((0, (200 * 0.75 + 700 * 0.2) / 900))
    assert any("Nobody in the records has 1 of" in each for each in found.warnings)
    assert_witnesses(found, table)
    everyone_treated = audit(pd.DataFrame({"d": 1, "y": [0, 1], WEIGHT: [1, 3]}), "d -> y")
    assert everyone_treated.harm == (0, 0.25)


@pytest.mark.parametrize("graph", [INSTRUMENT, COVARIATE, FRONT_DOOR, "x -> d; z -> d -> y; {x z} -> y; d <-> y"])
def test_tiny_samples_never_crash(graph):
    exact = population(random_scm(graph, 0))
    for seed, n in enumerate([1, 2, 3, 5, 8, 13]):
        table = exact.assign(**{WEIGHT: np.random.default_rng(seed).multinomial(n, exact[WEIGHT])})
        found = audit(table[table[WEIGHT] > 0], graph, resamples=20)
        interval = found.intervals["harm"]
        assert 0 <= interval.low <= found.harm.low <= found.harm.high <= interval.high <= 1
        assert harm_of(found.witnesses["high"]) == pytest.approx(found.harm.high, abs=1e-7)


def test_a_policy_from_a_column_and_a_subgroup():
    table = cells("xdy", STRATA).assign(rule=lambda rows: 1 - rows["x"])
    assert audit(table, COVARIATE, policy="rule").harm == pytest.approx((0.3 * 0.35, 0.3 * 0.6))
    assert audit(table, COVARIATE, policy="rule", baseline="rule").harm == (0, 0)
    assert audit(table, COVARIATE, subgroup={"x": 0}).harm == pytest.approx((0.35, 0.6))


def test_at_the_time_limit_both_ranges_are_given():
    graph = "d -> m -> y; d -> y"
    table = population(random_scm(graph, 0, {"m": 3}))
    hurried = audit(table, graph, time_limit=0)
    assert not hurried.sharp and "sharp" not in hurried.summary().lower()
    assert any("`time_limit`" in each for each in hurried.warnings)
    inner = hurried.inner["harm"]
    final = audit(table, graph, time_limit=200)
    assert final.sharp
    assert hurried.harm.low <= final.harm.low <= inner.low + 1e-9
    assert inner.high - 1e-9 <= final.harm.high < hurried.harm.high
    assert harm_of(hurried.witnesses["high"]) == pytest.approx(inner.high)


def test_bounds_that_merge_hidden_causes_are_not_called_sharp():
    graph = "a -> b -> d -> m -> y; b <-> d; d <-> m; m <-> y"
    model = random_scm(graph, 0)
    found = audit(population(model), graph)
    assert found.harm.low <= harm_of(model) <= found.harm.high
    assert not found.sharp and found.inner["harm"] is None
    assert any("one hidden cause for all" in each for each in found.warnings)


def test_many_strata_with_hidden_confounding_match_the_natural_bounds():
    counts = np.random.default_rng(0).integers(1, 50, (300, 2, 2))
    found = audit(cells("xdy", counts), "x -> d -> y; x -> y; d <-> y", resamples=20)
    most = (counts[:, 0, 1] + counts[:, 1, 0]).sum() / counts.sum()
    assert found.sharp and found.harm == pytest.approx((0, most))
    assert 0 < found.intervals["harm"].high - most < 4 * np.sqrt(0.25 / counts.sum())
