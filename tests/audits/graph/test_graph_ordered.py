"""Ordered outcomes against hand calculation, a linear programme over all response types, and SCMs."""

import itertools
from functools import partial
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linprog

from audits.graph import audit_graph
from audits.graph.estimator import Estimator
from scenarios import Scenario, run_scenario
from scenarios.models.graph import WEIGHT, RandomGraph, population, random_scm
from scm.bounds.clock import OutOfTime

NUMBERS = np.array([-2.0, 0.5, 1.0, 6.0])
INSTRUMENT = "z -> d -> y; d <-> y"
WITH_COVARIATE = "z -> d -> y; x -> {d y}; d <-> y"


def cells(names, counts, numbers=NUMBERS):
    """A place of y beyond the numbers holds those whose outcome is missing."""
    counts = np.array(counts)
    frame = pd.DataFrame(np.indices(counts.shape).reshape(counts.ndim, -1).T, columns=list(names))
    return frame.assign(y=np.append(numbers, np.nan)[frame["y"]], **{WEIGHT: counts.ravel()})


def audit(table, graph, **options):
    options = {"higher_is": "better", "weight": WEIGHT, "resamples": 0} | options
    return audit_graph(table, graph=graph, treatment="d", outcome="y", **options)


def payoffs(before, after, higher_is):
    gain = (after - before) * (1 if higher_is == "better" else -1)
    amounts = {"expected_harm": np.maximum(-gain, 0), "expected_benefit": np.maximum(gain, 0)}
    return {"harm": gain < 0, "benefit": gain > 0, "effect": after - before, **amounts}


def assert_brute_force(found, rows, shares, values):
    """The least and the most of each mean, over all shares of the types that give the same `rows`."""
    rows = np.array([np.ones(len(shares)), *rows], float)
    solve = partial(linprog, A_eq=rows, b_eq=rows @ shares, options={"primal_feasibility_tolerance": 1e-10})
    assert found.sharp
    assert found.bounds.keys() == values.keys()
    for name, value in values.items():
        ends = [sign * solve(sign * value).fun for sign in (1.0, -1.0)]
        assert found.bounds[name] == approx(ends, abs=1e-7), name
        assert found.inner[name] == approx(ends, abs=1e-7), name


def test_the_reference_trial():
    found = audit(cells("dy", [[40, 20, 40], [20, 60, 20]], [1, 2, 3]), "d -> y")
    assert found.bounds == dict.fromkeys(found.bounds, (0.2, 0.6)) | {"effect": (0, 0)}
    assert found.unsafe_because


def test_uneven_gaps_move_the_means_and_not_the_shares():
    """Kept ranks: 0.2 fall by 9 and 0.2 rise by 1. Reversed: 0.2 each fall by 10, by 9 and not at all, or rise."""
    found = audit(cells("dy", [[40, 20, 40], [20, 60, 20]], [0, 1, 10]), "d -> y")
    assert (found.harm, found.effect) == ((0.2, 0.6), (-1.6, -1.6))
    assert (found.expected_harm, found.expected_benefit) == ((1.8, 3.8), (0.2, 2.2))


@pytest.mark.parametrize("higher_is", ["better", "worse"])
@pytest.mark.parametrize(("graph", "strata"), [("d -> y", 1), ("x -> {d y}; d -> y", 3)])
def test_a_trial_and_a_measured_confounder_against_all_response_types(graph, strata, higher_is):
    """Only the treated reach the top level, and only the untreated the lowest."""
    rng = np.random.default_rng(strata)
    x, *y = np.indices((strata, 4, 4)).reshape(3, -1)
    shares = rng.dirichlet(np.full(len(x), 0.5)) * (y[0] < 3) * (y[1] > 0)
    shares /= shares.sum()
    rows = np.array([[[(x == s) & (y[d] == k) for k in range(4)] for d in (0, 1)] for s in range(strata)])
    table = cells("xdy", rows @ shares * rng.dirichlet([3, 3], strata)[..., None])
    found = audit(table, graph, higher_is=higher_is, weights_are="shares")
    assert_brute_force(found, rows.reshape(-1, len(x)), shares, payoffs(*NUMBERS[y], higher_is))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"higher_is": "worse", "monotone": "z -> d"},
        {"monotone": "d -> y"},
        {"higher_is": "worse", "monotone": ["d -> y", "z -> d"]},
        {"policy": lambda x: x},
        {"baseline": "given", "higher_is": "worse"},
        {"subgroup": {"x": 1}, "treated": 0, "control": 1},
        {"subgroup": {"d": 1, "y": [0.5, 1.0]}},
        {"trial": True, "baseline": "given"},
        {"missing": True},
        {"missing": True, "trial": True, "monotone": "d -| y", "policy": lambda x: x},
    ],
)
def test_an_instrument_with_each_flag_against_all_response_types(options):
    options = {"higher_is": "better"} | options
    missing = options.pop("missing", False)
    types = np.indices((2, 2, 2, 4, 4, 1 + missing, 1 + missing)).reshape(7, -1)
    x, d0, d1, y0, y1, *lost = types
    rules = {"z -> d": d0 <= d1, "d -> y": y0 <= y1, "d -| y": y0 >= y1}
    allowed = np.all([x >= 0, *(rules[each] for each in np.ravel(options.get("monotone", [])))], axis=0)
    x, d0, d1, y0, y1, *lost = types[:, allowed]
    shares = np.random.default_rng(1).dirichlet(0.1 + 0.6 * (d0 < d1))
    shown = [np.where(gone, 4, np.where(d, y1, y0)) for d, gone in zip((d0, d1), lost, strict=True)]
    grid = itertools.product((0, 1), (0, 1), (0, 1), range(4 + missing))
    rows = [((d0, d1)[z] == d) & (x == s) & (shown[z] == k) for z, s, d, k in grid]
    table = cells("zxdy", (rows @ shares).reshape(2, 2, 2, -1) / 2)
    if options.get("trial"):
        arms = [(x == s) & ((y0, y1)[d] == k) for s, d, k in np.ndindex(2, 2, 4)]
        options["trial"] = cells("xdy", (arms @ shares).reshape(2, 2, 4) / 2)
        rows += arms
    totals = dict.fromkeys(payoffs(y0, y1, "better"), 0.0)
    size = 0.0
    for own in (d0, d1):
        seen = {"x": x, "d": own, "y": NUMBERS[np.where(own, y1, y0)]}
        inside = np.all([x >= 0, *(np.isin(seen[name], each) for name, each in options.get("subgroup", {}).items())], 0)
        before = own if "baseline" in options else options.get("control", 0)
        after = x if "policy" in options else options.get("treated", 1)
        values = payoffs(*(NUMBERS[np.where(arm, y1, y0)] for arm in (before, after)), options["higher_is"])
        totals = {name: total + values[name] * inside for name, total in totals.items()}
        size += shares @ inside
    found = audit(table, WITH_COVARIATE, weights_are="shares", **options)
    assert_brute_force(found, rows, shares, {name: total / size for name, total in totals.items()})


@pytest.mark.parametrize("graph", [INSTRUMENT, "x -> {d y}; d -> y", "d -> m -> y; d <-> y"])
def test_a_models_truth_lies_inside_and_each_witness_has_its_end(graph):
    model = random_scm(graph, 0, {"y": 3})
    table = population(model)
    found = audit(table, graph, higher_is="worse", time_limit=200)

    def truth(world):
        return world.harm("y", {"d": 1}, baseline={"d": 0}, utility={0: 0, 1: -1, 2: -2}, method="exact")

    assert found.harm.low <= truth(model).harmed.value <= found.harm.high
    assert found.expected_harm.low <= truth(model).expected_harm.value <= found.expected_harm.high
    for end in ("low", "high"):
        assert truth(found.witnesses[end]).harmed.value == approx(getattr(found.harm, end), abs=1e-7)
        witness = found.witnesses[f"expected_harm_{end}"]
        assert truth(witness).expected_harm.value == approx(getattr(found.expected_harm, end), abs=1e-7)
        assert population(witness).to_numpy() == approx(table.to_numpy(), abs=1e-7)


@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e12)])
def test_the_units_of_the_outcome_do_not_reach_the_solver(factor, shift):
    counts = np.random.default_rng(0).multinomial(600, population(random_scm(INSTRUMENT, 1, {"y": 4}))[WEIGHT])
    plain, scaled = (
        audit(cells("zdy", counts.reshape(2, 2, 4), numbers), INSTRUMENT, resamples=20)
        for numbers in (NUMBERS, shift + factor * NUMBERS)
    )
    assert scaled.sharp
    for name, bounds in plain.bounds.items():
        unit = 1 if name in ("harm", "benefit") else factor
        assert np.divide(scaled.bounds[name], unit) == approx(bounds)
        assert np.divide(scaled.intervals[name], unit) == approx(plain.intervals[name], abs=0.05)


def test_the_finest_gap_that_is_allowed_is_still_resolved():
    """The top level is as common in both arms, so the least loss is that of the 0.2 who must fall from 1 to 0."""
    found = audit(cells("dy", [[20, 70, 10], [40, 50, 10]], [0, 1, 100_000]), "d -> y")
    assert found.expected_harm == approx((0.2, 0.1 * 100_000 + 0.3), abs=1e-6)


def test_two_levels_give_the_answer_of_a_binary_outcome():
    table = cells("zdy", [[[60, 140], [20, 30]], [[30, 40], [90, 110]]], [0, 1])
    binary = audit(table, INSTRUMENT, higher_is=None, good_outcome=0, resamples=20)
    ordered = audit(table, INSTRUMENT, higher_is="worse", resamples=20)
    assert binary.expected_harm is None
    assert ordered.expected_harm == approx(binary.harm)
    for name, bounds in binary.bounds.items():
        assert ordered.bounds[name] == approx(bounds)
        assert ordered.intervals[name] == approx(binary.intervals[name], abs=0.01)


def test_with_no_time_each_person_may_have_any_level_that_was_not_seen(monkeypatch):
    monkeypatch.setattr(Estimator, "set_up", Mock(side_effect=OutOfTime))
    found = audit(cells("dy", [[10, 20, 20, 0], [5, 15, 20, 10]], [0, 1, 10]), "d -> y")
    # The untreated may fall to 0, the treated may have fallen from 10, and the 10 with no outcome from 10 to 0.
    assert found.harm == approx((0, (40 + 20 + 10) / 100))
    assert found.expected_harm == approx((0, (20 + 200 + 50 + 135 + 100) / 100))
    assert found.expected_benefit == approx((0, (100 + 180 + 15 + 200 + 100) / 100))
    assert found.effect == approx((-5.05, 5.95))


def test_the_interval_of_the_change_in_the_mean_is_near_walds_also_with_sampling_weights():
    counts = np.array([[400, 200, 400], [200, 600, 200]])
    numbers = np.array([0, 1, 10])
    table = cells("dy", counts, numbers)
    margin = 1.96 * np.sqrt(sum(np.cov(numbers, fweights=arm) for arm in counts) / 1000)
    rows = table.loc[table.index.repeat(table[WEIGHT])].assign(**{WEIGHT: 2.5})
    for found in (audit(table, "d -> y", resamples=60), audit(rows, "d -> y", resamples=60, weights_are="sampling")):
        assert found.intervals["effect"] == approx((-1.6 - margin, -1.6 + margin), abs=0.2 * margin)


def test_the_intervals_cover_only_if_a_level_that_the_sample_missed_is_listed():
    """One in 200 of the treated falls to -100, so most samples of 40 an arm have nobody there."""
    numbers = [-100, 1, 2]
    shares = [[0, 0.5, 0.5], [0.005, 0.495, 0.5]]
    most = 0.005 * 102 + 0.495
    held = {"listed": 0, "not listed": 0}
    for seed in range(8):
        table = cells("dy", np.random.default_rng(seed).multinomial(40, shares), numbers)
        for how, order in (("listed", {"y": numbers}), ("not listed", None)):
            found = audit(table[table[WEIGHT] > 0], "d -> y", order=order, resamples=20, seed=seed)
            held[how] += found.intervals["expected_harm"].high >= most
    assert held["listed"] == 8
    assert held["not listed"] <= 4


def test_the_gate_opens_only_if_few_can_end_worse_off():
    better = cells("dy", [[5000, 5000, 0], [0, 5000, 5000]], [1, 2, 3])
    assert audit(better, "d -> y", resamples=20).unsafe_because == []
    worse = audit(better, "d -> y", resamples=20, higher_is="worse")
    assert (worse.harm, worse.expected_harm, worse.effect) == ((0.5, 1), (1, 1), (1, 1))
    assert worse.unsafe_because
    assert worse.summary().count("Yes. The share harmed is 50.0% to 100.0%") == 1
    contradicted = audit(better, "d -> y", monotone="d -| y")
    assert (contradicted.falsified, contradicted.expected_harm) == (True, None)
    assert contradicted.unsafe_because
    assert "No answer" in contradicted.summary()
    assert contradicted.report().brief.next_step.startswith("Reconsider the first assumption that fails")


def test_a_scenario_holds_the_bounds_against_the_truth_of_an_ordered_world():
    parameters = {"graph": "d -> y", "levels": {"y": 4}, "higher_is": "worse"}
    truth = RandomGraph(**parameters).simulation(0).truth
    assert truth["expected_harm"].value > truth["harm"].value > 0
    fields = {"name": "ordered", "model": "graph", "parameters": parameters, "replications": 1}
    run = run_scenario(Scenario.of(fields | {"audits": ["bounds", "loss-bounds"]}), jobs=1)
    assert run.to_frame().query("measure == 'validity'")["value"].tolist() == [1, 1]
