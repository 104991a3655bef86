"""L2LoRe on simulated data: distances beside the known ones of a linear classifier, and memory against rows."""

import numpy as np
from measure import peak_bytes, report
from sklearn.linear_model import LogisticRegression

from audits.abstention import L2LoRe


def linear(features: int, rows: int) -> tuple[L2LoRe, np.ndarray, np.ndarray]:
    """A fitted model, new rows, and their distances to its boundary in standard deviations."""
    rng = np.random.default_rng(0)
    units = rng.uniform(1, 100, features)
    table = rng.normal(size=(1000 + rows, features)) * units
    known, new = table[:1000], table[1000:]
    labels = known / units @ rng.normal(size=features) + rng.normal(size=1000) > 0
    model = L2LoRe(LogisticRegression(max_iter=5000), max_tuning_rows=30).fit(known, labels)
    slope = np.linalg.norm(model.estimator_.coef_[0] * known.std(axis=0))
    return model, new, np.abs(model.estimator_.decision_function(new)) / slope


def main() -> None:
    for features in (2, 10, 30):
        model, rows, known = linear(features, 200)
        ratios = model.confidence(rows) / known
        report(f"linear classifier, {features} features: distance / known distance, median", np.median(ratios))
        report(f"linear classifier, {features} features: the same, 95th percentile", np.quantile(ratios, 0.95))
    model, rows, _ = linear(10, 2000)
    few, many = peak_bytes(lambda: model.decide(rows[:200])), peak_bytes(lambda: model.decide(rows))
    report("peak memory of decide, 2,000 rows / 200 rows", many / few, at_most=1.2)


if __name__ == "__main__":
    main()
