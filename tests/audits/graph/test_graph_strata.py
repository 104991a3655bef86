"""Many covariates that play one part are audited as the strata that occur."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

from audits.graph import audit_graph, strata
from scm.bounds import as_graph
from scm.bounds.problem import Problem

ASKED = {"treatment": "d", "outcome": "y", "good_outcome": 1, "resamples": 0}
NAMES = [f"x{place}" for place in range(14)]
ALL = "{" + " ".join(NAMES) + "}"
RELATED = "u [latent]; u -> {a b c}; {a b c} -> {d y}; d -> y"


def people(count, names, kinds):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(kinds, len(names)))[np.arange(count) % kinds], columns=names)
    return table.assign(d=rng.integers(2, size=count), y=rng.integers(2, size=count))


@pytest.mark.parametrize(("count", "more"), [(200, f"u [latent]; u -> {ALL}"), (40, "")])
def test_fourteen_confounders_give_frechets_bounds_with_work_for_the_filled_strata(monkeypatch, count, more):
    table = people(count, NAMES, 40)
    sizes = []
    fit_rows = Problem.fit_rows
    monkeypatch.setattr(Problem, "fit_rows", lambda own, *rows: sizes.append(len(rows[0])) or fit_rows(own, *rows))
    found = audit_graph(table, graph=f"{ALL} -> {{d y}}; d -> y; {more}", **ASKED)
    good = table.pivot_table("y", NAMES, "d")
    shares = table.groupby(NAMES).size() / count
    low = (good[0].fillna(0) - good[1].fillna(1)).clip(0) @ shares
    high = np.minimum(good[0].fillna(1), 1 - good[1].fillna(0)) @ shares
    assert found.harm == pytest.approx((low, high))
    assert max(sizes) == 40 * (1 + 2 + 4)
    assert any("tested, but not imposed" in each for each in found.warnings) == (not more)


def test_the_claims_of_the_graph_about_joined_covariates_are_still_tested():
    table = people(300, NAMES[:10], 300).assign(x1=lambda rows: rows["x0"])
    found = audit_graph(table, graph="{" + " ".join(NAMES[:10]) + "} -> {d y}; d -> y", **ASKED)
    assert found.falsified and "x1 is independent of x0" in found.contradicted


@pytest.mark.parametrize(
    "options",
    [
        {"subgroup": {"b": 1, "d": 0, "c": 0}},
        {"policy": lambda c, d, a: (a + d > c) * 1, "baseline": "b"},
        {"graph": f"{RELATED}; u -> {{d y}}; z -> d", "monotone": "z -> d"},
        {"graph": "a -> b -> c; a -> c; {a b c} -> {d y}; d -> y", "monotone": "a -> y"},
        {"graph": "u [latent]; u -> {a b c}; {a b c} -> d -> y; d <-> y"},
        {"graph": "u [latent]; u -> {a b c}; {a b c} -> d -> y; d <-> y", "trial": ["d", "y"]},
        {"graph": f"{RELATED}; d <-> y", "trial": ["a", "b", "c", "d", "y"]},
        {"weight": "w", "weights_are": "sampling", "resamples": 20},
    ],
)
def test_joining_changes_no_bound(monkeypatch, options):
    cells = pd.DataFrame(itertools.product([0, 1], repeat=6), columns=[*"abczdy"]).query("a + b + c != 1")
    table = cells.loc[cells.index.repeat(3 + cells["y"] * (2 * cells["a"] + cells["d"]) + cells["b"])]
    table = pd.concat([table.assign(z=0), table.assign(z=1)]).assign(w=lambda rows: 1.5 + rows["y"])
    options = ASKED | {"graph": RELATED} | options
    if "trial" in options:
        options["trial"] = pd.concat([table.assign(d=0), table.assign(d=1)])[options["trial"]]
    apart = audit_graph(table, **options)
    monkeypatch.setattr(strata, "_FEW", 1)
    together = audit_graph(table, **options)
    for name, bounds in apart.bounds.items():
        assert together.bounds[name] == pytest.approx(bounds, abs=1e-7)
    assert apart.harm and together.sharp and together.graph == apart.graph
    assert together.intervals.get("harm", 0) == pytest.approx(apart.intervals.get("harm", 0), abs=0.1)


def test_a_witness_has_the_covariates_and_not_their_stratum(monkeypatch):
    monkeypatch.setattr(strata, "_FEW", 1)
    table = people(60, [*"abc"], 5).assign(a=lambda rows: rows["a"].map({0: "west", 1: "east"}))
    found = pickle.loads(pickle.dumps(audit_graph(table, graph=RELATED, **ASKED)))
    for end, world in zip(found.harm, found.witnesses.values(), strict=True):
        own = as_graph(world.graph()).measured()
        assert set(own.edges) == set(found.graph.edges) and len(own.confounded) == 3
        units = world.draw(20_000)
        untreated, treated = (world.do({"d": arm}).run(units)["y"] for arm in (0, 1))
        assert np.mean(untreated > treated) == pytest.approx(end, abs=0.015)
        drawn = world.run(units).observed().value_counts([*"abcdy"], normalize=True)
        assert drawn.sub(table.value_counts([*"abcdy"], normalize=True), fill_value=0).abs().max() < 0.01


@pytest.mark.parametrize("options", [{"subgroup": {"a": 1}}, {"policy": lambda a, z: a * z}])
def test_a_question_may_read_a_joined_covariate_that_has_one_value(monkeypatch, options):
    table = people(200, [*"bc"], 20).assign(a=1, z=np.arange(200) // 100)
    options = ASKED | {"graph": f"{RELATED}; z -> d"} | options
    apart = audit_graph(table, **options)
    monkeypatch.setattr(strata, "_FEW", 1)
    assert apart.harm and audit_graph(table, **options).harm == pytest.approx(apart.harm)
