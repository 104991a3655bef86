"""Whose treatment changes, outcomes that were never seen, and the checks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from audits.graph import audit_graph

COVARIATE = "x -> {d y}; d -> y"


def audit(table, graph=COVARIATE, **options):
    return audit_graph(table, graph=graph, treatment="d", outcome="y", good_outcome=1, **{"resamples": 20} | options)


def states(found):
    return {check.name: check.state for check in found.checks}


@pytest.fixture(scope="module")
def people():
    """Treatment is nearly always fatal, so harm comes close to the share who are newly treated."""
    rng = np.random.default_rng(0)
    x = rng.choice(3, 400, p=[0.1, 0.3, 0.6])
    d = 1 * (rng.random(400) < 0.7)
    y = 1 * (rng.random(400) < np.where(d, 0.02, 0.98))
    return pd.DataFrame({"x": x, "d": d, "y": y, "first": 1 * (x == 0), "early": 1 * (x < 2), "m": d ^ (x == 1)})


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ({"policy": "first"}, "x == 0"),
        ({"policy": "early", "baseline": "first", "graph": f"{COVARIATE}; d <-> y"}, "x == 1"),
        ({"baseline": "given", "graph": f"{COVARIATE}; d <-> y"}, "d == 0"),
        ({"policy": lambda x, d: d | (x == 0), "baseline": "given"}, "x == 0 and d == 0"),
        ({"policy": "first", "graph": "x -> {d m y}; d -> m -> y; d -> y", "time_limit": 0}, "x == 0"),
    ],
)
def test_nobody_is_harmed_whose_treatment_does_not_change(people, options, changed):
    found = audit(people, **options)
    count = len(people.query(changed))
    assert found.share_changed == pytest.approx(count / 400)
    assert all(step.harm.high <= count / 400 + 1e-9 for step in found.steps)
    limit = stats.binomtest(count, 400).proportion_ci().high
    for name, bounds in found.bounds.items():
        assert max(map(abs, bounds)) <= count / 400 + 1e-9
        assert max(map(abs, found.intervals[name])) <= limit + 1e-9


@pytest.mark.parametrize(
    "options",
    [
        {"policy": "nobody"},
        {"policy": "given", "baseline": "d"},
        {"policy": "first", "baseline": lambda x: 1 * (x == 0)},
        {"policy": "first", "subgroup": {"x": 2}},
        {"baseline": "given", "subgroup": {"d": 1, "y": 0}},
    ],
)
def test_with_no_change_all_is_exactly_zero(people, options):
    found = audit(people.assign(y=people.y.mask(people.index % 9 == 0)), **options)
    assert {*found.bounds.values(), *found.intervals.values()} == {(0, 0)}
    assert found.summary().startswith("No: the policy and the baseline")


def test_unseen_harm_is_allowed_for_among_the_few_whose_treatment_changes():
    """Nobody fares badly, but only 20 of the tenth who would be treated were. Their risk could be 14%."""
    table = pd.DataFrame({"x": np.arange(400) < 40, "d": np.arange(400) % 2, "y": 1})
    high = audit(table, policy="x").intervals["harm"].high
    assert 0.1 * (1 - 0.05 ** (1 / 20)) <= high <= 0.025


def test_a_mediator_that_never_varied_leaves_room_for_harm():
    """None of 50 treated people had the side effect, so 5.8% could have it."""
    table = pd.DataFrame({"d": np.arange(100) % 2, "m": 0, "y": 1})
    assert 1 - 0.05 ** (1 / 50) <= audit(table, "d -> m -> y").intervals["harm"].high < 0.2


def test_without_resamples_the_skipped_check_is_listed_and_nothing_is_called_safe():
    found = audit(pd.DataFrame({"d": np.arange(20) % 2, "y": 1}), "d -> y", resamples=0)
    assert found.harm == (0, 0) and states(found)["resampling"] == states(found)["graph fit"] == "not run"
    assert "chance was not allowed for" in found.summary() and "up to 0" not in found.summary()


def test_fewer_resamples_than_were_asked_for_are_reported(people, monkeypatch):
    monkeypatch.setattr("audits.graph.estimator._RESAMPLING_WORK", 1)
    found = audit(people, resamples=200)
    assert any("20 resamples and not 200" in each for each in found.warnings) and not found.withheld_by


def test_visits_are_not_taken_for_people():
    table = pd.DataFrame({"id": np.arange(2000) // 100, "d": np.arange(2000) // 1000, "y": 1})
    assert audit(table, "d -> y").summary().startswith("Cannot tell: the check of one row per person failed")
    assert audit(table.assign(id=table.index), "d -> y").summary().startswith("Few, if any")


def test_a_false_graph_fails_the_check_that_decides(people):
    assert [check.name for check in audit(people, "d -> y", monotone="d -> y").withheld_by] == ["graph fit"]
