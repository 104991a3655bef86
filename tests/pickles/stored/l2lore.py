"""Fitted `L2LoRe` models of each layout, and what they decide.

Each release wrote its own archive:

    PYTHONPATH=CHECKOUT python tests/pickles/stored/l2lore.py 1
"""

import importlib
import io
import json
import pickle
import re
import sys
from unittest import mock

import archive
import joblib
import numpy as np
import own_code
import pandas as pd

from audits.abstention import L2LoRe

FITTING_ROWS = 100
SMALL = {"neighbours": 100, "max_tuning_rows": 12, "max_error": 0.5}


def data(kind):
    """Rows to fit on, their labels, and new rows. The last new row of a frame has a gap and an unseen category."""
    rng = np.random.default_rng(5)
    n = FITTING_ROWS + 5
    points = rng.normal(size=(n, 3)).round(2)
    columns = {
        "income": points[:, 0],
        "debts": rng.geometric(0.4, n) - 1,
        "home": rng.choice(["own", "rented", "with parents"], n),
        "grade": pd.Categorical(rng.choice(["low", "middle", "high"], n), ["low", "middle", "high"], ordered=True),
        "insured": rng.random(n) < 0.5,
        "branch": rng.choice([10, 20, 30], n),
        "age": np.where(rng.random(n) < 0.1, np.nan, (45 + 10 * points[:, 1]).round()).astype(np.float32),
    }
    frame = pd.DataFrame(columns)
    frame.loc[n - 1, ["home", "age"]] = ["yacht", np.nan]
    merit = points[:, 0] + 0.5 * points[:, 1] + 0.7 * rng.normal(size=n)
    labels = (merit > 0).astype(int)
    rows = points
    if kind == "frame":
        rows = frame
        labels = np.where(merit + (frame["home"] == "own") > 0.3, "repaid", "lost")
    elif kind == "one-hot":
        rows = pd.get_dummies(frame[["income", "branch"]], columns=["branch"], dtype=int)
    elif kind == "gate":
        labels = ((points[:, 0] > 0) & (points[:, 1] <= 0)).astype(int)
    elif kind == "three":
        labels = np.digitize(merit, [-0.5, 0.5])
    return rows[:FITTING_ROWS], labels[:FITTING_ROWS], rows[FITTING_ROWS:]


def cases(release):
    """The kind of data, and the arguments, of each model."""
    rows, labels, _ = data("array")
    found = {
        "array": ("array", {"estimator": own_code.Nearest()}),
        "frame": ("frame", {"estimator": own_code.Nearest(), "categorical": ["branch"], "frozen": ["age", "grade"]}),
        "default-array": ("array", {"generator": "genetic", "rank_by": "combined"}),
        "default-frame": ("frame", {"generator": "both", "categorical": ["branch"]}),
        "wary": ("array", {"estimator": own_code.Wary(), "rank_by": "top_score"}),
        "margins": ("array", {"estimator": own_code.Margins(), "rank_by": "combined", "refine": False}),
        "three-classes": ("three", {"estimator": own_code.Margins(), "rank_by": "top_score", "search": "gamma"}),
        "no-scores": ("array", {"estimator": own_code.Voter().fit(rows, labels), "prefit": True}),
        "refitted": ("array", {"estimator": own_code.Nearest().fit(rows, labels), "random_state": 4}),
        "one-hot": ("one-hot", {"estimator": own_code.Nearest(), "metric": "classification_quality"}),
        "no-threshold": ("three", {"estimator": own_code.Nearest(), "max_error": 0.01, "max_rejection": 0.01}),
        "out-of-reach": ("gate", {"estimator": own_code.Gate(), "prefit": True, "frozen": [0], "max_rejection": 1}),
    }
    if release > 1:
        limits = {"ranges": {"home": ["own"], "income": (-1, 1)}, "directions": {"debts": "down", "grade": "up"}}
        found["limits"] = ("frame", {"estimator": own_code.Nearest(), **limits})
        found["chances"] = ("array", {"estimator": own_code.Chances()})
    return {name: (kind, SMALL | arguments) for name, (kind, arguments) in found.items()}


def said(model, rows):
    """All that a model decides about these rows."""
    decided = model.decide(rows)
    found = {
        "threshold": model.policy_.threshold,
        "tuning_rows": model.tuning_rows_.tolist(),
        "classes": model.classes_.tolist(),
        "predict": model.predict(rows).tolist(),
        "decide": decided.drop(columns="rejected").to_dict("list"),
        "explain": [_explained(each) for each in model.explain(rows)],
    }
    if model.policy_.feasible:
        found["rejected"] = decided["rejected"].tolist()
        found["rejects"] = model.rejects(rows).tolist()
    if model.rank_by == "top_score":
        found["confidence"] = model.confidence(rows).tolist()
    if hasattr(model, "predict_proba"):
        found["predict_proba"] = model.predict_proba(rows).tolist()
    return dict(_leaves(json.loads(json.dumps(found))))


def _explained(explanation):
    """`to_dict` has no infinity, so the confidences are taken as they are. Release 1 could print 0 as -0."""
    text = re.sub(r"-0(?![.\d])", "0", str(explanation))
    exact = {"confidences": explanation.confidences, "threshold": explanation.threshold}
    return explanation.to_dict() | exact | {"text": text}


def _leaves(value, path=""):
    if isinstance(value, list):
        yield f"{path}/length", len(value)
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{path}/{key}")
    else:
        yield path, value


def _write(release):
    """scikit-learn's pickles load only in its own version, so a classifier of ours stands in for its boosting."""
    home = importlib.import_module("audits.abstention." + ("classifier" if release == 1 else "boosting"))
    files = {"unfitted": archive.dumps(L2LoRe(own_code.Nearest(), **SMALL))}
    with mock.patch.object(home, "HistGradientBoostingClassifier", lambda **options: own_code.Nearest()):
        for name, (kind, arguments) in cases(release).items():
            rows, labels, new_rows = data(kind)
            pickled = archive.dumps(L2LoRe(**arguments).fit(rows, labels))
            files[f"{name}.pickle"] = pickled
            files[f"{name}.json"] = said(pickle.loads(pickled), new_rows)
    dumped = io.BytesIO()
    joblib.dump(pickle.loads(files["array.pickle"]), dumped, protocol=4)
    files["array.joblib"] = dumped.getvalue()
    archive.write(f"l2lore-release{release}.zip", files)


if __name__ == "__main__":
    _write(int(sys.argv[1]))
