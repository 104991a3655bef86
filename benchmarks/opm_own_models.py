"""A user's own models in simulated records from small sites: wrong verdicts that no check warns of, and what it costs.

In each world the treatment does nothing on average, and then helps clearly. Every study is cross-fitted once.
"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measure import report
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from audits.opm import audit_opm

STUDIES = 200
CLEAR_BENEFIT = 0.4
CHECK = "agreement of models"
POLICY = {"historic": "none", "score": "score", "treat": "above", "threshold": 0, "sweep": 0, "repeats": 1}
LINES = {"outcome_model": Ridge(), "propensity_model": LogisticRegression(max_iter=500)}
STUMPS = {
    "outcome_model": HistGradientBoostingRegressor(max_iter=30, max_depth=2),
    "propensity_model": HistGradientBoostingClassifier(max_iter=30, max_depth=2),
}


def by_kind(table):
    """The right columns for a model that knows which kind each site is."""
    return np.column_stack([table["site"].astype(int) % 2, table["age"]])


GROUPED = {name: make_pipeline(FunctionTransformer(by_kind), model) for name, model in LINES.items()}

# The sites, the rows in each, and the models. Then how far a site's kind moves the log-odds of treatment, the outcome,
# and the effect of treatment.
WORLDS = {
    "100 sites of 30, whose effects differ; regressions": (100, 30, LINES, 1.4, -2, -2),
    "100 sites of 30, which treat 10% or 90%; regressions": (100, 30, LINES, 2.2, -2, 0),
    "60 sites of 30, whose effects differ; regressions on their kind": (60, 30, GROUPED, 1.4, -2, -2),
    "30 sites of 100, mild confounding; regressions": (30, 100, LINES, 0.5, -0.5, 0),
    "30 sites of 100, mild confounding; small trees": (30, 100, STUMPS, 0.5, -0.5, 0),
}


def audited(world, benefit, seed):
    """Half of the sites are of each kind, so the true change is exactly the `benefit`."""
    sites, rows, models, sway, level, effect = world
    rng = np.random.default_rng(seed)
    n = sites * rows
    site = rng.integers(sites, size=n)
    kind = 1 - 2 * (site % 2)
    age = rng.normal(size=n)
    treated = rng.random(n) < special.expit(sway * kind + 0.3 * age)
    y = level * kind + age + treated * (benefit + effect * kind) + rng.normal(size=n)
    table = pd.DataFrame({"site": site, "age": age, "score": rng.random(n), "treated": treated, "y": y})
    columns = {"treatment": "treated", "outcome": "y", "confounders": ["site", "age"], "categorical": ["site"]}
    return audit_opm(table, **columns, higher_is="better", **POLICY, **models)


def findings(world, seed):
    """Whether a wrong verdict was reached, and was given with no warning; then what became of a clear benefit."""
    useless = audited(world, 0, seed)
    is_wrong = not useless.outcome_change.low <= 0 <= useless.outcome_change.high
    failed = [check.name for check in useless.checks if check.state == "failed"]
    helpful = audited(world, CLEAR_BENEFIT, seed)
    is_lost = [check.name for check in helpful.withheld_by] == [CHECK] and helpful.is_benefit_withheld
    return is_wrong and set(failed) <= {CHECK}, is_wrong and not failed, CHECK in failed, is_lost


if __name__ == "__main__":
    for what, world in WORLDS.items():
        found = Parallel(n_jobs=2)(delayed(findings)(world, seed) for seed in range(STUDIES))
        without, silent, failed, lost = np.mean(found, axis=0)
        report(f"{what}: wrong verdicts with no check failing ({without:.3f} without this one)", silent, at_most=0.07)
        report(f"{what}: the check fails", failed, at_most=0.05 if "mild" in what else None)
        report(f"{what}: clear benefits that it alone withholds", lost, at_most=0.05)
