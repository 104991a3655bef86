"""A slice of the benchmark of random simulated thresholds."""

import ast
from pathlib import Path

import cutoff_worlds
import pytest
from cutoff import TESTS, run_worlds
from scipy.stats import binom

# A slice is too small to show that a target is met. It fails if an audit that met it would do so badly this rarely.
RARELY = 0.005


def is_too_often(mistakes, allowed):
    mistakes = mistakes.dropna()
    return binom.sf(mistakes.sum() - 1, len(mistakes), allowed) < RARELY


@pytest.fixture(autouse=True)
def quick_truth(monkeypatch):
    monkeypatch.setattr(cutoff_worlds, "TRUTH_ROWS", 20_000)


@pytest.mark.parametrize("fixed", [{}, {"clusters": 8}, {"outcome": "rare"}, {"scores": "10 points"}], ids=str)
def test_intervals_cover_and_checks_seldom_fail(fixed):
    results = run_worlds(range(50), rows=2000, **fixed)
    assert set(results["refused"]) == {""}
    assert not is_too_often(1 - results["covered"], 0.05)
    assert not is_too_often(1 - results["compliers covered"], 0.05)
    assert not is_too_often(results["false beneficial"], 0.025)
    for name in TESTS:
        assert not is_too_often(results[f"{name} failed"], 0.01)


def test_sorting_breaks_the_intervals_and_is_caught():
    kind = {"rows": 8000, "scores": "continuous", "outcome": "normal", "effect": "none", "covariates": False}
    results = run_worlds(range(20), sorting=0.6, **kind)
    assert results["covered"].mean() < 0.5
    assert results["bunching failed"].mean() >= 0.9
    assert results["false beneficial"].sum() <= 1


@pytest.mark.parametrize("scores", ["heaped", "default"])
def test_heaps_whose_people_differ_are_caught(scores):
    kind = {"rows": 8000, "scores": scores, "outcome": "normal", "effect": "none", "covariates": False}
    results = run_worlds(range(10), odd_heaps=0.7, **kind)
    assert results["heaped scores failed"].mean() >= 0.8
    assert results["false beneficial"].sum() == 0


def test_the_generator_shares_no_code_with_the_product():
    tree = ast.parse(Path(cutoff_worlds.__file__).read_text(encoding="utf-8"))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    modules |= {each.name for node in ast.walk(tree) if isinstance(node, ast.Import) for each in node.names}
    assert not {name.split(".")[0] for name in modules} & {"audits", "scm", "scenarios"}
