"""The time limit, on a clock that moves by a second whenever it is read."""

import itertools
import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from audits.graph import audit_graph
from scm.bounds import clock
from scm.bounds.ranges import Bounds

COUNTS = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=["z", "d", "y"]).assign(
    n=[300, 200, 100, 150, 60, 90, 250, 400]
)
ASKED = {"treatment": "d", "outcome": "y", "good_outcome": 1, "weight": "n"}


@pytest.fixture
def within(monkeypatch):
    """Runs an audit with a limit, and gives it with the seconds that it took."""

    def run(seconds, table=COUNTS, **options):
        ticks = itertools.count()
        monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=ticks.__next__, thread_time=lambda: 0.0))
        monkeypatch.setattr(clock, "LEAST_SECONDS", 0)
        return audit_graph(table, time_limit=seconds, **ASKED | options), next(ticks)

    return run


def states(audit):
    return {check.name: check.state for check in audit.checks}


@pytest.mark.parametrize(
    "options",
    [{"graph": "z -> d -> y; d <-> y", "monotone": "z -> d"}, {"graph": "d -> z -> y; d <-> y", "subgroup": {"d": 1}}],
)
def test_wherever_time_runs_out_the_bounds_hold_and_the_rest_is_named(within, options):
    whole, needed = within(1e6, resamples=20, **options)
    assert whole.sharp and states(whole)["time limit"] == "passed" and whole.intervals
    widths = set()
    for seconds in np.geomspace(1, needed / 2, 14).round():
        cut, took = within(seconds, resamples=20, **options)
        assert took <= seconds + 25
        for name, bounds in cut.bounds.items():
            assert bounds.low - 1e-6 <= whole.bounds[name].low <= whole.bounds[name].high <= bounds.high + 1e-6
            assert name not in cut.sharp_quantities or bounds == pytest.approx(whole.bounds[name], abs=1e-6)
        assert cut.harm.high <= cut.steps[0].harm.high + 1e-9
        assert (states(cut)["tightness"] == "passed") == cut.sharp
        assert not cut.intervals and states(cut)["resampling"] == "not run"
        (left_out,) = (check.detail for check in cut.checks if check.name == "time limit")
        assert "confidence intervals" in left_out and ("witnesses" in left_out) == (not cut.witnesses)
        assert ("bounds assuming" in left_out) == (len(cut.steps) < len(whole.steps))
        assert json.dumps(cut.to_dict(), allow_nan=False) and any("`time_limit`" in each for each in cut.warnings)
        widths.add(round(cut.effect.high - cut.effect.low, 6))
    assert len(widths) > 1


def test_the_resamples_that_there_was_time_for_give_an_interval(within):
    whole, needed = within(1e6, graph="d -> y", resamples=60)
    cut, _ = within(0.7 * needed, graph="d -> y", resamples=60)
    assert states(whole)["resampling"] == "passed" and states(cut)["resampling"] == "failed"
    assert cut.intervals["harm"] == pytest.approx(whole.intervals["harm"], abs=0.02)


def test_nothing_is_called_safe_on_a_graph_that_was_not_tested(within):
    shares = COUNTS.assign(n=[0.495, 0.001, 0.001, 0.003, 0.001, 0.003, 0.001, 0.495])
    cut, _ = within(0, shares, graph="z -> d -> y")
    assert cut.harm.high < 0.01 and states(cut)["graph fit"] == "not run"
    assert [check.name for check in cut.withheld_by] == ["time limit"]
    assert within(math.inf, shares, graph="z -> d -> y")[0].falsified


@pytest.mark.parametrize(
    "options",
    [{}, {"subgroup": {"y": 0}}, {"subgroup": {"z": 1}, "baseline": "given"}, {"policy": "z", "good_outcome": 0}],
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_with_no_time_the_bounds_are_those_of_a_graph_that_assumes_nothing(within, options, has_gaps):
    table = pd.concat([COUNTS, COUNTS.assign(y=np.nan, n=range(10, 90, 10))]) if has_gaps else COUNTS
    options = options | {"graph": "z -> {d y}; d -> y; z <-> {d y}; d <-> y", "resamples": 0}
    cut, _ = within(0, table, **options)
    solved, _ = within(math.inf, table, **options)
    assert cut.method == "closed form without the graph" and not cut.sharp
    for name, bounds in cut.bounds.items():
        if solved.sharp:
            assert bounds == pytest.approx(solved.bounds[name])
        assert bounds.low - 1e-9 <= solved.inner[name].low <= solved.inner[name].high <= bounds.high + 1e-9
    assert "no time to use the graph for harm, benefit and effect." in " ".join(cut.summary().split())


def test_a_lower_bound_within_the_solvers_tolerance_is_not_called_harm(within):
    found, _ = within(math.inf, graph="d -> y", resamples=0)
    assert replace(found, harm=Bounds(3e-13, 0.5)).summary().startswith("Possibly")
    assert replace(found, harm=Bounds(0.01, 0.5)).summary().startswith("In this sample, yes")
