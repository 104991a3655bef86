"""An observational audit with its whole sweep, beside DoubleML for one policy, and how it grows with the rows.

Both get five folds and five repeats, on simulated records. Times are CPU times on one thread. First both get logistic
learners. Then the audit chooses its own and DoubleML gets scikit-learn's boosting, in records with straight lines and
in records whose boxes make the audit choose boosting too. With the argument `full` it also tries a million rows.
"""

import sys
import time

import numpy as np
import pandas as pd
from doubleml import DoubleMLData, DoubleMLIRM
from measure import peak_bytes, report, seconds
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from audits.opm import audit_opm

ROWS = 100_000
REPEATS = 5
CONFOUNDERS = [f"x{place}" for place in range(8)]


def records(n, *, boxes=False):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, len(CONFOUNDERS)))
    frail = x[:, 0]
    if boxes:
        frail = 3 * np.where(x[:, 0] > 0, (x[:, 3] > -0.5) & (x[:, 4] < 0.5), (x[:, 5] > 0) & (x[:, 6] > -0.3)) - 1
    treated = rng.random(n) < expit(0.6 * frail - 0.4 * x[:, 1])
    good = rng.random(n) < expit(frail + 0.5 * x[:, 2] + 0.4 * treated)
    return pd.DataFrame(x, columns=CONFOUNDERS).assign(score=expit(x[:, 0] + x[:, 2]), d=treated * 1, y=good * 1)


def ours(rows, learner):
    columns = {"treatment": "d", "outcome": "y", "good_outcome": 1, "score": "score", "confounders": CONFOUNDERS}
    models = {"outcome_model": learner, "propensity_model": learner, "repeats": REPEATS}
    return audit_opm(rows, **columns, **models, historic="none", treat="above", threshold=0.5)


def theirs(rows, learner):
    """The effect among those whom the policy treats, times their share."""
    treated = (rows["score"] > 0.5).to_numpy(int)
    data = DoubleMLData(rows, "y", "d", [*CONFOUNDERS, "score"])
    return DoubleMLIRM(data, learner, learner, n_folds=5, n_rep=REPEATS, weights=treated).fit().coef[0]


def beside_doubleml(name, rows, own_learner, their_learner, repeats):
    found = []
    jobs = (lambda: found.append(ours(rows, own_learner)), lambda: theirs(rows, their_learner))
    own, other = seconds(*jobs, repeats=repeats, clock=time.process_time)
    chosen = ", ".join(sorted(set(found[0].models.values())))
    what = f"Audit with its sweep / DoubleML for one policy, {name} ({own:.1f} s with {chosen}; {other:.1f} s)"
    report(what, own / other, at_most=1)


def growth(n, repeats):
    learner = LogisticRegression()
    small, large = records(n), records(10 * n)
    jobs = (lambda: ours(small, learner), lambda: ours(large, learner))
    times = seconds(*jobs, repeats=repeats, clock=time.process_time)
    report(f"Time for {10 * n:,} rows / for {n:,}", times[1] / times[0], at_most=12)
    report(f"Peak memory for {10 * n:,} rows / for {n:,}", peak_bytes(jobs[1]) / peak_bytes(jobs[0]), at_most=12)


if __name__ == "__main__":
    with threadpool_limits(1):
        beside_doubleml("logistic regression", records(ROWS), LogisticRegression(), LogisticRegression(), repeats=3)
        for name, boxes in (("straight lines", False), ("boxes", True)):
            boosting = HistGradientBoostingClassifier(random_state=0)
            beside_doubleml(f"the default against boosting, {name}", records(ROWS, boxes=boxes), None, boosting, 1)
        growth(ROWS // 10, repeats=2)
        if "full" in sys.argv:
            growth(ROWS, repeats=1)
