"""The trial audit: its cost, the coverage of its intervals, and how far the seed moves it on two real trials."""

from collections import Counter

import numpy as np
import pandas as pd
from measure import DATA, report, seconds
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from audits import read_table
from audits.opm import audit_opm
from scm import Normal
from scm.opm import OPMModel, simulate_trial
from scm.opm.metrics import weighted_auc

FEATURES = "age,female,consciousness,systolic_bp,atrial_fibrillation,infarct_visible,stroke_type,n_deficits"
COLON_FEATURES = "age,sex,obstruct,perfor,adhere,nodes,differ,extent,surg,node4"
TRIALS, PATIENTS = 1_000, 1_000


def stroke_trial() -> None:
    if not (DATA / "trials" / "ist.csv").exists():
        print("The IST data is absent, so its rows are left out; see docs/data.md.")
        return
    table, names = read_table(DATA / "trials" / "ist.csv"), FEATURES.split(",")
    columns = {"treatment": "aspirin", "outcome": "dead_or_dependent_6m", "features": names}

    def audit(seed: int = 0):
        return audit_opm(table, **columns, good_outcome=0, historic="all", treat="below", share=0.75, seed=seed)

    historic = pd.read_csv(DATA / "trials" / "ist.csv").query("aspirin == 1").dropna(subset=columns["outcome"])
    design = pd.get_dummies(historic[names]).fillna(0)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    whole, once = seconds(audit, lambda: cross_val_predict(model, design, historic[columns["outcome"]]), repeats=3)
    repeats = audit().repeats
    report(
        f"IST audit with its sweep / {repeats} plain cross-fittings",
        whole / (repeats * once),
        at_most=10,
    )
    changes = [100 * audit(seed).outcome_change.value for seed in range(10)]
    for name, figure in (("least", min(changes)), ("mean", np.mean(changes)), ("most", max(changes))):
        report(f"IST outcome change in points over 10 seeds, {name}", figure)


def colon_trial() -> None:
    """Treat the half with the highest predicted risk of death in five years."""
    if not (DATA / "clinical" / "colon.csv").exists():
        print("The colon data is absent, so its rows are left out; see docs/data.md.")
        return
    table = read_table(DATA / "clinical" / "colon.csv").where("etype", 2)
    arms = {"treatment": "rx", "treated": "Lev+5FU", "control": "Obs", "historic": "all"}
    outcome = {"outcome": "status", "time": "time", "horizon": 1826, "good_outcome": 0}
    policy = {"features": COLON_FEATURES.split(","), "treat": "above", "share": 0.5, "sweep": 0}
    for name, repeats, target in (("one split", 1, None), ("the default repeats", None, 19)):
        audits = [audit_opm(table, **arms, **outcome, **policy, repeats=repeats, seed=seed) for seed in range(20)]
        counts = Counter(audit.verdict for audit in audits)
        report(f"Colon, seeds of 20 that agree, with {name} {dict(counts)}", max(counts.values()), at_least=target)


def untreated(x: np.ndarray) -> np.ndarray:
    return expit(x - 0.8)


def coverage(name: str, *, chance=0.5, **options) -> None:
    """The truth is by quadrature. Under a share it is that of the population's own quantile."""
    model = OPMModel(features=Normal(), untreated=untreated, treated=expit, historic=1, good_outcome=1, threshold=0.4)
    x = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    kept = x > stats.norm.ppf(1 - options["share"]) if "share" in options else expit(x) > options["threshold"]
    before, after, weights = expit(x), np.where(kept, expit(x), untreated(x)), np.ones(len(x))
    truth = {"outcome_change": (after - before).mean()}
    truth |= {"auc_before": weighted_auc(x, before, weights), "auc_after": weighted_auc(x, after, weights)}
    truth["auc_change"] = truth["auc_after"] - truth["auc_before"]
    fixed = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "historic": "all", "treat": "above"}
    options.setdefault("score", "score")
    people, covered = simulate_trial(model, TRIALS * PATIENTS, propensity=chance), []
    for start in range(0, len(people), PATIENTS):
        audit = audit_opm(people.iloc[start : start + PATIENTS], **fixed, **options, sweep=0)
        covered.append({key: getattr(audit, key).low <= truth[key] <= getattr(audit, key).high for key in truth})
    for key, share in pd.DataFrame(covered).mean().items():
        report(
            f"Coverage of {key}, {name}: points away from 95% ({share:.1%})", abs(round(100 * share - 95, 6)), at_most=2
        )


if __name__ == "__main__":
    stroke_trial()
    colon_trial()
    coverage("threshold", threshold=0.4)
    coverage("share", share=0.75)
    coverage("arms of 4 to 1", chance=0.8, threshold=0.4)
    coverage("propensity column", chance=lambda x: 0.15 + 0.7 * expit(2 * x), threshold=0.4, propensity="propensity")
