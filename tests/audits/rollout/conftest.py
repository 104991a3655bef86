import numpy as np
import pandas as pd
import pytest


def draw_panel(seed=0, starts=(2, 3, 4, 5, 6, 7, 99, 99), periods=9, effect=1.0, growth=0.0, people=1, noise=1.0):
    """Wards with levels of their own, in periods that share shocks. Column `effect` is the truth for each row."""
    rng = np.random.default_rng(seed)
    ward, month, _ = np.indices((len(starts), periods, people)).reshape(3, -1)
    since = month - np.array(starts)[ward]
    true = (since >= 0) * (effect + growth * since)
    usual = 3 * rng.normal(size=len(starts))[ward] + 2 * rng.normal(size=periods)[month]
    y = usual + true + noise * rng.normal(size=len(ward))
    return pd.DataFrame({"ward": ward, "month": month, "on": 1 * (since >= 0), "y": y, "effect": true})


def draw_series(seed=0, before=48, after=12, effect=0.0, carried=0.0, swing=0.0):
    """Monthly values with a trend, a yearly swing, and noise of which a share is carried to the next month."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=before + after)
    for step in range(1, len(noise)):
        noise[step] = carried * noise[step - 1] + np.sqrt(1 - carried**2) * noise[step]
    steps = np.arange(len(noise))
    y = 0.1 * steps + swing * np.sin(2 * np.pi * steps / 12) + effect * (steps >= before) + noise
    months = pd.period_range("2015-01", periods=len(steps), freq="M").astype(str)
    return pd.DataFrame({"month": months, "on": 1 * (steps >= before), "y": y})


@pytest.fixture
def panel():
    return draw_panel


@pytest.fixture
def series():
    return draw_series


@pytest.fixture
def counted():
    """`counted("a b", {(0, 1): 3})` is a table with so many copies of each row."""
    return lambda columns, counts: pd.DataFrame(
        [row for row, count in counts.items() for _ in range(count)], columns=columns.split()
    )
