"""How often each design's 95% interval covers in simulated null worlds, and in a world that breaks its assumption.

Treatment does nothing in any of them, so the true change is 0. Run it with the number of worlds and, if wanted, words
that pick some designs: `python benchmarks/opm_designs.py 1000 cluster`. It prints one row as each design ends.
A broken assumption is tried in a tenth as many worlds with four times the people, where its bias shows clearly.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from measure import report
from scipy.special import expit

from audits.opm import audit_logs, audit_opm

PEOPLE = 800
POLICY = {"treatment": "arm", "outcome": "y", "historic": "all", "treat": "above", "score": "score", "threshold": 0.5}
BINARY = POLICY | {"good_outcome": 1}
NUMERIC = POLICY | {"higher_is": "better"}
EVENTS = POLICY | {"good_outcome": 0, "time": "time", "horizon": 1}


def world(rng, n, *, outcome="binary", confounded=False, dropout=False, clusters=0, nested=True, unequal=False):
    """`x` affects the outcome, and where asked for treatment and loss to follow-up. The score sees only `z`."""
    x, z, noise = rng.normal(size=(3, n))
    rows = pd.DataFrame({"x": x, "z": z, "noise": noise, "score": expit(z)})
    arm = rng.random(n) < (expit(0.7 * x + 0.3 * z - 0.2) if confounded else 0.5)
    index = x + 0.6 * z
    if clusters:
        sizes = np.linspace(1, 5 if unequal else 1, clusters)
        rows["site"] = site = rng.choice(clusters, n, p=sizes / sizes.sum())
        if nested:
            arm = (rng.permutation(clusters) % 2 == 0)[site]
        index = index + 0.5 * rng.normal(size=(clusters, 2))[site, arm * int(not nested)]
    rows["arm"] = arm
    if outcome in ("binary", "numeric"):
        y = rng.random(n) < expit(index) if outcome == "binary" else index + 0.3 * x**2 + rng.normal(size=n)
        return rows.assign(y=np.where(dropout & (rng.random(n) < expit(1.2 * x * arm - 1.3)), np.nan, y))
    event = rng.exponential(2 * np.exp(-0.7 * index))
    rival = rng.exponential(3 * np.exp(-0.3 * x)) if outcome == "competing" else np.full(n, np.inf)
    lost = rng.exponential(2 * np.exp(-0.8 * x * arm * dropout))
    ends = np.array([lost, event, rival])
    return rows.assign(time=ends.min(axis=0), y=ends.argmin(axis=0))


def trial(rows, **options):
    return audit_opm(rows, sweep=0, **options)


def logs(rows, **options):
    return audit_logs(rows, period="arm", treatment="given", outcome="y", good_outcome=1, **options)


def with_given(rng, n, **options):
    return world(rng, n, **options).assign(given=1)


ADJUSTED = {"covariates": ["x"]}
OBSERVED = {"confounders": ["x"]}
BLIND = {"confounders": ["noise"]}
FITTED = BINARY | {"score": None, "threshold": None, "share": 0.5}
SITES = {"cluster": "site"}
GIVEN = {"historic": "given"}

# Each design: its world, its audit's arguments, and those of an audit whose assumption that world breaks.
DESIGNS = {
    "numeric": ({"outcome": "numeric"}, NUMERIC, None),
    "numeric, dropout explained": ({"outcome": "numeric", "dropout": True}, NUMERIC | ADJUSTED, NUMERIC),
    "covariates": ({}, BINARY | ADJUSTED, None),
    "dropout explained": ({"dropout": True}, BINARY | ADJUSTED, BINARY),
    "censoring": ({"outcome": "event"}, EVENTS, None),
    "competing events": ({"outcome": "competing"}, EVENTS | {"competing": [2]}, None),
    "censoring explained": ({"outcome": "event", "dropout": True}, EVENTS | ADJUSTED, EVENTS),
    "6 randomised clusters": ({"clusters": 6}, BINARY | SITES, BINARY),
    "20 unequal randomised clusters": ({"clusters": 20, "unequal": True}, BINARY | SITES, BINARY),
    "8 clusters with both arms": ({"clusters": 8, "nested": False}, BINARY | SITES, BINARY),
    "10 randomised clusters, covariates": ({"clusters": 10}, BINARY | SITES | ADJUSTED, BINARY | ADJUSTED),
    "observational": ({"confounded": True}, BINARY | OBSERVED, BINARY | BLIND),
    "observational, care as given": ({"confounded": True}, BINARY | OBSERVED | GIVEN, None),
    "observational, numeric": ({"confounded": True, "outcome": "numeric"}, NUMERIC | OBSERVED, NUMERIC | BLIND),
    "observational, censoring": ({"confounded": True, "outcome": "event", "dropout": True}, EVENTS | OBSERVED, None),
    "observational, 12 clusters": (
        {"confounded": True, "clusters": 12, "nested": False},
        BINARY | OBSERVED | SITES,
        BINARY | OBSERVED,
    ),
    "fitted score": ({}, FITTED | {"features": ["x", "z"]}, None),
    "fitted score with no signal": ({}, FITTED | {"features": ["noise"]}, None),
}
LOGS = {
    "logs, 6 clusters": {"clusters": 6},
    "logs, 20 unequal clusters": {"clusters": 20, "unequal": True},
    "logs, 8 clusters in both periods": {"clusters": 8, "nested": False},
}


def coverage(draw, audit, worlds, n=PEOPLE):
    """The share of worlds whose interval holds 0, and the share with no false verdict."""
    covered = calm = 0
    for seed in range(worlds):
        found = audit(draw(np.random.default_rng(seed), n))
        covered += found.outcome_change.low <= 0 <= found.outcome_change.high
        calm += getattr(found, "verdict", None) not in ("harmful", "beneficial", "unidentified")
    return covered / worlds, calm / worlds


def measure(name, draw, audit, options, broken, worlds):
    share, calm = coverage(draw, partial(audit, **options), worlds)
    report(f"{name}: points from 95% coverage ({share:.1%})", abs(round(100 * share - 95, 6)), at_most=2)
    if audit is trial and calm != share:
        report(f"{name}: false verdicts, %", 100 * (1 - calm))
    if broken is not None:
        share, _ = coverage(draw, partial(audit, **broken), max(worlds // 10, 1), 4 * PEOPLE)
        report(f"{name}, with its assumption broken: coverage, %", 100 * share, at_most=90)


def main(worlds, words):
    def is_wanted(name):
        return not words or any(word in name for word in words)

    for name in filter(is_wanted, LOGS):
        measure(name, partial(with_given, **LOGS[name]), logs, SITES, {}, worlds)
    for name in filter(is_wanted, DESIGNS):
        settings, options, broken = DESIGNS[name]
        measure(name, partial(world, **settings), trial, options, broken, worlds)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000, sys.argv[2:])
