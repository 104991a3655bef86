"""The speed of the prediction-set audit. Needs mapie; uses ImageNet-16H from CAUSAL_HARM_DATA or ./data if there."""

import warnings

import numpy as np
import pandas as pd
from measure import DATA, peak_bytes, report, seconds

from audits import UnaidedData, read_table
from audits.prediction_sets import HarmTarget, SetCurves, choice_weights
from scenarios.papers.prediction_sets import find_tables
from scenarios.papers.prediction_sets.data import load
from scenarios.papers.prediction_sets.splits import GRID, orders, threshold_splits
from scm.prediction_sets import SimulatedTask, observe, prediction_set_model

ALPHAS, SPLITS, LOOPED_SPLITS = (0.01, 0.05), 50, 3


def strata():
    files = find_tables(DATA)
    if {"scores", "humans"} <= set(files):
        return "ImageNet-16H", list(load(read_table(files["scores"]), read_table(files["humans"])).strata.values())
    model = prediction_set_model(SimulatedTask(classes=16))
    return "simulated", [UnaidedData(**observe(model, 1200, people=6, seed=seed)) for seed in range(15)]


def pandas_split(data, places):
    """One split by a loop over thresholds: test harm and accuracy, and the first threshold certified at each alpha."""
    scores, weights = pd.DataFrame(data.scores), pd.DataFrame(choice_weights(data))
    top, truth = (pd.DataFrame(np.eye(16, dtype=bool)[each]) for each in (data.scores.argmax(axis=1), data.labels))
    success, calibrates, rows = pd.Series(data.success), pd.Series(places < 120), []
    own = (weights * truth).sum(axis=1)
    for threshold in GRID:
        sets = (1 - scores <= threshold) | top
        covered = (sets & truth).any(axis=1)
        harm, accuracy = success * ~covered, (own / (weights * sets).sum(axis=1)).where(covered, 0)
        rows.append([harm[~calibrates].mean(), accuracy[~calibrates].mean(), (harm[calibrates].sum() + 1) / 121])
    frame = pd.DataFrame(rows, columns=["harm", "accuracy", "bound"])
    return frame, [(frame["bound"] <= alpha + 1e-12).idxmax() for alpha in ALPHAS]


def splits():
    source, every = strata()

    def ours():
        found = (threshold_splits(data, SPLITS) for data in every)
        return [(each, [each.certified(alpha) for alpha in ALPHAS]) for each in found]

    looped, places = [], orders(len(every[0]), SPLITS, 0)[:LOOPED_SPLITS]
    (slow,) = seconds(lambda: looped.extend(pandas_split(every[0], each) for each in places), repeats=1)
    (fast,), (found, certified) = seconds(ours, repeats=3), ours()[0]
    for split, (frame, firsts) in enumerate(looped):
        for name in ("harm", "accuracy"):
            np.testing.assert_allclose(found.test[name][split], frame[name], atol=1e-9)
        assert firsts == [each[split].argmax() for each in certified]
    report(f"15 x 50 splits at 1,001 thresholds ({source}), seconds", fast)
    report("The pandas loop, seconds a split", slow / LOOPED_SPLITS)
    report(
        "15 x 50 splits, times faster than the loop", slow / LOOPED_SPLITS * len(every) * SPLITS / fast, at_least=200
    )


def arrays(n, classes):
    rng = np.random.default_rng(0)
    scores = rng.random((n, classes)) ** 8
    scores /= scores.sum(axis=1, keepdims=True)
    labels = np.where(rng.random(n) < 0.85, scores.argmax(axis=1), rng.integers(classes, size=n))
    return scores, labels, np.where(rng.random(n) < 0.77, labels, rng.integers(classes, size=n))


def calibrate(scores, labels, answers, alpha=0.01):
    return HarmTarget(alpha=alpha).certify(SetCurves(UnaidedData(scores, labels, answers)))


def against_mapie():
    from mapie.risk_control import MultiLabelClassificationController

    scores, labels, answers = arrays(1000, 16)
    controller = MultiLabelClassificationController(lambda x: x, method="crc", target_level=0.99, predict_params=GRID)
    with warnings.catch_warnings(action="ignore"):
        (slow,) = seconds(lambda: controller.calibrate(scores, np.eye(16, dtype=int)[labels]), repeats=1)
    (fast,) = seconds(lambda: calibrate(scores, labels, answers), repeats=30)
    # With people who are always right, harm is miscoverage, which is the risk that MAPIE controls.
    assert abs(1 - controller.best_predict_param[0] - calibrate(scores, labels, labels).low) <= 0.002
    report("Calibrating 1,000 instances, milliseconds", 1000 * fast)
    report("Calibrating 1,000 instances, times faster than MAPIE", slow / fast, at_least=1000)


def large(n, classes, **target):
    given = arrays(n, classes)
    vector, what = given[0][:, 0].copy(), f"{n:,} instances of {classes:,} classes"
    floor, ours = seconds(lambda: (given[0].argmax(axis=1), vector.argsort()), lambda: calibrate(*given))
    report(f"{what}, seconds", ours)
    report(f"{what}, times one argmax and one argsort of a vector", ours / floor, **target)
    extra = peak_bytes(lambda: calibrate(*given)) / sum(each.nbytes for each in given)
    report(f"{what}, peak memory with the input, times the input", 1 + extra, at_most=3)


if __name__ == "__main__":
    splits()
    against_mapie()
    large(1_000_000, 16, at_most=5)
    large(50_000, 1000)
