import numpy as np
import pandas as pd
import pytest

from audits.cutoff import audit_cutoff


@pytest.fixture
def records():
    """Simulated people whose outcome `y` jumps by `effect` at 0. `took` jumps by 0.7, and moves `fuzzy`."""

    def draw(n=3000, seed=0, effect=1.0):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, n)
        age = rng.normal(size=n)
        took = 1 * (rng.random(n) < 0.15 + 0.7 * (x > 0))
        base = np.sin(2 * x) + x**2 * (x > 0) + 0.5 * age + 0.5 * rng.normal(size=n)
        columns = {"x": x, "y": base + effect * (x > 0), "took": took, "fuzzy": base + effect * took, "age": age}
        return pd.DataFrame(columns | {"site": rng.integers(150, size=n), "ward": rng.choice(list("abc"), n)})

    return draw


@pytest.fixture
def audit():
    def run(table, **flags):
        plain = {"score": "x", "threshold": 0, "treat": "above", "outcome": "y", "higher_is": "better"}
        return audit_cutoff(table, **plain | flags)

    return run
