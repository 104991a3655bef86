"""The time of `audit_cutoff` beside rdrobust's, and how its time and memory grow with the rows. Data are simulated."""

import contextlib
import io
import time
from functools import partial

import numpy as np
import pandas as pd
from measure import peak_bytes, report, seconds
from rdrobust import rdrobust

from audits.cutoff import audit_cutoff

ROWS = 100_000
CASES = {
    "sharp": ({}, {}),
    "whole points": ({"score": "points", "threshold": 0.5}, {"x": "points", "c": 0.5}),
    "fuzzy, with clusters and covariates": (
        {"treatment": "treated", "cluster": "site", "covariates": ["age", "weight"]},
        {"fuzzy": "treated", "cluster": "site", "covs": ["age", "weight"]},
    ),
}


def records(n):
    rng = np.random.default_rng(0)
    score, age, weight, noise = rng.normal(size=(4, n))
    treated = 1 * (rng.random(n) < 0.1 + 0.8 * (score > 0))
    outcome = np.sin(score) + 0.3 * treated + 0.5 * age + noise
    columns = {"score": score, "points": np.ceil(20 * score), "age": age, "weight": weight, "treated": treated}
    return pd.DataFrame(columns | {"outcome": outcome, "site": rng.integers(200, size=n)})


def ours(table, flags):
    plain = {"score": "score", "threshold": 0, "treat": "above", "outcome": "outcome", "higher_is": "better"}
    return audit_cutoff(table, **plain | flags)


def theirs(table, flags):
    named = {"y": "outcome", "x": "score"} | flags
    with contextlib.redirect_stdout(io.StringIO()):
        return rdrobust(**{key: value if key == "c" else table[value] for key, value in named.items()})


def main():
    small, large = records(ROWS), records(10 * ROWS)
    for name, (own, other) in CASES.items():
        jobs = (partial(ours, small, own), partial(ours, large, own))
        few, many = seconds(*jobs, clock=time.process_time)
        # With whole points, one run of rdrobust takes about a minute.
        (rival,) = seconds(partial(theirs, small, other), repeats=1 if "x" in other else 3, clock=time.process_time)
        report(f"{name}: seconds for {ROWS:,} rows, with every check", few)
        report(f"{name}: times as fast as rdrobust", rival / few, at_least=3)
        report(f"{name}: time for ten times the rows", many / few, at_most=12)
        report(f"{name}: memory for ten times the rows", peak_bytes(jobs[1]) / peak_bytes(jobs[0]), at_most=12)


if __name__ == "__main__":
    main()
