import numpy as np
import pandas as pd
import pytest

from audits.abstention import L2LoRe


@pytest.fixture(scope="session")
def loans():
    """A simulated table with integers, decimals, gaps, awkward categories, a constant column and three classes."""
    rng, n = np.random.default_rng(1), 600
    features = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": rng.normal(50, 15, n).round(1),
            "debt": rng.gamma(2, 1e-4, n),
            "region": rng.choice(["NA", "None", "東京", "=1+1"], n),
            "grade": pd.Categorical(rng.choice(["b", "a", "c"], n), ["c", "b", "a"], ordered=True),
            "owner": rng.random(n) < 0.4,
            "branch": 7,
        }
    )
    merit = (features.income - 50) / 15 + (features.age - 50) / 30 + 1.2 * (features.region == "NA") + features.owner
    labels = np.array(["no", "review", "yes"])[np.digitize(merit + rng.normal(0, 0.7, n), [0, 1.2])]
    features.loc[rng.random(n) < 0.15, "income"] = np.nan
    features.loc[rng.random(n) < 0.1, "region"] = None
    return features, labels


@pytest.fixture(scope="session")
def model(loans):
    features, labels = loans
    return L2LoRe(neighbours=200, max_tuning_rows=60).fit(features[:500], labels[:500])


class Formula:
    """A fitted classifier with no scores, whose boundary is known."""

    def __init__(self, answer):
        self.answer, self.calls = answer, 0

    def predict(self, rows):
        self.calls += 1
        return np.asarray(self.answer(rows)).astype(int)


@pytest.fixture(scope="session")
def around():
    """`around(answer, rows)` is an L2LoRe around the classifier `answer`."""

    def fit(answer, rows, **options):
        model = L2LoRe(Formula(answer), prefit=True, max_tuning_rows=5, **options)
        return model.fit(rows, np.asarray(answer(rows)).astype(int))

    return fit
