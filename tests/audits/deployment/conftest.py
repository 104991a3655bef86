import numpy as np
import pandas as pd
import pytest

from audits import join_tables

CLASSES = ["cat", "dog", "fox", "owl"]


@pytest.fixture(scope="session")
def cases():
    """`cases(n, seed, skill)` simulates a classifier's scores, the true label and one unaided answer for each case."""

    def simulate(n, seed=0, skill=2.0):
        rng = np.random.default_rng(seed)
        truth = rng.integers(4, size=n)
        weights = np.exp(rng.normal(size=(n, 4)) + skill * np.eye(4)[truth])
        answers = np.where(rng.random(n) < 0.7, truth, rng.integers(4, size=n))
        frame = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), columns=CLASSES)
        names = np.array(CLASSES)
        return frame.assign(id=[f"{row:05}" for row in range(n)], truth=names[truth], said=names[answers])

    return simulate


@pytest.fixture(scope="session")
def unaided():
    def join(frame, **options):
        return join_tables(frame, frame, id="id", label="truth", prediction="said", classes=CLASSES, **options)

    return join


@pytest.fixture(scope="session")
def trial():
    """Treatment helps those with a risk above a half, and hurts the others."""
    rng = np.random.default_rng(0)
    risk = rng.integers(10, size=3000) / 10
    arm = rng.integers(2, size=3000)
    alive = rng.random(3000) < 0.5 + arm * np.where(risk > 0.5, 0.3, -0.3)
    return pd.DataFrame({"risk": risk, "arm": arm, "alive": alive})
